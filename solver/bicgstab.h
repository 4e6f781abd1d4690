/* BiCGstab, which suits one flavour without a twisted mass. */
#ifndef TORSION_SOLVER_BICGSTAB_H
#define TORSION_SOLVER_BICGSTAB_H

#include "solver/solver.h"

/* Collective. M x_m = b_m on the whole lattice, as solve_whole() does it; `each` receives the outcome of each active
 * member. Members for which the iteration breaks down or stagnates are solved by CG, with a notice and an iteration
 * limit of their own. Returns those members. */
Members solve_whole_bicgstab(const Dirac *d, Fermion x, Fermion b, Goal goal, Outcome *each);

#endif
