/* Times the writing, syncing and verifying of a gauge file against `dd conv=fsync` of as many bytes to the same place.
 * The links are on the back end, as in a run. It needs room for one such file, and leaves none. */
#include "base/log.h"
#include "base/timer.h"
#include "io/system.h"
#include "program/program.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char usage[] = "usage: checkpoint DIRECTORY L T [auto|cpu|cuda]";

enum { ROUNDS = 3, DD_BLOCK = 1 << 20 };

typedef struct {
    int argc;
    char **argv;
    char *path;
    int64_t blocks;
} Bench;

static LatticeRequest request_of(const Bench *b)
{
    static const char *const backends[] = {[ON_GPU_IF_ANY] = "auto", [ON_CPU] = "cpu", [ON_GPU] = "cuda"};
    if (b->argc != 4 && b->argc != 5)
        fail("%s", usage);
    LatticeRequest request = {.placement = ON_GPU_IF_ANY};
    while (b->argc == 5 && strcmp(b->argv[4], backends[request.placement]) != 0)
        if (++request.placement == COUNT_OF(backends))
            fail("%s", usage);
    for (int mu = 0; mu < 4; mu++) {
        char *end = NULL;
        long extent = strtol(b->argv[mu == 0 ? 3 : 2], &end, 10);
        if (*end || extent < 1 || extent > GRID_MAX_EXTENT)
            fail("%s", usage);
        request.extents[mu] = (int)extent;
    }
    return request;
}

static void run_dd(void *argument)
{
    const Bench *b = argument;
    char *target = format_string("of=%s", b->path), *count = format_string("count=%lld", (long long)b->blocks);
    char *words[] = {"dd", "if=/dev/zero", target, "bs=1M", count, "conv=fsync", "status=none", NULL};
    pid_t child = 0;
    int status = posix_spawnp(&child, words[0], NULL, NULL, words, environ);
    free(target);
    free(count);
    if (status != 0 || waitpid(child, &status, 0) < 0 || status != 0)
        fail("dd could not write %s", b->path);
}

/* The sync keeps the freeing of the blocks out of the next timing. */
static void remove_file(void *argument)
{
    unlink(((const Bench *)argument)->path);
    sync();
}

/* With `run` its links are written, and without it dd's zeros. */
static double seconds_to_write(Bench *b, const Grid *grid, Run *run)
{
    on_first_rank(grid, remove_file, b);
    double started = wall_time();
    if (run)
        run_write_links(run, b->path, &(GaugeOutput){.bits = 64, .verify = true});
    else
        on_first_rank(grid, run_dd, b);
    return wall_time() - started;
}

static void measure(void *argument)
{
    Bench *b = argument;
    LatticeRequest request = request_of(b);
    program_choose_threads(0);
    static Run run;
    run.lattice = lattice_create(MPI_COMM_WORLD, &request);
    run.gauge = gauge_create(run.lattice);
    const Grid *grid = &run.lattice->grid;
    gauge_set_unit(run.gauge); /* our work does not depend on the values, and dd writes zeros */
    run.lattice->backend.wait();

    double bytes = (double)grid->global_volume * GAUGE_SITE_REALS * sizeof(double);
    b->blocks = (int64_t)(bytes - 1) / DD_BLOCK + 1;
    log_line(0, "# %.2f GB from %s, %d rank(s). Each write is compared with the mean of dd before and after it.",
             1e-9 * bytes, run.lattice->backend.description, grid->size);
    double before = seconds_to_write(b, grid, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        log_set_level(-1);
        double ours = seconds_to_write(b, grid, &run), after = seconds_to_write(b, grid, NULL);
        log_set_level(0);
        log_line(0, "dd %.2f s, written and verified %.2f s (%.2f GB/s), dd %.2f s: %.2f of the speed of dd", before,
                 ours, 1e-9 * bytes / ours, after, (before + after) / 2 / ours);
        before = after;
    }
    gauge_destroy(run.gauge);
    lattice_destroy(run.lattice);
    timer_reset();
}

static void measure_and_clean_up(void *argument)
{
    Bench *b = argument;
    int owner = getpid();
    MPI_Bcast(&owner, 1, MPI_INT, 0, MPI_COMM_WORLD);
    b->path = format_string("%s/torsion-checkpoint.%d", b->argc > 1 ? b->argv[1] : ".", owner);
    run_and_clean_up(measure, remove_file, b);
    free(b->path);
}

int main(int argc, char **argv)
{
    return program_under_mpi(false, measure_and_clean_up, &(Bench){.argc = argc, .argv = argv});
}
