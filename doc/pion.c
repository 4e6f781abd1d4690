/* The correlator of the charged pion from a point source, with libtorsion.
 *
 *     mpicc pion.c $(pkg-config --cflags --libs torsion) -o pion
 *     mpirun -n 2 ./pion conf.0012 4 8 0.135 0.03 1.2
 */
#include <stdio.h>
#include <stdlib.h>
#include <torsion.h>

enum { SOURCES = 12 };

static double *zeros(size_t count)
{
    double *array = calloc(count, sizeof *array);
    if (!array) {
        fprintf(stderr, "pion: out of memory\n");
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    return array;
}

/* Adds |psi|^2, summed over the twelve sources and this rank's part of each time slice. */
static torsion_status correlate(torsion_handle *handle, const torsion_operator *op, double *correlator)
{
    torsion_box box = torsion_local_box(handle);
    size_t reals = (size_t)TORSION_SPINOR_REALS * box.sites, slice = reals / box.extents[0];
    double *fields = zeros(SOURCES * reals);
    if (box.offset[0] + box.offset[1] + box.offset[2] + box.offset[3] == 0)
        for (size_t k = 0; k < SOURCES; k++)
            fields[k * reals + 2 * k] = 1; /* spin and colour k at the origin */

    torsion_goal goal = {.precision = 1e-20, .max_iterations = 10000};
    torsion_status status = torsion_solve(handle, op, goal, SOURCES, fields, fields, NULL);
    for (size_t k = 0; k < SOURCES * reals; k++)
        correlator[box.offset[0] + k % reals / slice] += fields[k] * fields[k];
    free(fields);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 7) {
        fprintf(stderr, "usage: pion GAUGE_FILE L T kappa 2KappaMu CSW\n");
        return EXIT_FAILURE;
    }
    int rank = 0, l = (int)strtol(argv[2], NULL, 10), t = (int)strtol(argv[3], NULL, 10);
    torsion_setup setup = {.extents = {t, l, l, l}};
    torsion_operator op = {
        .kappa = strtod(argv[4], NULL), .mu = strtod(argv[5], NULL), .csw = strtod(argv[6], NULL), .theta = {1}};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    torsion_handle *handle = NULL;
    double *correlator = NULL;
    torsion_status status = torsion_start(MPI_COMM_WORLD, &setup, &handle);
    if (status == TORSION_OK)
        status = torsion_load_links(handle, argv[1]);
    if (status == TORSION_OK) {
        correlator = zeros(t);
        status = correlate(handle, &op, correlator);
        MPI_Allreduce(MPI_IN_PLACE, correlator, t, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    torsion_finish(handle);

    if (rank == 0 && status != TORSION_OK)
        fprintf(stderr, "pion: %s\n", torsion_error());
    for (int time = 0; rank == 0 && status == TORSION_OK && time < t; time++)
        printf("%d %.12e\n", time, correlator[time]);
    free(correlator);
    MPI_Finalize();
    return status == TORSION_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
