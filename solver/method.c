/* The choice between CG and multigrid. */
#include "base/log.h"
#include "base/timer.h"
#include "solver/cg.h"
#include "solver/multigrid/multigrid.h"

#include <math.h>

enum {
    LEAST_CG_ITERATIONS = 50000, /* where CG stands in: a limit that is meant for multigrid is far too low for it */
    SET_UP_ITERATIONS = 1700,    /* of CG for one source cost about as much as a set-up, */
    SOLVE_ITERATIONS = 300,      /* and these as a solve by multigrid */
    LOSSES_TO_GIVE_UP = 3
};

Method method_of(SolverChoice choice)
{
    return choice == SOLVER_MULTIGRID ? BY_MULTIGRID : choice == SOLVER_AUTO ? BY_COST : BY_CG;
}

Goal goal_for_cg(Goal goal)
{
    if (goal.method == BY_MULTIGRID && goal.max_iterations < LEAST_CG_ITERATIONS)
        goal.max_iterations = LEAST_CG_ITERATIONS;
    goal.method = BY_CG;
    return goal;
}

/* The system Qhat x = b if `each` is given, and the normal one if not. */
typedef struct {
    const Dirac *d;
    Fermion x, b;
    Outcome *each;
} System;

static Outcome solve_by(Method method, const System *s, bool from_guess, Goal goal);

/* Goes on from where another method has stopped, and counts its iterations too. */
static Outcome take_over(Method method, const System *s, Outcome so_far, Goal goal)
{
    Outcome earlier[MAX_BATCH] = {0};
    for (int m = 0; m < s->x.members && s->each; m++)
        if (has_member(s->x.active, m))
            earlier[m] = s->each[m];
    Outcome outcome = outcome_after(so_far, solve_by(method, s, true, goal));
    for (int m = 0; m < s->x.members && s->each; m++)
        if (has_member(s->x.active, m))
            s->each[m] = outcome_after(earlier[m], s->each[m]);
    return outcome;
}

static Outcome schur_by_multigrid(const Dirac *d, Fermion x, Fermion b, Goal goal, Outcome *each)
{
    double started = wall_time();
    start_outcomes(each, goal, fermion_only(b, x.active));
    Members failed = multigrid_solve(d, x, b, goal.max_iterations, each);
    Outcome outcome = worst_outcome(each, x.active);
    timer_add_iterations(outcome.iterations);
    log_line(1, "# Multigrid: iter: %d eps_sq: %1.4e t/s: %1.4e", outcome.iterations, outcome.residual,
             wall_time() - started);
    if (!failed)
        return outcome;
    log_line(0, "# Multigrid has not converged, and CG takes over.");
    return take_over(BY_CG, &(System){d, fermion_only(x, failed), b, each}, outcome, goal_for_cg(goal));
}

static Outcome solve_by(Method method, const System *s, bool from_guess, Goal goal)
{
    if (method == BY_CG)
        return s->each ? cg_schur(s->d, s->x, s->b, from_guess, goal, s->each)
                       : cg_normal(s->d, s->x, s->b, from_guess, goal);
    goal.method = BY_MULTIGRID;
    if (!s->each)
        return solve_by_factors(s->d, s->x, s->b, from_guess, goal, NULL);
    if (!from_guess)
        fermion_zero(s->x);
    return schur_by_multigrid(s->d, s->x, s->b, goal, s->each);
}

/* CG has the first word. When it has taken as long as multigrid would have, multigrid takes over. That stays while its
 * solves take less than twice what CG may take for a single source. */
static Outcome solve_by_cost(const System *s, bool from_guess, Goal goal)
{
    MethodRecord unused = {0}, *record = goal.record ? goal.record : &unused;
    if (record->losses >= LOSSES_TO_GIVE_UP)
        return solve_by(BY_CG, s, from_guess, goal);
    Outcome trial = {0};
    double before = work_of_solves(s->d->gauge), members = __builtin_popcount(s->x.active);
    if (record->cg_work == 0) {
        Goal short_goal = goal;
        int iterations = SOLVE_ITERATIONS * s->d->flavours + (int)(SET_UP_ITERATIONS / members);
        if (goal.max_iterations > iterations && (multigrid_levels(s->d->gauge) || multigrid_has_room(s->d->gauge)))
            short_goal.max_iterations = iterations;
        trial = solve_by(BY_CG, s, from_guess, short_goal);
        if (trial.converged || !isfinite(trial.residual) || short_goal.max_iterations == goal.max_iterations)
            return trial;
        log_line(0, "# CG has not converged in %d iterations, and multigrid takes over.", trial.iterations);
        record->cg_work =
            (work_of_solves(s->d->gauge) - before) / members / iterations * (SOLVE_ITERATIONS + SET_UP_ITERATIONS);
        before = work_of_solves(s->d->gauge);
    }
    Outcome outcome =
        trial.iterations > 0 ? take_over(BY_MULTIGRID, s, trial, goal) : solve_by(BY_MULTIGRID, s, from_guess, goal);
    record->losses = (work_of_solves(s->d->gauge) - before) / members > 2 * record->cg_work ? record->losses + 1 : 0;
    if (record->losses == LOSSES_TO_GIVE_UP)
        log_line(0, "# Multigrid gains nothing for this operator, and CG takes over for good.");
    return outcome;
}

static Outcome solve(const System *s, bool from_guess, Goal goal)
{
    if (!s->each && s->x.members > 1)
        goal = goal_for_cg(goal);
    return goal.method == BY_COST ? solve_by_cost(s, from_guess, goal) : solve_by(goal.method, s, from_guess, goal);
}

Outcome solve_normal(const Dirac *d, Fermion x, Fermion b, const double *shifts, bool from_guess, Goal goal)
{
    if (shifts) {
        Dirac shifted = dirac_shifted(*d, x.members, shifts);
        return cg_normal(&shifted, x, b, from_guess, goal_for_cg(goal));
    }
    return solve(&(System){d, x, b, NULL}, from_guess, goal);
}

Outcome solve_schur(const Dirac *d, Fermion x, Fermion b, Goal goal, Outcome *each)
{
    Outcome own[MAX_BATCH] = {0};
    return solve(&(System){d, x, b, each ? each : own}, false, goal);
}
