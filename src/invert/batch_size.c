#include "invert/batch_size.h"

#include "invert/series.h"

#include <math.h>
#include <unistd.h>

_Static_assert((int)MAX_BATCH_SIZE <= (int)MAX_BATCH, "MaxBatchSize must fit a launch");

/* In bytes per site. */
enum {
    SPINOR = 192,
    SHARED_BY_ALL = 1000,  /* links in lower precisions, and passing fields of one member */
    CLOVER_TERMS = 2300,   /* of one operator, with the inverse, in all precisions */
    SMEARING_SLABS = 1800, /* of links and spinors, if they cover all slices */
    /* Source and solution, and eight fields on the odd sites in case CG has to go on in double precision. */
    FLAVOUR_OF_MEMBER = 6 * SPINOR,
};

static int ranks_on_node(const Grid *grid)
{
    MPI_Comm node;
    int ranks = 1;
    MPI_Comm_split_type(grid->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &ranks);
    MPI_Comm_free(&node);
    return ranks;
}

Room room_for_batches(const Run *run)
{
    const Settings *s = &run->settings;
    const Lattice *lattice = run->lattice;
    double reserved = SHARED_BY_ALL + SMEARING_SLABS * (s->smearing.sources + s->smearing.sinks);
    for (int n = 0; n < s->operator_count; n++)
        reserved += s->operators[n].clover ? CLOVER_TERMS : 0;
    double host = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE) / ranks_on_node(&lattice->grid);
    double negated[2] = {reserved * 2 * lattice->layout.stride - 0.9 * (double)lattice->backend.available(), -host / 4};
    grid_max(&lattice->grid, negated, 2);
    return (Room){-negated[0], -negated[1]};
}

int batch_size(const Run *run, const OperatorSettings *op, Room room)
{
    double sites = (double)run->lattice->grid.local_volume * (op->doublet ? 2 : 1);
    double on_host = op->write_propagator ? SPINOR : 0;
    double fields = FLAVOUR_OF_MEMBER + (op->solver.choice == SOLVER_CGMMS ? SPINOR : 0);
    double fitting = run->lattice->backend.asynchronous ? fmin(room.fields / fields, room.host / fmax(on_host, 1))
                                                        : room.fields / (fields + on_host);
    double largest = fmax(1, fmin(floor(fitting / sites), run->settings.max_batch));
    double solves = (double)series_length(&run->settings, op);
    return (int)ceil(solves / ceil(solves / largest));
}
