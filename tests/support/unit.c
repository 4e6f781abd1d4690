#include "tests/support/unit.h"

#include "base/log.h"

#include <limits.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

const char *source_path(const char *relative)
{
    static char paths[16][PATH_MAX];
    static int calls;
    const char *tree = getenv("TORSION_SOURCE_DIR");
    char *path = paths[calls++ % COUNT_OF(paths)];
    snprintf(path, PATH_MAX, "%s/%s", tree ? tree : SOURCE_DIR, relative);
    return path;
}

void start_ranks(int thread_level)
{
    int ranks = 1;
    MPI_Init_thread(NULL, NULL, thread_level, &(int){0});
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks > 1)
        setenv("CMOCKA_TEST_ABORT", "1", 1);
    log_set_speaker(false);
}

void fail_test_at(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_error("\n");
    _fail(file, line);
    abort();
}

void check_close(double got, double want, double bound, const char *what, const char *file, int line)
{
    if (!(fabs(got - want) <= bound))
        fail_test_at(file, line, "%s = %.17g is not within %.1e of %.17g", what, got, bound, want);
}

void check_at_most(double value, double bound, const char *what, const char *file, int line)
{
    if (!(value <= bound))
        fail_test_at(file, line, "%s = %.6g is above %.6g", what, value, bound);
}
