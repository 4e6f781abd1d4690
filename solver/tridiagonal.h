/* The Lanczos matrix T of Qhat Qhat^dag + shift that the coefficients of CG define, in the basis of its residuals. */
#ifndef TORSION_SOLVER_TRIDIAGONAL_H
#define TORSION_SOLVER_TRIDIAGONAL_H

#include "solver/krylov.h"

/* Start with {0}. */
typedef struct {
    int size;
    KrylovStep *steps;
} Tridiagonal;

void tridiagonal_append(Tridiagonal *t, KrylovStep step);
void tridiagonal_free(Tridiagonal *t);

/* out = T in, which differ */
void tridiagonal_apply(const Tridiagonal *t, long double *out, const long double *in);

/* out = (T + shift)^-1 in, which may be the same */
void tridiagonal_solve(const Tridiagonal *t, double shift, long double *out, const long double *in);

typedef struct {
    double value;
    double error; /* the operator has an eigenvalue within this of it */
} RitzValue;

RitzValue tridiagonal_extreme(const Tridiagonal *t, bool highest);

#endif
