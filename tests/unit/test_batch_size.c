/* Batches shrink to fit the memory. */
#include "invert/batch_size.h"
#include "tests/support/lattice_fixture.h"

#include <math.h>

static void shrinks_with_the_room(void **state)
{
    static Run run;
    run = (Run){.lattice = *state, .settings = {.max_batch = 12, .source = {.indices = {0, 11}, .samples = 1}}};
    OperatorSettings single = {.add_down_propagator = true}, doublet = {.doublet = true};
    double solve = 1056.0 * run.lattice->grid.local_volume;
    assert_int_equal(batch_size(&run, &single, room_for_batches(&run)), 12);
    assert_int_equal(batch_size(&run, &single, (Room){11.5 * solve, INFINITY}), 8); /* 24 in three even batches */
    assert_int_equal(batch_size(&run, &doublet, (Room){7.9 * solve, INFINITY}), 3);
    assert_int_equal(batch_size(&run, &single, (Room){-solve, INFINITY}), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(shrinks_with_the_room)};
    return run_lattice_tests(tests, COUNT_OF(tests), (int[]){4, 4, 4, 4});
}
