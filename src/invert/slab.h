/* Copies of whole time slices, for work that stays within them; see SlabData. Only the ranks that hold the same slices
 * take part in a call, and they all must. */
#ifndef TORSION_INVERT_SLAB_H
#define TORSION_INVERT_SLAB_H

#include "kernels/source_arguments.h"
#include "lattice/arrays.h"

typedef struct {
    int first, count;
} Slices;

typedef struct {
    Lattice *lattice;
    Slices slices; /* in local coordinates */
    int reals;     /* per site */
    int step[3];   /* from a site to the next along x, y, z */
    int sites;     /* with the margins */
    SlabData array;
} Slab;

/* Those of some global slices that this rank holds, in its own coordinates. There may be none. */
Slices local_slices(const Grid *grid, Slices global);

/* The values are 0. Destroying an empty slab does nothing. */
Slab slab_create(Lattice *lattice, Slices local, int reals);
void slab_destroy(Slab *slab);

/* Between the slab and the real numbers of a field from `first_real` on. */
void slab_from_field(const Slab *slab, Sites field, int first_real);
void slab_to_field(const Slab *slab, Sites field, int first_real);

/* Fills the margins, edges and corners included, from the other side of the box or from the ranks next door. */
void slab_fill_margins(const Slab *slab);

/* Runs a kernel of SmearArguments for each member. It moves and computes so much per site and member. */
void slab_run(const Slab *slab, KernelId kernel, const SmearArguments *arguments, int members, double bytes,
              double flops);

#endif
