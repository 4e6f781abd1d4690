/* Solvers for the Dirac operator. Fields are in double precision. All calls are collective. */
#ifndef TORSION_SOLVER_SOLVER_H
#define TORSION_SOLVER_SOLVER_H

#include "dirac/dirac.h"
#include "io/input/settings.h"

/* Multigrid serves no shifts but those of solve_poles(). CG does all else, and takes over where multigrid fails. */
typedef enum { BY_CG, BY_MULTIGRID, BY_COST } Method;

Method method_of(SolverChoice choice);

/* What solve_poles() has learnt. Work is counted for each factor e in the squared residual. */
typedef struct {
    double lowest;  /* eigenvalue */
    double cg_work; /* times the root of that plus the smallest shift */
    double multigrid_work;
} PoleRecord;

/* What has been learnt about the solves for an operator. Start with {0}. */
typedef struct {
    double cg_work;
    int losses;
    PoleRecord poles;
} MethodRecord;

typedef struct {
    double precision; /* bounds the true squared residual of each member, */
    bool relative;    /* or its ratio to the squared source */
    int max_iterations;
    const double *source_norms; /* if given, what `relative` refers to in place of the sources */
    Method method;
    MethodRecord *record; /* or NULL */
} Goal;

/* For what only CG can do. */
Goal goal_for_cg(Goal goal);

/* Of the worst member. A solve that is as good as rounding allows has converged, and says so in the log. */
typedef struct {
    bool converged;
    int iterations;
    double residual, target; /* squared */
} Outcome;

/* The result of two solves of which the second builds on the first. */
Outcome outcome_after(Outcome first, Outcome second);

/* With the most iterations of any. */
Outcome worst_outcome(const Outcome *each, Members members);

/* The cause of a failure, for free(). */
char *outcome_failure(Outcome outcome);

double goal_target(Goal goal, double source_norm);

/* The outcomes of the active members before the first iteration, for solutions of zero. */
void start_outcomes(Outcome *each, Goal goal, Fermion b);

/* Whether rounding accounts for the residual of the solution x. If so, the log says it. */
bool is_rounding_floor(Outcome outcome, Fermion x, double shift);

/* (Qhat Qhat^dag + shifts[m]) x_m = b_m. Shifts may be NULL; see dirac_shifted(). With `from_guess` it starts from x.
 */
Outcome solve_normal(const Dirac *d, Fermion x, Fermion b, const double *shifts, bool from_guess, Goal goal);

/* Qhat x_m = b_m. If `each` is given, it receives the outcome of each member. */
Outcome solve_schur(const Dirac *d, Fermion x, Fermion b, Goal goal, Outcome *each);

/* Bounds that the spectrum of Qhat Qhat^dag reaches at least. */
typedef struct {
    double lowest, highest;
} Spectrum;

/* (Qhat Qhat^dag + shifts[m]) x_m = b for a single b, by multi-shift CG and refinement. */
Outcome solve_shifted(const Dirac *d, Fermion x, Fermion b, const double *shifts, Goal goal, Spectrum *seen);

typedef enum { BY_CG_ALONE, FROM_ZERO, FROM_GUESS } PoleStart;

/* The same for falling shifts. Multigrid takes the smallest ones of a doublet where it wins; for that the goal needs a
 * record, and a first solve BY_CG_ALONE. What was not seen of the spectrum is NaN. */
Outcome solve_poles(const Dirac *d, Fermion x, Fermion b, const double *shifts, PoleStart start, Goal goal,
                    Spectrum *seen);

/* M x_m = b_m on the whole lattice. */
Outcome solve_whole(const Dirac *d, Fermion x, Fermion b, Goal goal, Outcome *each);

/* Q Q^dag x_m = b_m, with Q or Qhat as the fields are, by solves for one factor at a time. */
Outcome solve_by_factors(const Dirac *d, Fermion x, Fermion b, bool from_guess, Goal goal, Outcome *each);

#endif
