#include "invert/output.h"

#include "base/timer.h"
#include "lattice/arrays.h"

#include <stdlib.h>
#include <sys/mman.h>

_Static_assert((int)MAX_QUEUED_SOLVES >= (int)MAX_BATCH, "a whole batch may go to one file");

enum { PAGE = 4096, HUGE_PAGE = 2 << 20 };

static size_t buffer_bytes(const Output *output)
{
    return sizeof(double) * FERMION_SITE_REALS * output->lattice->grid.local_volume;
}

static void touch_buffers(void *argument)
{
    Output *output = argument;
    size_t bytes = buffer_bytes(output);
    for (; output->touched < output->buffers; output->touched++)
        for (size_t at = 0; at < bytes; at += PAGE)
            ((volatile char *)output->buffer[output->touched])[at] = 0;
}

/* Pinning memory for a few downloads costs more than it saves, and a download into pages that have never been touched
 * is several times slower than into others. So plain memory is touched during the solve. */
static void provide_buffers(Output *output, int count)
{
    if (output->buffers >= count)
        return;
    size_t bytes = buffer_bytes(output);
    for (; output->buffers < count; output->buffers++) {
        void *memory = NULL;
        if (posix_memalign(&memory, bytes >= HUGE_PAGE ? HUGE_PAGE : PAGE, bytes) != 0)
            fail("out of host memory for %d solutions of %.2f GB: lower MaxBatchSize", count, 1e-9 * (double)bytes);
        madvise(memory, bytes, MADV_HUGEPAGE);
        output->buffer[output->buffers] = memory;
    }
    background_start(&output->toucher, &output->lattice->grid, touch_buffers, output);
}

/* The last file of the batch before, if it is not yet whole. */
static PropagatorFile *take_unfinished_file(Output *output)
{
    Destinations *before = &output->writing;
    if (before->count == 0 || before->to[before->count - 1].ends)
        return NULL;
    return before->to[--before->count].file;
}

void output_prepare(Output *output, const Series *series, const GaugeOrigin *origin, const SolveLabel *solves,
                    int count)
{
    Destinations *next = &output->next;
    for (int m = 0; m < count; m++) {
        if (m == 0 || solves[m - 1].ends_file) {
            PropagatorFile *file = take_unfinished_file(output);
            if (!file) {
                char *path = series_result_path(series, solves[m]);
                file = propagator_open(&output->lattice->grid, path, series_appends(series, solves[m]), origin);
                free(path);
            }
            next->to[next->count++] = (Destination){.file = file};
        }
        next->to[next->count - 1].members++;
        next->to[next->count - 1].ends = solves[m].ends_file;
    }
    provide_buffers(output, count * (series->op->doublet ? 2 : 1));
}

void output_finish(Output *output)
{
    timer_start("wait_for_files");
    for (int k = 0; k < output->writing.count; k++) {
        PropagatorFile *file = output->writing.to[k].file;
        output->writing.to[k].file = NULL; /* closing frees it even if it fails */
        propagator_close(file);
    }
    output->writing.count = 0;
    if (output->next.count > 0)
        propagator_wait(output->next.to[0].file);
    timer_stop();
}

void output_write(Output *output, Fermion x, double scale, Solution *solutions)
{
    output_finish(output);
    timer_start("fetch_solutions");
    background_join(&output->toucher);
    output->writing = output->next;
    output->next.count = 0;
    for (int k = 0, member = 0, used = 0; k < output->writing.count; k++) {
        const Destination *to = &output->writing.to[k];
        for (int m = member; m < member + to->members; m++) {
            for (int flavour = 0; flavour < solutions[m].flavours; flavour++) {
                sites_to_host(sites_of_whole_fermion(fermion_member(x, m), flavour), scale, output->buffer[used]);
                solutions[m].field[flavour] = output->buffer[used++];
            }
        }
        propagator_write_several(to->file, solutions + member, to->members);
        member += to->members;
    }
    timer_stop();
}

void output_destroy(Output *output)
{
    background_join(&output->toucher);
    for (int k = 0; k < output->writing.count; k++)
        propagator_abandon(output->writing.to[k].file);
    for (int k = 0; k < output->next.count; k++)
        propagator_abandon(output->next.to[k].file);
#pragma omp parallel for
    for (int k = 0; k < output->buffers; k++)
        free(output->buffer[k]);
    *output = (Output){0};
}
