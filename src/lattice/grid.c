#include "lattice/grid.h"

#include "base/error.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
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

static void choose_procs(Grid *grid, const int wanted[4])
{
    const int *l = grid->global;
    for (int mu = 0; mu < 4; mu++)
        if (l[mu] < 2 || l[mu] % 2 != 0 || l[mu] > GRID_MAX_EXTENT)
            fail("the lattice is %d x %d x %d x %d (T, LX, LY, LZ), but every extent must be even and from 2 to %d",
                 l[0], l[1], l[2], l[3], GRID_MAX_EXTENT);
    Search search = {.extents = l, .wanted = wanted, .least_surface = INFINITY};
    search_grids(&search, 0, grid->size, 0);
    if (isinf(search.least_surface))
        fail("%d rank(s) cannot divide the lattice %d x %d x %d x %d (T, LX, LY, LZ) into equal boxes, with extents of "
             "at least 2 and an even one in z, for NrXProcs, NrYProcs, NrZProcs = %d, %d, %d (0: any)",
             grid->size, l[0], l[1], l[2], l[3], wanted[1], wanted[2], wanted[3]);
    memcpy(grid->procs, search.best, sizeof grid->procs);
}

Grid grid_create(MPI_Comm comm, const int extents[4], const int procs[4])
{
    Grid grid = {.global_volume = 1};
    MPI_Comm_size(comm, &grid.size);
    memcpy(grid.global, extents, sizeof grid.global);
    choose_procs(&grid, procs);
    for (int mu = 0; mu < 4; mu++)
        grid.global_volume *= extents[mu];
    if (grid.global_volume / grid.size > GRID_MAX_LOCAL_VOLUME)
        fail("each rank would hold %lld sites, but the limit is %d: use more ranks",
             (long long)(grid.global_volume / grid.size), GRID_MAX_LOCAL_VOLUME);
    grid.local_volume = (int)(grid.global_volume / grid.size);

    int coordinates[4];
    MPI_Cart_create(comm, 4, grid.procs, (const int[]){1, 1, 1, 1}, 0, &grid.comm);
    MPI_Comm_rank(grid.comm, &grid.rank);
    MPI_Cart_coords(grid.comm, grid.rank, 4, coordinates);
    for (int mu = 0; mu < 4; mu++) {
        grid.local[mu] = extents[mu] / grid.procs[mu];
        grid.offset[mu] = coordinates[mu] * grid.local[mu];
        grid.parity ^= grid.offset[mu] % 2;
        MPI_Cart_shift(grid.comm, mu, 1, &grid.neighbour[mu][1], &grid.neighbour[mu][0]);
    }
    return grid;
}

void grid_destroy(Grid *grid)
{
    MPI_Comm_free(&grid->comm);
}

/* MPI does not promise that an all-reduce adds in a fixed order, nor that all ranks get the same bits. Solvers branch
 * on sums, so both are needed. */
void grid_sum(const Grid *grid, double *values, int count)
{
    if (grid->size == 1)
        return;
    double *all = checked_calloc((size_t)grid->size * count, sizeof *all);
    MPI_Allgather(values, count, MPI_DOUBLE, all, count, MPI_DOUBLE, grid->comm);
    for (int i = 0; i < count; i++) {
        long double sum = 0;
        for (int rank = 0; rank < grid->size; rank++)
            sum += all[(size_t)rank * count + i];
        values[i] = (double)sum;
    }
    free(all);
}

void grid_max(const Grid *grid, double *values, int count)
{
    MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_MAX, grid->comm);
}

void grid_check(const Grid *grid, const char *problem)
{
    int first = problem ? grid->rank : grid->size;
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, grid->comm);
    if (first == grid->size)
        return;
    char message[ERROR_MESSAGE_SIZE] = "";
    if (problem)
        snprintf(message, sizeof message, "%s", problem);
    MPI_Bcast(message, sizeof message, MPI_CHAR, first, grid->comm);
    fail("%s", message);
}
