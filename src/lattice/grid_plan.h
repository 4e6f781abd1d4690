/* The choice of a process grid, without MPI. The grids have no communicator, offsets or neighbours. */
#ifndef TORSION_LATTICE_GRID_PLAN_H
#define TORSION_LATTICE_GRID_PLAN_H

#include "lattice/grid.h"

/* By the rules of grid_create(). Returns false if the ranks cannot divide the lattice, or are too few for it. */
bool grid_plan(Grid *grid, int ranks, const int extents[4], const int procs[4]);

/* The same, but it fails with the reason. */
Grid grid_planned(int ranks, const int extents[4], const int procs[4]);

#endif
