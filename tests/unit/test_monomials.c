/* The heatbath of each monomial against its action, and its action against its force. */
#include "tests/support/actions.h"

#include <math.h>

#define GAUGE(keys) BLOCK("GAUGE", "Timescale = 0\nBeta = 2.1\n" keys)
/* An action needs a gauge term, which comes second and is not looked at. */
#define QUARKS(type, keys) BLOCK(type, "Timescale = 0\nkappa = 0.13\n" TIGHT keys) GAUGE("")
#define NO_EVEN_ODD "UseEvenOdd = no\n"
#define CSW "CSW = 1.3\n"
#define MU "2KappaMu = 0.05\n"
#define RATIO MU "kappa2 = 0.12\n2KappaMu2 = 0.2\n"
#define HEAVY "2KappaMubar = 0.13\n2KappaEpsbar = 0.1\n"
#define RATIONAL "DegreeOfRational = 4\nStildeMin = 0.02\nStildeMax = 5\n"
#define POLES RATIONAL "Cmin = 1\nCmax = 3\n"

enum { LINK_SEED = 5, NOISE_SEED = 6 };

static double algebra_product(Algebra a, Algebra b)
{
    Lattice *lattice = a.lattice;
    int numbers = algebra_shape().numbers;
    double *left = host_array(lattice, numbers), *right = host_array(lattice, numbers), sum = 0;
    sites_to_host(sites_of_whole_field(lattice, a.data, algebra_shape()), 1, left);
    sites_to_host(sites_of_whole_field(lattice, b.data, algebra_shape()), 1, right);
    for (int k = 0; k < 2 * numbers * lattice->grid.local_volume; k++)
        sum += left[k] * right[k];
    grid_sum(&lattice->grid, &sum, 1);
    return sum;
}

/* Along a random direction, where the derivative is typically as large as the force's norm. */
static void check_force(Monomial *m, RandomStream *stream)
{
    const double h = 1e-3, weight[] = {1, -8, 0, 8, -1};
    Lattice *lattice = m->gauge->lattice;
    Algebra direction = algebra_create(lattice);
    algebra_draw(direction, stream);
    Force force = {.gauge = m->gauge, .target = algebra_create(lattice), .factor = 1};
    algebra_zero(force.target);
    monomial_force(m, &force, false);
    force_finish(&force);

    Gauge *start = hot_links(lattice, LINK_SEED);
    double derivative = 0, size = sqrt(algebra_norm(force.target));
    for (int k = 0; k < COUNT_OF(weight); k++) {
        gauge_step(m->gauge, start, (k - 2) * h, direction);
        derivative += weight[k] != 0 ? weight[k] * monomial_action_change(m) / (12 * h) : 0;
    }
    assert_true(size > 0.1);
    assert_close(algebra_product(force.target, direction), derivative, 1e-8 * size);
}

static void check_monomial(Lattice *lattice, const char *blocks, bool has_force)
{
    char *text = format_string("%s" ONE_STEP, blocks);
    Monomial *m = model_of(hot_links(lattice, LINK_SEED), text)->action.monomials;
    free(text);
    RandomStream stream = random_stream(NOISE_SEED, 1);
    monomial_heatbath(m, &stream, 0);
    if (m->settings->type != MONOMIAL_GAUGE) {
        Fermion eta = (m->settings->even_odd ? random_fermion : random_whole_fermion)(
            lattice, m->settings->doublet ? 2 : 1, 1, NOISE_SEED);
        assert_close(m->start_action + monomial_action_change(m), fermion_norm(eta), 1e-9);
        assert_true(fermion_deviation(m->phi, eta) > 1e-7);
    }
    assert_int_equal(monomial_has_force(m), has_force);
    if (has_force)
        check_force(m, &stream);
    monomial_release(m);
}

static void gauge_actions(void **state)
{
    check_monomial(*state, GAUGE("Type = Wilson\n"), true);
    check_monomial(*state, GAUGE("Type = tlsym\n"), true);
    check_monomial(*state, GAUGE("Type = Iwasaki\nLambda = 0.2\n"), true);
    check_monomial(*state, GAUGE("Type = DBW2\n"), true);
    check_monomial(*state, GAUGE("Type = user\nUseRectangleStaples = yes\nRectangleCoefficient = -0.2\n"), true);
}

static void determinants(void **state)
{
    check_monomial(*state, QUARKS("DET", MU), true);
    check_monomial(*state, QUARKS("DETRATIO", RATIO), true);
}

static void clover_determinants(void **state)
{
    check_monomial(*state, QUARKS("CLOVERDET", CSW), true);
    check_monomial(*state, QUARKS("CLOVERDET", CSW MU "rho = 0.2\n"), true);
    check_monomial(*state, QUARKS("CLOVERDETRATIO", CSW MU "rho = 0.02\nrho2 = 0.3\n"), true);
}

static void determinants_without_even_odd(void **state)
{
    check_monomial(*state, NO_EVEN_ODD QUARKS("DET", MU), true);
    check_monomial(*state, NO_EVEN_ODD QUARKS("DETRATIO", RATIO), true);
    check_monomial(*state, NO_EVEN_ODD QUARKS("CLOVERDET", CSW MU), true);
}

static void rationals_of_one_flavour(void **state)
{
    check_monomial(*state, QUARKS("RAT", POLES), true);
    check_monomial(*state, QUARKS("CLOVERRAT", CSW POLES "AddTrLog = no\n"), true);
    check_monomial(*state, QUARKS("CLOVERRAT", CSW POLES "AddTrLog = yes\n"), true);
}

static void rationals_of_the_doublet(void **state)
{
    check_monomial(*state, QUARKS("NDRAT", HEAVY POLES), true);
    check_monomial(*state, QUARKS("NDCLOVERRAT", CSW HEAVY POLES "AddTrLog = no\n"), true);
    check_monomial(*state, QUARKS("NDCLOVERRAT", CSW HEAVY POLES "AddTrLog = yes\n"), true);
}

static void corrections(void **state)
{
    check_monomial(*state, QUARKS("RATCOR", RATIONAL), false);
    check_monomial(*state, QUARKS("CLOVERRATCOR", CSW RATIONAL), false);
    check_monomial(*state, QUARKS("NDRATCOR", HEAVY RATIONAL), false);
    check_monomial(*state, QUARKS("NDCLOVERRATCOR", CSW HEAVY RATIONAL), false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(gauge_actions),
                                       cmocka_unit_test(determinants),
                                       cmocka_unit_test(clover_determinants),
                                       cmocka_unit_test(determinants_without_even_odd),
                                       cmocka_unit_test(rationals_of_one_flavour),
                                       cmocka_unit_test(rationals_of_the_doublet),
                                       cmocka_unit_test(corrections)};
    return run_lattice_tests(tests, COUNT_OF(tests), (int[]){4, 4, 4, 4});
}
