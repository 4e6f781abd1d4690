/* What is done to each link or element of the algebra by itself. */
#include "kernels/colour.h"

SITE void normalise(Complex *row)
{
    real norm = real_product(row, row, 3);
    for (int l = 0; l < LANES; l++)
        LANE(norm, l) = sqrt(LANE(norm, l));
    real inverse = 1 / norm;
    UNROLL
    for (int k = 0; k < 3; k++)
        row[k] = scale(inverse, row[k]);
}

SITE void project_to_su3(Complex *u)
{
    normalise(u);
    normalise(u + 3);
    complete_rows(u + 6, u, u + 3);
    complete_rows(u + 3, u + 6, u);
}

/* out = unit links; or, given six uniform complex numbers for each link in `other`, those rows made orthonormal */
SITE void links_start(const LinksArguments *a, Thread at, real *sum)
{
    (void)sum;
    int site = whole_site(at), mu = whole_index(at);
    Complex u[9], overlap;
    clear(u, 9);
    if (a->other) {
        load(u, a->other, two_rows_shape(DOUBLE), 6 * mu, 6, site);
        normalise(u);
        normalise(u + 3);
        clear(&overlap, 1);
        UNROLL
        for (int k = 0; k < 3; k++)
            overlap = add_product(overlap, conjugate(u[k]), u[3 + k]);
        UNROLL
        for (int k = 0; k < 3; k++)
            u[3 + k] = subtract(u[3 + k], multiply(overlap, u[k]));
        normalise(u + 3);
        complete_rows(u + 6, u, u + 3);
    } else {
        u[0].re = u[4].re = u[8].re = splat(1);
    }
    store(a->out, links_shape(DOUBLE), 9 * mu, 9, site, u);
}
EXPORT_KERNEL(links_start, LinksArguments, 0, ADD_UP, 512);

/* x = exp(x) for x in the algebra. It is halved until |x| <= 1, where the terms that are left out are below 1e-17. The
 * series is summed as c0 + c1 x + c2 x^2, by x^3 = (tr x^2 / 2) x + det x. */
SITE void exponentiate(Complex *x)
{
    enum { TERMS = 18, MOST_HALVINGS = 64 };
    int halvings = 0;
    scalar factor = 1;
    for (scalar norm = largest_lane(real_product(x, x, 9)); norm > 1 && halvings < MOST_HALVINGS; norm /= 4) {
        halvings++;
        factor /= 2;
    }
    matrix_scale(x, factor, x);

    Complex square[9], minors[3], c[3];
    matrix_scale(square, 1, x);
    matrix_append(square, x);
    complete_rows(minors, x, x + 3);
    real half_trace = (square[0].re + square[4].re + square[8].re) / 2, det = splat(0); /* det x is imaginary */
    UNROLL
    for (int k = 0; k < 3; k++)
        det += multiply(conjugate(minors[k]), x[6 + k]).im;

    clear(c, 3);
    UNROLL
    for (int n = TERMS + 1; n > 0; n--) {
        real inverse = splat((scalar)1 / n);
        Complex last = scale(inverse, c[2]);
        c[2] = scale(inverse, c[1]);
        c[1] = add_scaled(scale(inverse, c[0]), half_trace, last);
        c[0] = complex_of(1 - det * last.im, det * last.re);
    }
    UNROLL
    for (int k = 0; k < 9; k++) {
        x[k] = add_product(multiply(c[1], x[k]), c[2], square[k]);
        if (k % 4 == 0)
            x[k] = add(x[k], c[0]);
    }
    for (; halvings > 0; halvings--) {
        matrix_scale(square, 1, x);
        matrix_append(x, square);
    }
}

/* out = exp(step * other) links, or the links alone without `other`, projected to SU(3) */
SITE void links_step(const LinksArguments *a, Thread at, real *sum)
{
    (void)sum;
    int site = whole_site(at), mu = whole_index(at);
    Complex p[4], x[9], u[9];
    load(u, a->links, links_shape(DOUBLE), 9 * mu, 9, site);
    clear(p, 4);
    if (a->other)
        load(p, a->other, algebra_shape(), 4 * mu, 4, site);
    algebra_to_matrix(x, p);
    matrix_scale(x, a->step, x);
    exponentiate(x);
    matrix_append(x, u);
    project_to_su3(x);
    store(a->out, links_shape(DOUBLE), 9 * mu, 9, site, x);
}
EXPORT_KERNEL(links_step, LinksArguments, 0, ADD_UP, 384);

/* Sum: the Frobenius norm of links - other. */
SITE void links_distance(const LinksArguments *a, Thread at, real *sum)
{
    Complex u[9], v[9];
    load(u, a->links, links_shape(DOUBLE), 9 * whole_index(at), 9, whole_site(at));
    load(v, a->other, links_shape(DOUBLE), 9 * whole_index(at), 9, whole_site(at));
    matrix_add_scaled(u, -1, v);
    real square = real_product(u, u, 9);
    for (int l = 0; l < LANES; l++)
        LANE(sum[0], l) = sqrt(LANE(square, l));
}
EXPORT_KERNEL(links_distance, LinksArguments, 1, ADD_UP, 512);

/* out = two rows of phase * links, in a lower precision */
SITE void links_narrow(const LinksArguments *a, Thread at, real *sum)
{
    (void)sum;
    int site = whole_site(at), mu = whole_index(at);
    Complex u[6];
    load(u, a->links, links_shape(DOUBLE), 9 * mu, 6, site);
    UNROLL
    for (int k = 0; k < 6; k++)
        u[k] = multiply(constant(a->phase[mu]), u[k]);
    if (a->precision == SINGLE)
        store(a->out, links_shape(SINGLE), 6 * mu, 6, site, u);
    else
        store(a->out, links_shape(HALF), 6 * mu, 6, site, u);
}
EXPORT_KERNEL(links_narrow, LinksArguments, 0, ADD_UP, 512);

/* Sum, or maximum: the squared coefficients of an element of `other`. */
SITE void algebra_norm(const LinksArguments *a, Thread at, real *sum)
{
    Complex p[4];
    load(p, a->other, algebra_shape(), 4 * whole_index(at), 4, whole_site(at));
    sum[0] = real_product(p, p, 4);
}
EXPORT_KERNEL(algebra_norm, LinksArguments, 1, ADD_UP, 512);

SITE void algebra_maximum(const LinksArguments *a, Thread at, real *sum)
{
    algebra_norm(a, at, sum);
}
EXPORT_KERNEL(algebra_maximum, LinksArguments, 1, TAKE_MAXIMUM, 512);
