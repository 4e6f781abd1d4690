#include "solver/solver.h"

#include "base/log.h"
#include "solver/krylov.h"

#include <math.h>

Outcome outcome_after(Outcome first, Outcome second)
{
    second.iterations += first.iterations;
    return second;
}

Outcome worst_outcome(const Outcome *each, Members members)
{
    Outcome worst = {.converged = true};
    int iterations = 0;
    for (int m = 0; m < MAX_BATCH; m++) {
        if (!has_member(members, m))
            continue;
        iterations = each[m].iterations > iterations ? each[m].iterations : iterations;
        if (worst.converged && (!each[m].converged || each[m].residual >= worst.residual))
            worst = each[m];
    }
    worst.iterations = iterations;
    return worst;
}

char *outcome_failure(Outcome outcome)
{
    if (!isfinite(outcome.residual))
        return format_string("the solver met a NaN or an overflow (squared residual %e after %d iterations)",
                             outcome.residual, outcome.iterations);
    return format_string("the solver did not converge: the squared residual is %e after %d iterations, and should be "
                         "below %e (see MaxSolverIterations)",
                         outcome.residual, outcome.iterations, outcome.target);
}

double goal_target(Goal goal, double source_norm)
{
    return goal.relative ? goal.precision * source_norm : goal.precision;
}

void start_outcomes(Outcome *each, Goal goal, Fermion b)
{
    double norms[MAX_BATCH] = {0};
    fermion_norms(b, norms);
    for (int m = 0; m < b.members; m++)
        if (has_member(b.active, m))
            each[m] = (Outcome){.residual = norms[m],
                                .target = goal_target(goal, (goal.source_norms ? goal.source_norms : norms)[m])};
}

bool is_rounding_floor(Outcome outcome, Fermion x, double shift)
{
    double error = 5 * rounding_of(DOUBLE) * (1 + shift);
    if (!(outcome.residual <= error * error * fermion_norm(x)))
        return false;
    log_notice("a solve ends at the limit of double precision, with a squared residual of %e in place of %e",
               outcome.residual, outcome.target);
    return true;
}
