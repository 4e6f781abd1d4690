/* CG in mixed precision, whatever the goal's method. See solve_normal() and solve_schur(). */
#ifndef TORSION_SOLVER_CG_H
#define TORSION_SOLVER_CG_H

#include "solver/solver.h"

Outcome cg_normal(const Dirac *d, Fermion x, Fermion b, bool from_guess, Goal goal);

/* `each` receives the outcomes of the active members. */
Outcome cg_schur(const Dirac *d, Fermion x, Fermion b, bool from_guess, Goal goal, Outcome *each);

#endif
