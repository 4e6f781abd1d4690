/* The memory that a rank has, and whether a run fits it. All calls are collective. */
#ifndef TORSION_PROGRAM_ROOM_H
#define TORSION_PROGRAM_ROOM_H

#include "program/memory.h"
#include "program/program.h"

/* Batches leave the rest to the system and the libraries. */
#define USABLE_SHARE 0.9

/* What the rank with the least may still take. On the CPU the two members are the same memory. */
Memory room_available(const Lattice *lattice);

/* Fails if the run on `grid` clearly cannot fit, and says how many ranks it takes. The lattice only lends its back
 * end, and may be a small one. */
void room_require(const Run *run, const Grid *grid, const Lattice *lattice);

#endif
