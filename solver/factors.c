/* The normal equation, one factor at a time. */
#include "solver/solver.h"

#include <math.h>

/* Q x = b. It may overwrite b. */
static Outcome solve_factor(const Dirac *d, Fermion x, Fermion b, Goal goal)
{
    if (x.flavours == d->flavours)
        return solve_schur(d, x, b, goal, NULL);
    COMBINE(b, {b, 1, .gamma5 = true});
    return solve_whole(d, x, b, goal, NULL);
}

/* The residuals of the two factors add up, the second after Q has enlarged it. */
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
        Goal step = goal;
        step.relative = false;
        step.precision = fmax(outcome.target, 1e-26 * outcome.residual) / 4;
        Outcome first = solve_factor(d, y, r, step);
        step.precision /= x.flavours == d->flavours ? 4 : 9;
        Outcome second = solve_factor(&adjoint, r, y, step);
        COMBINE(x, TERM(1, x), TERM(1, r));
        outcome.iterations += first.iterations + second.iterations;
        steps_converged = first.converged && second.converged;
    }
    fermion_destroy(&r);
    fermion_destroy(&y);
    return outcome;
}
