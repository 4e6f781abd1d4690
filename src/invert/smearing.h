/* Gaussian smearing within time slices. With V the smeared spatial links and w the boundary phases, a step is
 *
 *   psi(x) = [ psi(x) + alpha sum_i (w_i V_i(x) psi(x + i) + w_i^* V_i(x - i)^dag psi(x - i)) ] / (1 + 6 alpha) */
#ifndef TORSION_INVERT_SMEARING_H
#define TORSION_INVERT_SMEARING_H

#include "dirac/dirac.h"
#include "invert/slab.h"
#include "io/input/settings.h"

/* The smeared links of the slices that were asked for last. It is empty when zeroed. */
typedef struct {
    Slab links;
} Smearer;

/* Smears some global slices of each flavour of the first member, which is on the whole lattice. `d` gives the links and
 * the phases. Ranks that hold none of the slices return at once. */
void smear(Smearer *smearer, const SmearingSettings *settings, const Dirac *d, Fermion field, Slices slices);

/* Due whenever the links or the settings change, and at the end. */
void smearer_clear(Smearer *smearer);

#endif
