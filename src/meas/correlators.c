/* The correlators PP, PA and PV of the charged pion, from Z4 noise on a time slice. */
#include "meas/measurement.h"

#include "base/log.h"
#include "io/text_file.h"

#include <stdio.h>
#include <stdlib.h>

static void write_correlators(const Measurement *m, const char *path, SliceSums *sums, int source_time)
{
    const Grid *grid = &m->run->lattice->grid;
    const int extent = grid->global[0], code[3] = {1, 2, 6};
    /* The propagator is 2 kappa M^-1, and the correlators are divided by 2 kappa^2 and the spatial volume. */
    const double unit = 2.0 * extent / (double)grid->global_volume, factor[3] = {unit, -2 * unit, -2 * unit};
    char *text = NULL;
    size_t length = 0;
    FILE *lines = open_memstream(&text, &length);
    for (int k = 0; k < 3; k++)
        for (int d = 0; d <= extent / 2; d++)
            fprintf(lines, "%d  1  %d  %e  %e\n", code[k], d, factor[k] * sums[(source_time + d) % extent][k],
                    d % (extent / 2) == 0 ? 0 : factor[k] * sums[(source_time - d + extent) % extent][k]);
    fclose(lines);
    text_file_replace(grid, path, "%s", text);
    free(text);
}

static void measure_from_slice(const Measurement *m, const char *path, int source_time, int sample)
{
    const Run *run = m->run;
    const OperatorSettings *op = &run->settings.operators[0];
    log_line(2, "# timeslice set to %d (T=%d) for online measurement", source_time, run->settings.extents[0]);
    Fermion source = fermion_create(run->lattice, DOUBLE, 2, 1), psi = fermion_like(source);
    slice_noise(source, 0, source_time, run->settings.seed + sample + 970LL * source_time + 5300LL * m->label);
    Dirac d = operator_dirac(run, op);
    Outcome outcome = solve_whole(&d, psi, source, operator_goal(run, op), NULL);
    if (!outcome.converged)
        fail("%s, operator %s (line %d): %s", path, operator_type_name(op->type), op->line, outcome_failure(outcome));
    SliceSums *sums = slice_sums(psi, 0);
    write_correlators(m, path, sums, source_time);
    free(sums);
    fermion_destroy(&psi);
    fermion_destroy(&source);
}

void measure_correlators(const Measurement *m)
{
    int extent = m->run->settings.extents[0];
    bool all = m->settings->all_time_slices;
    for (int n = 0; n < (all ? extent : m->settings->samples); n++) {
        char path[64];
        if (all || m->settings->samples > 1)
            snprintf(path, sizeof path, "onlinemeas.%c%03d.%06d", all ? 't' : 's', n, m->label);
        else
            snprintf(path, sizeof path, "onlinemeas.%06d", m->label);
        measure_from_slice(m, path, all ? n : random_slice(m->slices, extent), all ? 0 : n);
    }
}
