/* A starting guess from earlier solutions. It makes molecular dynamics reversible only to the solver's precision. */
#ifndef TORSION_SOLVER_HISTORY_H
#define TORSION_SOLVER_HISTORY_H

#include "dirac/dirac.h"

/* Start with {0}. */
typedef struct {
    int count;
    Fermion solution[MAX_BATCH]; /* the newest first */
} History;

/* Keeps a copy, and at most `depth` solutions in all. */
void history_add(History *history, Fermion solution, int depth);
void history_clear(History *history);

/* x = the combination of earlier solutions that is best for Q Q^dag x = b. Returns false if there is none. */
bool history_guess(const History *history, const Dirac *d, Fermion x, Fermion b);

#endif
