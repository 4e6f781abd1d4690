#include "solver/zolotarev.h"
#include "tests/support/unit.h"

#include <complex.h>
#include <math.h>

/* Order 4 on [0.02, 3.5], as tmLQCD has it. */
static void a_known_approximation(void **state)
{
    (void)state;
    static const double nu[] = {2.192939863373, 0.5704086338727, 0.2167111004481, 0.07583555316224};
    static const double mu[] = {0.9968002005620, 0.3488187473809, 0.1325241066016, 0.03447102944519};
    static const double r[] = {2.822952216559, 0.7560126339151, 0.3078033707659, 0.1662617158398};
    static const double s[] = {-1.445105120818, -0.07812262033994, -0.01605669586623, -0.003996629842061};
    Zolotarev z = zolotarev(4, 0.02 / 3.5);
    double got_r[4], got_s[4];
    zolotarev_residues(&z, 0, 3, got_r, got_s);
    assert_close(z.amplitude, 0.281028105561979, 1e-14);
    assert_close(z.error, 5.497379e-05, 1e-11);
    for (int j = 0; j < 4; j++) {
        assert_close(z.nu[j] / nu[j], 1, 1e-12);
        assert_close(z.mu[j] / mu[j], 1, 1e-12);
        assert_close(got_r[j] / r[j], 1, 1e-12);
        assert_close(got_s[j] / s[j], 1, 1e-12);
    }
}

static double error_at(const Zolotarev *z, double y)
{
    long double product = z->amplitude * sqrtl(y);
    for (int j = 0; j < z->degree; j++)
        product *= (y + z->nu[j] * z->nu[j]) / (y + z->mu[j] * z->mu[j]);
    return (double)(1 - product);
}

/* Only the best approximation reaches its error 2 n + 2 times with alternating signs. */
static void the_error_alternates_at_its_stated_size(void **state)
{
    (void)state;
    enum { POINTS = 20000 };
    static const struct {
        int degree;
        double epsilon;
    } cases[] = {{1, 0.5}, {4, 1e-2}, {10, 8e-6}, {16, 1e-9}, {ZOLOTAREV_MAX_DEGREE, 1e-10}};
    for (int k = 0; k < COUNT_OF(cases); k++) {
        Zolotarev z = zolotarev(cases[k].degree, cases[k].epsilon);
        int extremes = 0;
        for (int n = 0; n <= POINTS; n++) {
            double error = error_at(&z, pow(cases[k].epsilon, (double)n / POINTS));
            assert_at_most(fabs(error), z.error + 1e-14);
            extremes += (extremes % 2 ? -error : error) * copysign(1, error_at(&z, 1)) > 0.999 * z.error;
        }
        assert_int_equal(extremes, 2 * z.degree + 2);
    }
}

static void partial_fractions_equal_their_products(void **state)
{
    (void)state;
    Zolotarev z = zolotarev(10, 8e-6);
    for (int n = 0; n < z.degree * z.degree; n++) {
        int first = n / z.degree, last = n % z.degree;
        double r[ZOLOTAREV_MAX_DEGREE], s[ZOLOTAREV_MAX_DEGREE], q = 0.003 * (n + 1), product = 1, sum = 1;
        double complex root_product = 1, root_sum = 1;
        if (first > last)
            continue;
        zolotarev_residues(&z, first, last, r, s);
        for (int j = first; j <= last; j++) {
            product *= (q * q + z.nu[j] * z.nu[j]) / (q * q + z.mu[j] * z.mu[j]);
            sum += r[j - first] / (q * q + z.mu[j] * z.mu[j]);
            root_product *= (q + I * z.mu[j]) / (q + I * z.nu[j]);
            root_sum += I * s[j - first] / (q + I * z.nu[j]);
        }
        assert_close(sum / product, 1, 1e-14);
        assert_at_most(cabs(root_sum - root_product), 1e-14);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_known_approximation),
                                       cmocka_unit_test(the_error_alternates_at_its_stated_size),
                                       cmocka_unit_test(partial_fractions_equal_their_products)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
