/* One Dirac operator of each kind, with parameters that have no symmetry among them. */
#ifndef TORSION_TESTS_SUPPORT_OPERATORS_H
#define TORSION_TESTS_SUPPORT_OPERATORS_H

#include "dirac/dirac.h"

enum { WILSON, TWISTED, CLOVER, TWISTED_CLOVER, DOUBLET, CLOVER_DOUBLET, OPERATOR_KINDS };

static inline Dirac operator_of_kind(int kind, Gauge *gauge)
{
    bool doublet = kind >= DOUBLET, clover = kind == CLOVER || kind == TWISTED_CLOVER || kind == CLOVER_DOUBLET;
    return (Dirac){.gauge = gauge,
                   .flavours = doublet ? 2 : 1,
                   .kappa = 0.131,
                   .csw = clover ? 1.3 : 0,
                   .twist = kind == WILSON || kind == CLOVER ? 0 : 0.07,
                   .mixing = doublet ? 0.09 : 0,
                   .theta = {1, 0.3, -0.45, 0.8}};
}

#endif
