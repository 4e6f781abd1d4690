/* The iteration that CG, multi-shift CG and Lanczos share, for A = Qhat Qhat^dag + shift:
 *
 *   p = r + beta p,    w = Qhat^dag p,    alpha = r^dag p / p^dag A p,    r = r - alpha A p
 *
 * It runs for several iterations without the host. Solutions are not updated along: the last few directions are kept,
 * and the caller adds them up in one pass.
 *
 * Members can be preconditioned with K = (1 + T)^-1 on both sides of A, which saves a quarter of the iterations. Then r
 * is K times the residual; p is still the direction in which the solution moves. */
#ifndef TORSION_SOLVER_KRYLOV_H
#define TORSION_SOLVER_KRYLOV_H

#include "dirac/dirac.h"
#include "lattice/replay.h"

typedef struct {
    double alpha, beta; /* beta is for the next iteration */
    double rr;          /* after the iteration */
    double pp, ww;
} KrylovStep;

typedef KrylovStep KrylovSteps[MAX_DIRECTIONS][MAX_BATCH];

typedef enum { KEEP_P, KEEP_W } KeptVector;

typedef struct {
    Dirac d;
    double shifts[MAX_BATCH];
    Members preconditioned, restarted;
    Fermion r, ring, other, even;
    Fermion plain; /* K^-1 p */
    KeptVector kept;
    int length;   /* of the ring */
    int previous; /* the last iteration of the last run, */
    double *sums;
    Replay replay; /* of whole rounds of the ring */
} Krylov;

/* How many vectors to keep for the solutions x: fewer where they would take much memory. */
int krylov_ring_length(Fermion x, Precision precision);

/* Shifts may be NULL. */
Krylov krylov_create(const Dirac *d, Precision precision, int members, const double *shifts, KeptVector kept,
                     int length);
void krylov_destroy(Krylov *krylov);

/* Between runs of an iteration that keeps p and is not preconditioned. */
void krylov_change_precision(Krylov *krylov, Precision precision);

/* Before the first residual is set. It does nothing for a member that would not gain by it. */
void krylov_precondition(Krylov *krylov);

/* Sets or replaces the residual of a member by factor * r, and returns the squared norm as the iteration sees it.
 * Unless it is to restart, the iteration keeps its direction. */
double krylov_set_residual(Krylov *krylov, int member, double factor, Fermion r, bool restart);

/* Up to MAX_DIRECTIONS iterations. A member that is left out once cannot come back. */
void krylov_run(Krylov *krylov, Members active, int iterations, KrylovSteps steps);

/* The kept vector of an iteration of the last run. */
Fermion krylov_kept(const Krylov *krylov, int iteration);

/* Launches cg_collect with the weights in `a`, for the active members of x, on the vectors of the last run. If the
 * iteration has one member, it serves all. `w` may be empty. */
void krylov_collect(const Krylov *krylov, CollectArguments *a, Fermion x, Fermion w);

/* The squared distance that the solution of CG has come since some iteration, from the coefficients alone. */
typedef struct {
    double xx, xp;
} Travel;

void travel_add(Travel *travel, double alpha, double beta, double pp);

/* What a step of length 1 adds to the difference between the true and the iterated residual. */
double rounding_of(Precision precision);

#endif
