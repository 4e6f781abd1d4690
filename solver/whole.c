/* Systems on the whole lattice, by way of the Schur complement. */
#include "solver/solver.h"

/* The residual on the odd sites is that of the Schur complement, and on the even sites it vanishes. A relative goal is
 * relative to the source on the whole lattice. */
Outcome solve_whole(const Dirac *d, Fermion x, Fermion b, Goal goal, Outcome *each)
{
    double norms[MAX_BATCH] = {0};
    if (!goal.source_norms) {
        fermion_norms(fermion_only(b, x.active), norms);
        goal.source_norms = norms;
    }
    Fermion reduced = fermion_like(fermion_parity(x, ODD));
    dirac_reduce_source(d, reduced, b);
    Outcome outcome = solve_schur(d, fermion_parity(x, ODD), reduced, goal, each);
    fermion_destroy(&reduced);
    dirac_complete_solution(d, x, b);
    return outcome;
}
