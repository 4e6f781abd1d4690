/* Systems on the whole lattice, by way of the Schur complement. */
#include "solver/solver.h"

#include <math.h>

/* The residual on the odd sites is that of the Schur complement, and on the even sites it vanishes. A relative goal is
 * relative to the source on the whole lattice. */
Outcome solve_whole(const Dirac *d, Fermion x, Fermion b, Goal goal, Outcome *each)
{
    double norms[MAX_BATCH] = {0};
    fermion_norms(fermion_only(b, x.active), norms);
    goal.source_norms = norms;
    Fermion reduced = fermion_like(fermion_parity(x, ODD));
    dirac_reduce_source(d, reduced, b);
    Outcome outcome = solve_schur(d, fermion_parity(x, ODD), reduced, goal, each);
    fermion_destroy(&reduced);
    dirac_complete_solution(d, x, b);
    return outcome;
}

/* Each round takes the two factors in turn. Their residuals add up, the second after Q has enlarged it. */
Outcome solve_whole_normal(const Dirac *d, Fermion x, Fermion b, bool from_guess, Goal goal)
{
    Dirac adjoint = dirac_adjoint(*d);
    Fermion r = fermion_like(x), y = fermion_like(x);
    Outcome outcome = {.residual = INFINITY, .target = goal_target(goal, fermion_norm(b))};
    if (!from_guess)
        fermion_zero(x);
    for (bool steps_converged = true;;) {
        double before = outcome.residual;
        dirac_whole(&adjoint, y, x);
        dirac_whole(d, r, y);
        fermion_combine(r, &outcome.residual, 2, (Term[]){{b, 1, .gamma5 = true}, {r, -1, .gamma5 = true}});
        outcome.converged =
            outcome.residual <= outcome.target || (outcome.residual > before / 4 && is_rounding_floor(outcome, x, 0));
        if (outcome.converged || !steps_converged || !(outcome.residual <= before / 4))
            break;
        Goal step = {fmax(outcome.target, 1e-26 * outcome.residual) / 4, false, goal.max_iterations, NULL};
        Outcome first = solve_whole(d, y, r, step, NULL);
        COMBINE(y, {y, 1, .gamma5 = true});
        step.precision /= 9;
        Outcome second = solve_whole(&adjoint, r, y, step, NULL);
        COMBINE(x, TERM(1, x), TERM(1, r));
        outcome.iterations += first.iterations + second.iterations;
        steps_converged = first.converged && second.converged;
    }
    fermion_destroy(&r);
    fermion_destroy(&y);
    return outcome;
}
