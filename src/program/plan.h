/* What a run will do, worked out from its input. Nothing here needs MPI or a GPU. */
#ifndef TORSION_PROGRAM_PLAN_H
#define TORSION_PROGRAM_PLAN_H

#include "program/memory.h"

/* Logs the errors of the rational approximations, and the force evaluations on each timescale. */
void plan_log_dynamics(const Settings *settings);

void plan_log_memory(const Settings *settings, const Footprint *f);

#endif
