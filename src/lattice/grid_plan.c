#include "lattice/grid_plan.h"

#include "base/error.h"

#include <math.h>
#include <string.h>

enum { ODD_PENALTY = 10 }; /* more than any surface: odd extents leave fewer SIMD lanes */

typedef struct {
    const int *extents, *wanted;
    int trial[4], best[4];
    double least_surface;
} Search;

/* Tries every way to put `ranks` ranks on the directions from mu on. Of equal ways the one with most in t wins. */
static void search_grids(Search *s, int mu, int ranks, double surface)
{
    if (mu == 4) {
        if (ranks == 1 && surface < s->least_surface * (1 - 1e-9)) {
            s->least_surface = surface;
            memcpy(s->best, s->trial, sizeof s->best);
        }
        return;
    }
    for (int n = s->extents[mu] / 2; n >= 1; n--) {
        bool is_odd = s->extents[mu] / n % 2 != 0;
        if (ranks % n != 0 || s->extents[mu] % n != 0 || (is_odd && mu == 3) || (s->wanted[mu] && s->wanted[mu] != n))
            continue;
        s->trial[mu] = n;
        search_grids(s, mu + 1, ranks / n, surface + (n > 1 ? (double)n / s->extents[mu] : 0) + ODD_PENALTY * is_odd);
    }
}

bool grid_plan(Grid *grid, int ranks, const int extents[4], const int procs[4])
{
    Search search = {.extents = extents, .wanted = procs, .least_surface = INFINITY};
    search_grids(&search, 0, ranks, 0);
    *grid = (Grid){.comm = MPI_COMM_NULL, .size = ranks, .global_volume = 1};
    for (int mu = 0; mu < 4; mu++) {
        grid->global[mu] = extents[mu];
        grid->global_volume *= extents[mu];
        grid->procs[mu] = search.best[mu];
        grid->local[mu] = search.best[mu] ? extents[mu] / search.best[mu] : 0;
    }
    if (isinf(search.least_surface) || grid->global_volume / ranks > GRID_MAX_LOCAL_VOLUME)
        return false;
    grid->local_volume = (int)(grid->global_volume / ranks);
    return true;
}

Grid grid_planned(int ranks, const int extents[4], const int procs[4])
{
    const int *l = extents;
    for (int mu = 0; mu < 4; mu++)
        if (l[mu] < 2 || l[mu] % 2 != 0 || l[mu] > GRID_MAX_EXTENT)
            fail("the lattice is %d x %d x %d x %d (T, LX, LY, LZ), but every extent must be even and from 2 to %d",
                 l[0], l[1], l[2], l[3], GRID_MAX_EXTENT);
    Grid grid;
    if (grid_plan(&grid, ranks, extents, procs))
        return grid;
    if (grid.procs[0] == 0)
        fail("%d rank(s) cannot divide the lattice %d x %d x %d x %d (T, LX, LY, LZ) into equal boxes, with extents of "
             "at least 2 and an even one in z, for NrXProcs, NrYProcs, NrZProcs = %d, %d, %d (0: any)",
             ranks, l[0], l[1], l[2], l[3], procs[1], procs[2], procs[3]);
    fail("each rank would hold %lld sites, but the limit is %d: use more ranks",
         (long long)(grid.global_volume / ranks), GRID_MAX_LOCAL_VOLUME);
}
