/* Graphs of launches change neither results nor the counted work. */
#include "lattice/replay.h"
#include "solver/solver.h"
#include "tests/support/lattice_fixture.h"
#include "tests/support/operators.h"

static Backend real_backend;
static struct {
    int made, run, destroyed, launched;
    bool is_stale;
} count;

static bool pretend_to_begin(void)
{
    return true;
}

static Graph *pretend_to_end(void)
{
    count.made++;
    return (Graph *)&count;
}

static bool pretend_to_run(Graph *graph)
{
    (void)graph;
    count.run += !count.is_stale;
    return !count.is_stale;
}

static void pretend_to_destroy(Graph *graph)
{
    (void)graph;
    count.destroyed++;
}

static void launch_once(void *lattice)
{
    count.launched++;
    ((Lattice *)lattice)->work += 3;
}

static void graphs_are_made_anew_when_they_no_longer_serve(void **state)
{
    enum { RUNS = 20 };
    Lattice lattice = **(Lattice **)state;
    lattice.backend = (Backend){.begin_graph = pretend_to_begin,
                                .end_graph = pretend_to_end,
                                .run_graph = pretend_to_run,
                                .destroy_graph = pretend_to_destroy};
    lattice.work = count.made = count.run = count.destroyed = count.launched = 0;
    Replay replay = {0};
    for (int n = 0; n < 3 * RUNS; n++) {
        count.is_stale = n == RUNS;
        replay_run(&lattice, &replay, (long[]){1, n >= 2 * RUNS}, launch_once, &lattice);
    }
    replay_clear(&lattice, &replay);
    assert_int_equal(count.made, lattice.has_ghosts ? 0 : 3);
    assert_int_equal(count.destroyed, count.made);
    assert_int_equal(count.launched - count.made + count.run, 3 * RUNS);
    assert_close(lattice.work, 3 * 3 * RUNS, 0);
}

static bool count_and_run(Graph *graph)
{
    count.run++;
    return real_backend.run_graph(graph);
}

static void no_bit_of_a_solve_depends_on_graphs(void **state)
{
    Lattice *lattice = *state;
    real_backend = lattice->backend;
    if (!real_backend.begin_graph || lattice->has_ghosts)
        skip();
    Dirac d = {hot_links(lattice, 1), 1, .kappa = 0.22, .csw = 0.5, .twist = 0.01};
    Fermion b = random_fermion(lattice, 1, 2, 2), x[] = {fermion_like(b), fermion_like(b), fermion_like(b)};
    double work[COUNT_OF(x)];
    lattice->backend.run_graph = count_and_run;
    count.run = 0;
    for (int k = 0; k < COUNT_OF(x); k++) { /* the first builds the clover terms */
        lattice->backend.begin_graph = k < 2 ? NULL : real_backend.begin_graph;
        lattice->work = 0;
        assert_true(solve_normal(&d, x[k], b, NULL, false, (Goal){1e-22, true, .max_iterations = 5000}).converged);
        work[k] = lattice->work;
    }
    assert_true(count.run > 2);
    assert_close(fermion_deviation(x[2], x[1]), 0, 0);
    assert_close(work[2], work[1], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(graphs_are_made_anew_when_they_no_longer_serve),
                                       cmocka_unit_test(no_bit_of_a_solve_depends_on_graphs)};
    return run_lattice_tests(tests, COUNT_OF(tests), (int[]){4, 4, 4, 4});
}
