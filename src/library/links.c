/* The library's calls on the links. */
#include "library/handle.h"

#include "io/gauge_file.h"
#include "lattice/loops.h"

#include <stdlib.h>

/* New links, with what has to be released however the call ends. */
typedef struct {
    torsion_handle *handle;
    const char *path;
    const double *links;
    double *read;
    Gauge *fresh, *projected;
} Change;

static void load_links(void *argument)
{
    Change *c = argument;
    Lattice *lattice = c->handle->lattice;
    require_everywhere(lattice->grid.comm, c->path, "the path is NULL");
    c->read = checked_calloc(lattice->grid.local_volume, GAUGE_SITE_REALS * sizeof *c->read);
    GaugeOrigin origin = gauge_file_read(&lattice->grid, c->path, true, c->read);
    gauge_origin_free(&origin);
    c->fresh = gauge_create(lattice);
    gauge_from_host(c->fresh, c->read);
}

/* The solvers rebuild the third row of a link from the others. The bound lets links pass that were stored in 32 bits.
 */
static void set_links(void *argument)
{
    const double largest_mean_distance = 1e-5;
    Change *c = argument;
    Lattice *lattice = c->handle->lattice;
    require_everywhere(lattice->grid.comm, c->links, "the array of links is NULL");
    c->fresh = gauge_create(lattice);
    c->projected = gauge_create(lattice);
    gauge_from_host(c->fresh, c->links);
    gauge_copy(c->projected, c->fresh);
    gauge_project(c->projected);
    if (!(gauge_distance(c->fresh, c->projected) < largest_mean_distance * 4 * (double)lattice->grid.global_volume))
        library_fail(TORSION_BAD_ARGUMENT, "the links are not in SU(3): check their layout, and leave out the "
                                           "boundary phases, which belong in the operator's theta");
}

static torsion_status change_links(void (*body)(void *), Change *c)
{
    torsion_status status = library_call(c->handle, body, c);
    if (status == TORSION_OK) {
        gauge_destroy(c->handle->gauge);
        c->handle->gauge = c->fresh;
    } else {
        gauge_destroy(c->fresh);
    }
    gauge_destroy(c->projected);
    free(c->read);
    return status;
}

torsion_status torsion_load_links(torsion_handle *handle, const char *path)
{
    return change_links(load_links, &(Change){handle, .path = path});
}

torsion_status torsion_set_links(torsion_handle *handle, const double *links)
{
    return change_links(set_links, &(Change){handle, .links = links});
}

typedef struct {
    torsion_handle *handle;
    double *result;
} Query;

static Gauge *links_for(const Query *q)
{
    require_everywhere(q->handle->lattice->grid.comm, q->result, "the place for the result is NULL");
    require_links(q->handle);
    return q->handle->gauge;
}

static void get_links(void *argument)
{
    const Query *q = argument;
    gauge_to_host(links_for(q), q->result);
}

static void get_plaquette(void *argument)
{
    const Query *q = argument;
    *q->result = measure_loops(links_for(q), false).plaquette;
}

torsion_status torsion_get_links(torsion_handle *handle, double *links)
{
    return library_call(handle, get_links, &(Query){handle, links});
}

torsion_status torsion_plaquette(torsion_handle *handle, double *plaquette)
{
    return library_call(handle, get_plaquette, &(Query){handle, plaquette});
}
