#include "invert/slab.h"

#include "base/error.h"

#include <limits.h>
#include <sys/param.h>

enum { MOST_LANES = 8, MARGIN_TAG = 16 };

Slices local_slices(const Grid *grid, Slices global)
{
    int first = MAX(global.first - grid->offset[0], 0);
    int end = MIN(global.first + global.count - grid->offset[0], grid->local[0]);
    return (Slices){first, MAX(end - first, 0)};
}

Slab slab_create(Lattice *lattice, Slices local, int reals)
{
    Slab slab = {lattice, local, reals, .sites = 1};
    for (int i = 2; i >= 0; i--) {
        slab.step[i] = slab.sites;
        slab.sites *= lattice->grid.local[i + 1] + 2;
    }
    slab.sites *= local.count;
    slab.array.stride = roundup(slab.sites + MOST_LANES, PART_ALIGNMENT); /* the last lanes may read on */
    size_t bytes = sizeof(double) * reals * slab.array.stride;
    slab.array.data = memory_take(lattice, bytes, FOR_FIELDS);
    lattice->backend.zero(slab.array.data, bytes);
    return slab;
}

void slab_destroy(Slab *slab)
{
    memory_release(slab->lattice, slab->array.data);
    *slab = (Slab){0};
}

static void transfer(const Slab *slab, Sites field, int first_real, bool into_slab)
{
    SlabTransferArguments a = {local_box(slab->lattice),
                               {field.parity[EVEN], field.parity[ODD]},
                               field.numbers,
                               first_real,
                               slab->reals,
                               slab->array,
                               into_slab};
    a.box.origin[0] = slab->slices.first;
    a.box.extent[0] = slab->slices.count;
    Launch launch = launch_on_box(slab->lattice, KERNEL_slab_transfer, &a, &a.box, 16.0 * slab->reals);
    launch_run(slab->lattice, &launch);
}

void slab_from_field(const Slab *slab, Sites field, int first_real)
{
    transfer(slab, field, first_real, true);
}

void slab_to_field(const Slab *slab, Sites field, int first_real)
{
    transfer(slab, field, first_real, false);
}

static void run_on_items(Lattice *lattice, KernelId kernel, const void *arguments, int members, int items, double bytes,
                         double flops)
{
    Launch launch = launch_on_sites(lattice, kernel, arguments, first_members(members), 0, 0);
    launch.items = launch.last = roundup(items, MOST_LANES);
    launch.bytes = bytes * members * items;
    launch.flops = flops * members * items;
    launch.team = NULL;
    launch_run(lattice, &launch);
}

void slab_run(const Slab *slab, KernelId kernel, const SmearArguments *arguments, int members, double bytes,
              double flops)
{
    run_on_items(slab->lattice, kernel, arguments, members, slab->sites - 2 * slab->step[0], bytes, flops);
}

static void copy_planes(Lattice *lattice, PlaneArguments a, Planes to, Planes from)
{
    a.to = to;
    a.from = from;
    run_on_items(lattice, KERNEL_slab_planes, &a, 2, a.sites, 16.0 * a.reals, 0);
}

/* Plane 0 of `inside` goes to the rank ahead along mu, and plane 1 to the one behind. */
static void exchange_planes(Lattice *lattice, int mu, PlaneArguments a, Planes margins, Planes inside)
{
    size_t count = (size_t)a.sites * a.reals;
    REQUIRE(count <= INT_MAX);
    double *sent = memory_take(lattice, 2 * count * sizeof(double), FOR_MESSAGES);
    double *received = memory_take(lattice, 2 * count * sizeof(double), FOR_MESSAGES);
    /* With an extent of 1, plane p begins at p * inner: the second one lies behind all numbers of the first. */
    Planes message = {{sent, a.sites}, 1, {0, (int)(count / a.inner)}};
    copy_planes(lattice, a, message, inside);
    lattice->backend.wait();
    const int *ranks = lattice->grid.neighbour[mu];
    for (int side = 0; side < 2; side++)
        MPI_Sendrecv(sent + side * count, (int)count, MPI_DOUBLE, ranks[side], MARGIN_TAG, received + side * count,
                     (int)count, MPI_DOUBLE, ranks[1 - side], MARGIN_TAG, lattice->grid.comm, MPI_STATUS_IGNORE);
    message.array.data = received;
    copy_planes(lattice, a, margins, message);
    memory_release(lattice, received);
    memory_release(lattice, sent);
}

void slab_fill_margins(const Slab *slab)
{
    Lattice *lattice = slab->lattice;
    for (int mu = 1; mu < 4; mu++) {
        int extent = lattice->grid.local[mu];
        PlaneArguments a = {.inner = slab->step[mu - 1], .sites = slab->sites / (extent + 2), .reals = slab->reals};
        Planes margins = {slab->array, extent + 2, {0, extent + 1}}, inside = {slab->array, extent + 2, {extent, 1}};
        if (lattice->grid.procs[mu] > 1)
            exchange_planes(lattice, mu, a, margins, inside);
        else
            copy_planes(lattice, a, margins, inside);
    }
}
