#include "solver/zolotarev.h"

#include "base/error.h"

#include <float.h>
#include <math.h>

/* The Jacobi amplitude at fraction * K for the complementary modulus k', by the arithmetic-geometric mean. */
static long double amplitude_at(long double fraction, long double complementary_modulus)
{
    enum { MOST_STEPS = 32 };
    long double a = 1, b = complementary_modulus, ratio[MOST_STEPS];
    int steps = 0;
    for (; steps < MOST_STEPS && a - b > LDBL_EPSILON * a; steps++) {
        long double mean = (a + b) / 2;
        ratio[steps] = (a - b) / (a + b);
        b = sqrtl(a * b);
        a = mean;
    }
    long double angle = ldexpl(fraction * M_PI_2l, steps);
    while (steps-- > 0)
        angle = (angle + asinl(ratio[steps] * sinl(angle))) / 2;
    return angle;
}

Zolotarev zolotarev(int degree, double epsilon)
{
    REQUIRE(degree >= 1 && degree <= ZOLOTAREV_MAX_DEGREE && epsilon > 0 && epsilon < 1);
    int last = 2 * degree;
    long double root = sqrtl(epsilon), shift[2 * ZOLOTAREV_MAX_DEGREE + 1] = {0}; /* cn / sn at r K / (2 n + 1) */
    for (int r = 1; r <= degree; r++) {
        shift[r] = 1 / tanl(amplitude_at((long double)r / (last + 1), root));
        shift[last + 1 - r] = root / shift[r];
    }
    Zolotarev z = {.degree = degree};
    long double odd = 1, even = 1; /* products of sn^2 */
    for (int j = 0; j < degree; j++) {
        z.nu[j] = (double)shift[2 * j + 1];
        z.mu[j] = (double)shift[2 * j + 2];
        odd /= 1 + shift[2 * j + 1] * shift[2 * j + 1];
        even /= 1 + shift[2 * j + 2] * shift[2 * j + 2];
    }
    long double d = powl(1.0L - epsilon, degree + 0.5L) * odd * odd, denominator = 1 + sqrtl(1 - d * d);
    z.amplitude = (double)(2 / denominator * odd / even);
    z.error = (double)(d * d / (denominator * denominator));
    return z;
}

void zolotarev_residues(const Zolotarev *z, int first, int last, double *r, double *s)
{
    for (int j = first; j <= last; j++) {
        long double mu = z->mu[j], nu = z->nu[j], squared = (nu - mu) * (nu + mu), linear = mu - nu;
        for (int l = first; l <= last; l++) {
            if (l != j) {
                squared *= (z->nu[l] - mu) * (z->nu[l] + mu) / ((z->mu[l] - mu) * (z->mu[l] + mu));
                linear *= (z->mu[l] - nu) / (z->nu[l] - nu);
            }
        }
        r[j - first] = (double)squared;
        s[j - first] = (double)linear;
    }
}
