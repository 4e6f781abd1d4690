/* Where the Markov chain stands, and how it is taken up and stored. All calls are collective. */
#ifndef TORSION_HMC_CHAIN_H
#define TORSION_HMC_CHAIN_H

#include "lattice/loops.h"
#include "program/program.h"

typedef struct {
    int trajectory, store; /* the numbers of the next trajectory and of the next configuration to be kept */
    int seed, level;       /* Seed and RanluxdLevel at the start */
    RandomStream numbers, slices;
} Chain;

/* Sets the links and the random streams as the input and nstore_counter say. */
Chain chain_start(Run *run);

/* Whether the configuration after a trajectory gets a number. */
bool chain_keeps(const Settings *settings, int trajectory);

/* Writes the links after the trajectory before chain->trajectory, and then nstore_counter. */
void chain_store(Run *run, Chain *chain, double plaquette);

/* Writes the links as they are, for a look at why a solve failed. */
void chain_dump(Run *run, const Chain *chain);

#endif
