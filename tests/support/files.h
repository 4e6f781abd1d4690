/* For the tests of the file formats. Calls that touch a file are collective. */
#ifndef TORSION_TESTS_SUPPORT_FILES_H
#define TORSION_TESTS_SUPPORT_FILES_H

#include "io/fermion_file.h"
#include "tests/support/unit.h"

/* Starts MPI, runs the tests in an empty working directory, and returns the exit status. */
int run_file_tests(const struct CMUnitTest *tests, size_t count, int thread_level);

/* Empties the working directory after each test. */
int remove_all_files(void **state);
#define FILE_TEST(test) cmocka_unit_test_teardown(test, remove_all_files)

/* Split in direction `mu` alone if the ranks allow it; otherwise, and for mu = -1, as grid_create() likes. */
Grid split_grid(int t, int x, int y, int z, int mu);

/* Fields for free() whose values depend on the global coordinates alone. */
double *sample_links(const Grid *grid);
double *sample_spinors(const Grid *grid, int number);

/* Each of `got` is the same of `want`, rounded to `bits`. */
void assert_same_field(const Grid *grid, const double *got, const double *want, int site_reals, int bits);

/* A whole file in memory, with LIME records taken apart and put together without the code under test. */
typedef struct {
    unsigned char *data;
    size_t size;
} Bytes;

typedef struct {
    const char *type;
    int flags;
    unsigned char *payload;
    size_t length;
} Record;

Bytes load_file(const char *path);
void save_file(const char *path, const void *data, size_t size);

/* Record number `index`; past the last one the type is NULL. */
Record record_at(Bytes file, int index);
Record record_named(Bytes file, const char *type);
void add_record(Bytes *file, Record record);
void add_text_record(Bytes *file, const char *type, const char *text); /* with a final NUL */

/* Saves a copy of `file` with the first `old` replaced in each record of a type, or without them if `old` is NULL. */
void save_edited(const char *path, Bytes file, const char *type, const char *old, const char *new);

/* The names in the working directory, sorted and each followed by a blank. */
void assert_directory(const char *names);

/* Limits the size of this process's files, as a full disk would. -1 lifts the limit. */
void limit_file_size(long bytes);

/* These return the message of the failure, until the next call, or "" if there was none. */
const char *failure_of(void (*body)(void *), void *argument);
const char *try_gauge_read(const Grid *grid, const char *path, bool compare_checksum, double *links);
const char *try_fermion_read(const Grid *grid, const char *path, int position, bool compare_checksum, double *field);

void assert_contains(const char *text, const char *part);

#endif
