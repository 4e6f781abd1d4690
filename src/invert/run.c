#include "invert/run.h"

#include "base/log.h"
#include "invert/batch_size.h"
#include "invert/propagators.h"
#include "invert/reweighting.h"
#include "io/system.h"

#include <sys/param.h>

typedef struct {
    Run *run;
    int batch_size[MAX_OPERATORS];
    Series series[MAX_OPERATORS];
    Workplace workplace;
} Job;

/* A limit that suits another solver may be far too low for CG. */
static void replace_by_cg(SolverSettings *solver, int line)
{
    enum { LEAST_ITERATIONS = 5000 };
    *solver = (SolverSettings){SOLVER_CG, MAX(solver->max_iterations, LEAST_ITERATIONS)};
    log_notice("the block of line %d is solved by CG, with up to %d iterations: BiCGstab serves operators of one "
               "flavour without a twisted mass",
               line, solver->max_iterations);
}

static void settle_solver(SolverSettings *solver, int line, bool suits_bicgstab)
{
    if (solver->choice == SOLVER_AUTO && suits_bicgstab)
        solver->choice = SOLVER_BICGSTAB;
    else if (solver->choice == SOLVER_BICGSTAB && !suits_bicgstab)
        replace_by_cg(solver, line);
}

static void settle_solvers(Settings *s)
{
    for (OperatorSettings *op = s->operators; op < s->operators + s->operator_count; op++)
        settle_solver(&op->solver, op->line, !op->doublet && op->mu == 0);
    for (MonomialSettings *m = s->monomials; m < s->monomials + s->monomial_count; m++)
        settle_solver(&m->solver, m->line, false);
    s->require_convergence = true; /* BarrierMonomialsConverge is for hmc_tm */
}

/* All slices are settled first, so that they do not depend on how far the files of an earlier operator have got. */
static void work_on_configuration(Run *run, const Configuration *configuration, void *context)
{
    Job *job = context;
    const Settings *s = &run->settings;
    if (s->reweighting)
        write_reweighting_factors(run, configuration->number, configuration->numbers);
    for (int n = 0; n < s->operator_count; n++)
        job->series[n] = series_create(run, &s->operators[n], configuration);
    for (int n = 0; n < s->operator_count; n++) {
        Series *series = &job->series[n];
        for (; series->mass <= series->op->extra_masses.count; series->mass++)
            compute_propagators(&job->workplace, series, &configuration->origin, job->batch_size[n]);
        series_destroy(series);
    }
    smearer_clear(&job->workplace.source_smearer);
    smearer_clear(&job->workplace.sink_smearer);
}

static void do_job(void *argument)
{
    Job *job = argument;
    for_each_configuration(job->run, work_on_configuration, job);
    output_finish(&job->workplace.output);
}

static void clean_up(void *argument)
{
    Job *job = argument;
    output_destroy(&job->workplace.output);
    for (int n = 0; n < MAX_OPERATORS; n++)
        series_destroy(&job->series[n]);
}

void invert_run(Run *run)
{
    Job job = {.run = run, .workplace.output.lattice = run->lattice};
    settle_solvers(&run->settings);
    Room room = room_for_batches(run);
    for (int n = 0; n < run->settings.operator_count; n++) {
        const OperatorSettings *op = &run->settings.operators[n];
        job.batch_size[n] = batch_size(run, op, room);
        log_line(1, "# Operator %s of line %d: batches of %d solves", operator_type_name(op->type), op->line,
                 job.batch_size[n]);
    }
    run_and_clean_up(do_job, clean_up, &job);
}
