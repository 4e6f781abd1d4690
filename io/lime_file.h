/* LIME files. Rank 0 handles the headers and the text records; the fields are left to io/field_data.h. Calls are
 * collective unless they say otherwise. Paths and grids are borrowed. */
#ifndef TORSION_IO_LIME_FILE_H
#define TORSION_IO_LIME_FILE_H

#include "io/lime_record.h"
#include "io/system.h"

enum { LIME_MAX_RECORDS = 1 << 16, LIME_MAX_TEXT_BYTES = 1 << 20 };

typedef struct {
    RecordHeader header;
    int64_t offset; /* of the payload */
    char *text;     /* once lime_text() has read it */
} LimeEntry;

typedef struct {
    const Grid *grid;
    const char *path;
    int fd; /* on rank 0 */
    int count;
    LimeEntry *records;
} LimeInput;

/* Lists the records of a file, which must be whole, runs body(input, argument), and closes the file in any case. */
void lime_read(const Grid *grid, const char *path, void (*body)(LimeInput *, void *), void *argument);

/* Not collective. The first record of a type after record `after` (-1 for all), or the last before `before`; else -1.
 */
int lime_next(const LimeInput *input, const char *type, int after);
int lime_previous(const LimeInput *input, const char *type, int before);

/* Not collective. The only record of a type, or -1. A second one is an error. */
int lime_only(const LimeInput *input, const char *type);

/* A record's payload up to its first NUL, owned by `input`. */
const char *lime_text(LimeInput *input, int record);

typedef struct {
    const Grid *grid;
    const char *path, *temporary;
    PendingFile file; /* on rank 0 */
    int64_t size;
    bool in_message;
} LimeOutput;

/* A record begins a message if the one before it ended one. */
typedef enum { MESSAGE_GOES_ON, MESSAGE_ENDS } MessageEnd;

/* Starts an empty file under the temporary name. Whatever happens, lime_discard() must follow. */
void lime_create(LimeOutput *output, const Grid *grid, const char *path, const char *temporary);

/* Starts the empty output with the records of the file that it will replace. */
void lime_keep_existing(LimeOutput *output);

void lime_add_text(LimeOutput *output, const char *type, MessageEnd end, const char *text);

/* Adds a record whose payload is yet to be written, and returns the payload's offset. */
int64_t lime_add_space(LimeOutput *output, const char *type, MessageEnd end, int64_t length);

/* Sync and close; then give the file its final name. */
void lime_close(LimeOutput *output);
void lime_rename(LimeOutput *output);

/* Not collective, and never fails. Removes the file unless it has been renamed. */
void lime_discard(LimeOutput *output);

#endif
