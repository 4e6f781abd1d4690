/* Adaptive aggregation multigrid. One hierarchy belongs to the links and serves all operators on them.
 * It sets itself up when first needed and keeps itself in order, by counted work and never by the clock. All calls are
 * collective. */
#ifndef TORSION_SOLVER_MULTIGRID_MULTIGRID_H
#define TORSION_SOLVER_MULTIGRID_MULTIGRID_H

#include "io/input/settings.h"
#include "solver/solver.h"

/* So many sources are solved at a time, each flavour counting as one. Larger batches only take memory. */
enum { MULTIGRID_BATCH = 6 };

/* Starting values, before the first solve. Without them all is chosen from the lattice. */
void multigrid_configure(Gauge *gauge, const MultigridSettings *settings);
const MultigridSettings *multigrid_settings(Gauge *gauge);

/* Improves x in Qhat x_m = b_m until the true squared residuals are below the targets in `each`. Returns the members
 * for which that failed even after a new set-up. */
Members multigrid_solve(const Dirac *d, Fermion x, Fermion b, int max_iterations, Outcome *each);

/* All work so far but that on the test vectors, which is no part of the cost of a solve. */
double work_of_solves(const Gauge *gauge);

/* On each rank: for the hierarchy, and during a solve or a set-up. */
typedef struct {
    double lasting, passing;
} MultigridBytes;

MultigridBytes multigrid_bytes(const int local_extents[4], int ranks, const MultigridSettings *settings);

/* For a solve, and for the hierarchy unless that is there. */
bool multigrid_has_room(Gauge *gauge);

/* A copy of the test vectors on the host, where it takes no room from the solves. */
typedef struct {
    void *data;
    size_t bytes;
} SavedVectors;

/* For links that may come back; empty if there are no vectors for them. Restore it, or give its data to
 * memory_release(). */
SavedVectors multigrid_save(const Gauge *gauge);
void multigrid_restore(Gauge *gauge, SavedVectors saved);

/* The fine level, or NULL if the next solve has to make it. */
struct Level *multigrid_levels(const Gauge *gauge);

#endif
