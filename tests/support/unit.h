/* What every unit test needs: cmocka, and the way to the files of the source tree. */
#ifndef TORSION_TESTS_SUPPORT_UNIT_H
#define TORSION_TESTS_SUPPORT_UNIT_H

#include "base/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* cmocka's macro would hide our function */

/* A path below TORSION_SOURCE_DIR, or else below the tree that this was built from. It is good for the next 15 calls.
 */
const char *source_path(const char *relative);
#define REFERENCE(name) source_path("tests/reference/" name)

/* Starts MPI for a test program. On several ranks a failure aborts, as the others would wait for one that left. */
void start_ranks(int thread_level);

/* Ends the test with a message. */
#define fail_test(...) fail_test_at(__FILE__, __LINE__, __VA_ARGS__)
__attribute__((noreturn)) void fail_test_at(const char *file, int line, const char *format, ...) PRINTF_LIKE(3, 4);

/* |got - want| <= bound, and value <= bound. A NaN fails both. */
#define assert_close(got, want, bound) check_close(got, want, bound, #got, __FILE__, __LINE__)
#define assert_at_most(value, bound) check_at_most(value, bound, #value, __FILE__, __LINE__)
void check_close(double got, double want, double bound, const char *what, const char *file, int line);
void check_at_most(double value, double bound, const char *what, const char *file, int line);

#endif
