#include "hmc/run.h"

#include "base/log.h"
#include "base/timer.h"
#include "hmc/chain.h"
#include "hmc/trajectory.h"
#include "io/text_file.h"
#include "meas/measurement.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char history_file[] = "history_hmc_tm", reread_file[] = "hmc.reread";

typedef struct {
    Run *run;
    Chain chain;
    Action action;
    Trajectory last;
    int done, accepted;
} Job;

static void report(const Run *run, const char *line)
{
    log_line(0, "%s", line);
    run_append(run, ".para", "%s\n", line);
}

static void write_parameters(const Run *run)
{
    const Settings *s = &run->settings;
    MonomialSettings action = run_gauge_action(run);
    char line[1024], *common = run_parameter_text(run);
    run_append(run, ".para",
               "%s# Nmeas=%d, Nsave=%d \n# mu = %.12f\n# g_rgi_C0 = %f, g_rgi_C1 = %f\n"
               "# Using %s precision for the inversions!\n",
               common, s->run_length, s->save_interval, s->mu, 1 - 8 * action.c1, action.c1,
               s->relative_precision ? "relative" : "absolute");
    free(common);
    WilsonLoops loops = measure_loops(run->gauge, action.c1 != 0);
    snprintf(line, sizeof line, "# Computed rectangle value: %14.12f.", loops.rectangle);
    if (action.c1 != 0)
        report(run, line);
    snprintf(line, sizeof line, "# Computed plaquette value: %14.12f.", loops.plaquette);
    report(run, line);

    line[0] = '\0';
    for (int level = 0, length = 0; level < s->integrator.level_count; level++)
        length +=
            snprintf(line + length, sizeof line - length, "n_int[%d] = %d ", level, s->integrator.levels[level].steps);
    text_file_append(&run->lattice->grid, history_file,
                     "!!! Timestamp %ld, Nsave = %d, g_mu = %.12f, g_mu1 = %.12f, g_mu_2 = %.12f, g_mu3 = %.12f, "
                     "beta = %.12f, kappa = %.12f, C1 = %f, %s\n",
                     (long)time(NULL), s->save_interval, s->mu, s->mu, 0.0, 0.0, action.beta, s->kappa, action.c1,
                     line);
}

static void write_results(const Job *job, WilsonLoops loops, double seconds)
{
    const Trajectory *t = &job->last;
    char counts[MAX_MONOMIALS * 24] = "", rectangle[32] = "";
    for (int n = 0, length = 0; n < job->action.count; n++) {
        const Monomial *m = &job->action.monomials[action_in_heatbath_order(&job->action, n)];
        if (m->settings->type != MONOMIAL_GAUGE)
            length += snprintf(counts + length, sizeof counts - length, "%d %d ", m->iterations[FOR_ENERGY],
                               m->iterations[FOR_FORCE]);
    }
    if (run_gauge_action(job->run).c1 != 0)
        snprintf(rectangle, sizeof rectangle, " %e", loops.rectangle);
    if (t->reversed)
        text_file_append(&job->run->lattice->grid, "return_check.data",
                         "%08d ddh = %1.4e ddh/dh = %1.4e ddh/H = %1.4e ddU= %1.4e\n", job->chain.trajectory,
                         t->reversed_change, t->reversed_change / t->energy_change, t->reversed_change / t->energy,
                         t->reversed_distance);
    run_append(job->run, ".data", "%.8d %14.12f %14.12f %e %s%d %e%s\n", job->chain.trajectory, loops.plaquette,
               t->energy_change, exp(-t->energy_change), counts, t->accepted, seconds, rectangle);
}

static void do_trajectory(void *argument)
{
    Job *job = argument;
    job->last = run_trajectory(&job->action, &job->run->settings, &job->chain.numbers, job->chain.trajectory);
}

/* A failed solve is known to all ranks, and leaves links that show why. */
static void try_trajectory(Job *job)
{
    char message[ERROR_MESSAGE_SIZE];
    if (error_catch(do_trajectory, job, message))
        return;
    for (int n = 0; n < job->action.count; n++)
        if (job->action.monomials[n].solve_failed)
            chain_dump(job->run, &job->chain);
    fail("%s", message);
}

static void store(Job *job, int trajectory, double plaquette)
{
    const Settings *s = &job->run->settings;
    bool is_kept = chain_keeps(s, trajectory);
    if (is_kept || s->write_checkpoints || job->done + 1 >= s->run_length)
        chain_store(job->run, &job->chain, plaquette);
    if (is_kept)
        text_file_append(&job->run->lattice->grid, history_file,
                         "%04d, measurement %d of %d, Nsave = %d, Plaquette = %e, trajectory nr = %d\n",
                         job->chain.store - 1, job->done, s->run_length, s->save_interval, plaquette, trajectory);
}

/* The measurements draw their slices ahead of the checkpoint, which then holds the stream as the next trajectory needs
 * it. */
static void store_and_measure(Job *job, int trajectory, double plaquette)
{
    const Settings *s = &job->run->settings;
    const MeasurementSettings *end = s->measurements + s->measurement_count;
    RandomStream slices = job->chain.slices;
    for (const MeasurementSettings *m = s->measurements; m < end; m++)
        if (trajectory % m->frequency == 0)
            random_skip(&job->chain.slices, measurement_slice_draws(m));
    store(job, trajectory, plaquette);
    for (const MeasurementSettings *m = s->measurements; m < end; m++)
        if (trajectory % m->frequency == 0)
            measure(&(Measurement){job->run, m, trajectory, &slices});
    REQUIRE(slices.position == job->chain.slices.position);
}

static void look_for_reread(Job *job)
{
    const Grid *grid = &job->run->lattice->grid;
    Settings *s = &job->run->settings;
    char *text = text_file_read(grid, reread_file);
    if (!text)
        return;
    if (settings_reread(s, reread_file, text, strlen(text))) {
        log_set_level(s->debug_level);
        text_file_append(grid, history_file,
                         "# Changed input parameters according to hmc.reread: measurement %d of %d\n", job->done,
                         s->run_length);
        file_remove(grid, reread_file);
    }
    free(text);
}

void hmc_run(Run *run)
{
    timer_start("HMC");
    Job job = {.run = run, .chain = chain_start(run)};
    write_parameters(run);
    action_create(&job.action, &run->settings, run->gauge);
    for (; job.done < run->settings.run_length; job.done++) {
        log_line(0, "# Starting trajectory no %d", job.chain.trajectory);
        double started = wall_time();
        try_trajectory(&job);
        WilsonLoops loops = measure_loops(run->gauge, run_gauge_action(run).c1 != 0);
        write_results(&job, loops, wall_time() - started);
        job.accepted += job.last.accepted;
        log_line(0, "# Trajectory is %saccepted.", job.last.accepted ? "" : "not ");
        store_and_measure(&job, job.chain.trajectory++, loops.plaquette);
        look_for_reread(&job);
    }
    char line[128];
    snprintf(line, sizeof line, "# Acceptance rate was %3.2f percent, %d out of %d trajectories accepted.",
             job.done ? 100.0 * job.accepted / job.done : 0, job.accepted, job.done);
    report(run, line);
    timer_stop();
}
