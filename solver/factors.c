/* The normal equation, one factor at a time. */
#include "solver/solver.h"

#include <math.h>

/* Q x = b. Meanwhile b is changed. */
static void solve_factor(const Dirac *d, Fermion x, Fermion b, Goal goal, Outcome *each)
{
    if (x.flavours == d->flavours) {
        solve_schur(d, x, b, goal, each);
        return;
    }
    COMBINE(b, {b, 1, .gamma5 = true});
    solve_whole(d, x, b, goal, each);
    COMBINE(b, {b, 1, .gamma5 = true});
}

/* Q y = b and Q^dag x = y, so that the squared residuals of Q Q^dag x = b should be below `target`: those of the two
 * factors add up, the second after Q has enlarged it. x may be b. Each outcome is that of the last factor, or of one
 * that failed, with the iterations of both. */
static void solve_both_factors(const Dirac *d, Fermion x, Fermion y, Fermion b, Goal goal, double target, Outcome *each)
{
    Dirac adjoint = dirac_adjoint(*d);
    Outcome first[MAX_BATCH];
    goal.relative = false;
    goal.precision = target / 4;
    solve_factor(d, y, b, goal, first);
    goal.precision /= x.flavours == d->flavours ? 4 : 9;
    solve_factor(&adjoint, x, y, goal, each);
    for (int m = 0; m < x.members; m++)
        if (has_member(x.active, m))
            each[m] = first[m].converged ? outcome_after(first[m], each[m]) : outcome_after(each[m], first[m]);
}

Outcome solve_by_factors(const Dirac *d, Fermion x, Fermion b, bool from_guess, Goal goal)
{
    Dirac adjoint = dirac_adjoint(*d);
    Fermion r = fermion_like(x), y = fermion_like(x);
    Outcome outcome = {.residual = INFINITY, .target = goal_target(goal, fermion_norm(b))};
    if (!from_guess)
        fermion_zero(x);
    for (bool steps_converged = true;;) {
        double before = outcome.residual;
        dirac_apply(&adjoint, y, x);
        dirac_apply(d, r, y);
        fermion_combine(r, &outcome.residual, 2, (Term[]){TERM(1, b), TERM(-1, r)});
        outcome.converged =
            isfinite(outcome.residual) &&
            (outcome.residual <= outcome.target || (outcome.residual > before / 4 && is_rounding_floor(outcome, x, 0)));
        if (outcome.converged || !steps_converged || !(outcome.residual <= before / 4))
            break;
        Outcome step[MAX_BATCH];
        solve_both_factors(d, r, y, r, goal, fmax(outcome.target, 1e-26 * outcome.residual), step);
        COMBINE(x, TERM(1, x), TERM(1, r));
        outcome.iterations += step->iterations;
        steps_converged = step->converged;
    }
    fermion_destroy(&r);
    fermion_destroy(&y);
    return outcome;
}

/* The members take the first step together. Then the true residual of each is checked, and improved if need be. */
void solve_batch_by_factors(const Dirac *d, Fermion x, Fermion b, Goal goal, Outcome *each)
{
    double norms[MAX_BATCH] = {0}, target = INFINITY;
    fermion_norms(b, norms);
    for (int m = 0; m < x.members; m++)
        if (norms[m] > 0)
            target = fmin(target, goal_target(goal, norms[m]));
    Fermion y = fermion_like(x);
    solve_both_factors(d, x, y, b, goal, target, each);
    fermion_destroy(&y);
    for (int m = 0; m < x.members; m++) {
        Dirac own = dirac_of_member(*d, m);
        if (has_member(x.active, m) && each[m].converged)
            each[m] =
                outcome_after(each[m], solve_by_factors(&own, fermion_member(x, m), fermion_member(b, m), true, goal));
    }
}
