#include "io/lime_record.h"

#include "base/error.h"
#include "config.h"

#include <endian.h>
#include <stdio.h>
#include <string.h>

enum { FLAGS_AT = 6, LENGTH_AT = 8, TYPE_AT = 16 };

static const unsigned char magic_and_version[FLAGS_AT] = {0x45, 0x67, 0x89, 0xab, 0, 1};

#ifdef HAVE_LIME

#include <lime.h>
#include <pthread.h>

/* c-lime keeps the header in hand in a global buffer. */
static pthread_mutex_t lime_lock = PTHREAD_MUTEX_INITIALIZER;

static void decode(RecordHeader *header, unsigned char *bytes)
{
    FILE *stream = fmemopen(bytes, RECORD_HEADER_BYTES, "r");
    LimeReader *reader = limeCreateReader(stream);
    REQUIRE(stream && reader);
    pthread_mutex_lock(&lime_lock);
    int status = limeReaderNextRecord(reader);
    pthread_mutex_unlock(&lime_lock);
    REQUIRE(status == LIME_SUCCESS);
    *header = (RecordHeader){.length = limeReaderBytes(reader),
                             .begins_message = limeReaderMBFlag(reader),
                             .ends_message = limeReaderMEFlag(reader)};
    snprintf(header->type, sizeof header->type, "%s", limeReaderType(reader));
    limeDestroyReader(reader);
    fclose(stream);
}

void record_header_encode(unsigned char bytes[RECORD_HEADER_BYTES], RecordHeader header)
{
    unsigned char buffer[RECORD_HEADER_BYTES + 1]; /* a memory stream ends in a NUL */
    FILE *stream = fmemopen(buffer, sizeof buffer, "w");
    LimeWriter *writer = limeCreateWriter(stream);
    LimeRecordHeader *theirs = limeCreateHeader(header.begins_message, header.ends_message, header.type, header.length);
    REQUIRE(stream && writer && theirs);
    pthread_mutex_lock(&lime_lock);
    int status = limeWriteRecordHeader(theirs, writer);
    pthread_mutex_unlock(&lime_lock);
    limeDestroyHeader(theirs);
    limeDestroyWriter(writer);
    REQUIRE(fclose(stream) == 0 && status == LIME_SUCCESS);
    memcpy(bytes, buffer, RECORD_HEADER_BYTES);
}

#else

enum { BEGINS_MESSAGE = 0x80, ENDS_MESSAGE = 0x40 };

static void decode(RecordHeader *header, unsigned char *bytes)
{
    uint64_t length;
    memcpy(&length, bytes + LENGTH_AT, sizeof length);
    *header = (RecordHeader){.length = be64toh(length),
                             .begins_message = bytes[FLAGS_AT] & BEGINS_MESSAGE,
                             .ends_message = bytes[FLAGS_AT] & ENDS_MESSAGE};
    memcpy(header->type, bytes + TYPE_AT, RECORD_TYPE_BYTES);
}

void record_header_encode(unsigned char bytes[RECORD_HEADER_BYTES], RecordHeader header)
{
    uint64_t length = htobe64(header.length);
    memset(bytes, 0, RECORD_HEADER_BYTES);
    memcpy(bytes, magic_and_version, sizeof magic_and_version);
    bytes[FLAGS_AT] = (header.begins_message ? BEGINS_MESSAGE : 0) | (header.ends_message ? ENDS_MESSAGE : 0);
    memcpy(bytes + LENGTH_AT, &length, sizeof length);
    memcpy(bytes + TYPE_AT, header.type, strlen(header.type));
}

#endif

/* Checked here for both coders, because c-lime exits on another version and expects the type to end. */
bool record_header_decode(RecordHeader *header, unsigned char bytes[RECORD_HEADER_BYTES])
{
    if (memcmp(bytes, magic_and_version, sizeof magic_and_version) != 0 ||
        !memchr(bytes + TYPE_AT, '\0', RECORD_TYPE_BYTES))
        return false;
    decode(header, bytes);
    return true;
}
