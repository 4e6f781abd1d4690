#ifndef TORSION_INVERT_RUN_H
#define TORSION_INVERT_RUN_H

#include "program/program.h"

/* Collective. For each configuration: the measurements, the reweighting factors, the propagators of each operator. */
void invert_run(Run *run);

#endif
