/* Links that go between the back end and a file chunk by chunk are those that go as one array. */
#include "base/log.h"
#include "lattice/loops.h"
#include "program/program.h"
#include "tests/support/lattice_fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void several_chunks_and_a_part_of_one(void **state)
{
    static Run run;
    Lattice *lattice = run.lattice = *state;
    size_t bytes = sizeof(double) * GAUGE_SITE_REALS * lattice->grid.local_volume;
    assert_true(bytes * lattice->grid.size > (size_t)2 * FIELD_CHUNK_BYTES);
    char directory[200], path[256];
    snprintf(directory, sizeof directory, "%s/torsion-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    assert_true(lattice->grid.rank != 0 || mkdtemp(directory));
    MPI_Bcast(directory, sizeof directory, MPI_CHAR, 0, lattice->grid.comm);
    snprintf(path, sizeof path, "%s/conf", directory);
    log_set_level(-1);

    Gauge *written = run.gauge = hot_links(lattice, 1);
    run_write_links(&run, path, &(GaugeOutput){.bits = 64, .verify = true});
    double *want = host_array(lattice, GAUGE_SITE_REALS / 2), *got = host_array(lattice, GAUGE_SITE_REALS / 2);
    gauge_to_host(written, want);
    GaugeOrigin origin = gauge_file_read(&lattice->grid, path, true, got);
    gauge_origin_free(&origin);
    assert_memory_equal(got, want, bytes);

    run.gauge = hot_links(lattice, 2);
    double before = measure_loops(run.gauge, false).plaquette; /* its ghosts must not outlive the read */
    origin = run_read_links(&run, path);
    gauge_origin_free(&origin);
    assert_at_most(gauge_distance(run.gauge, written), 0);
    assert_close(measure_loops(run.gauge, false).plaquette, measure_loops(written, false).plaquette, 0);
    assert_true(measure_loops(written, false).plaquette != before);
    assert_true(lattice->grid.rank != 0 || (unlink(path) == 0 && rmdir(directory) == 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(several_chunks_and_a_part_of_one)};
    return run_lattice_tests(tests, COUNT_OF(tests), (int[]){12, 14, 18, 10});
}
