/* The memory that a rank has, and whether a run fits it. All calls are collective. */
#ifndef TORSION_PROGRAM_ROOM_H
#define TORSION_PROGRAM_ROOM_H

#include "program/memory.h"
#include "program/program.h"

/* Batches leave the rest to the system and the libraries. */
#define USABLE_SHARE 0.9

/* What the rank with the least may still take. On the CPU the two members are the same memory. */
Memory room_available(const Lattice *lattice);

/* Fails if the run clearly cannot fit, and says how many ranks it takes. Its lattice need only have been started. */
void room_require(const Run *run);

#endif
