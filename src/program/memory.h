/* The model of a rank's memory: what a run will take, and how large its batches may be. Sizes are in bytes. */
#ifndef TORSION_PROGRAM_MEMORY_H
#define TORSION_PROGRAM_MEMORY_H

#include "io/input/settings.h"
#include "lattice/lattice.h"

/* What the sizes of fields depend on. */
typedef struct {
    double sites, with_ghosts;
    double face_sites; /* on both sides of each partitioned direction */
    bool on_gpu;
    Precision fastest;
    int local[4], ranks;
} Footprint;

Footprint footprint_of(const Lattice *lattice);

/* The same before there is a lattice. */
Footprint footprint_planned(const Grid *grid, const bool partition[4], bool on_gpu);

/* On the back end, and on the host besides. */
typedef struct {
    double fields, host;
} Memory;

/* The peak of a run in which no batch of sources has more than `largest_batch` members. */
Memory memory_of_run(const Footprint *f, const Settings *settings, int largest_batch);

/* What the fields take on top of that if Solver = auto hands over to multigrid, which it does only if there is room. */
double memory_of_automatic_multigrid(const Footprint *f, const Settings *settings, int largest_batch);

/* For sizing batches, so these allow for solves that have to go on in double precision: what each member of a batch
 * adds, source and solution included, and what the operators take whatever the batch. */
Memory memory_of_member(const Footprint *f, const OperatorSettings *op);
double memory_of_operators(const Footprint *f, const OperatorSettings *operators, int count,
                           const MultigridSettings *keys);
double memory_of_smearing(const Footprint *f, const Settings *settings);

/* The size of equal batches for `count` solves, if at most `largest` fit. At least 1. */
int even_batch(double count, double largest);

/* The same for the sources of an operator of invert, within MaxBatchSize and what its solver takes at a time. */
int batch_of_operator(const Settings *s, const OperatorSettings *op, double largest_batch);

/* Measurements and the library solve no more sources at a time. */
enum { LARGEST_USEFUL_BATCH = 12 };

#endif
