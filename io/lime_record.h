/* The header of a LIME record, coded here or, with HAVE_LIME, by c-lime. Any thread may call these. */
#ifndef TORSION_IO_LIME_RECORD_H
#define TORSION_IO_LIME_RECORD_H

#include <stdbool.h>
#include <stdint.h>

enum { RECORD_HEADER_BYTES = 144, RECORD_TYPE_BYTES = 128 };

typedef struct {
    char type[RECORD_TYPE_BYTES];
    uint64_t length; /* of the payload, without padding */
    bool begins_message, ends_message;
} RecordHeader;

/* Returns false if the bytes are not a header of version 1. */
bool record_header_decode(RecordHeader *header, unsigned char bytes[RECORD_HEADER_BYTES]);
void record_header_encode(unsigned char bytes[RECORD_HEADER_BYTES], RecordHeader header);

#endif
