#ifndef TORSION_MEAS_POLYAKOV_H
#define TORSION_MEAS_POLYAKOV_H

#include "lattice/gauge.h"

#include <complex.h>

/* Collective. The mean of tr / 3 over the lines that wind round the lattice along a direction. */
double complex polyakov_loop(Gauge *gauge, int direction);

#endif
