/* Linear algebra, in double precision on fields of any storage. */
#include "kernels/spin.h"

SITE_CALL void load_any(Complex *psi, const char *field, Precision precision, int site)
{
    if (precision == DOUBLE)
        load(psi, field, spinor_shape(DOUBLE), 0, 12, site);
    else if (precision == SINGLE)
        load(psi, field, spinor_shape(SINGLE), 0, 12, site);
    else
        load(psi, field, spinor_shape(HALF), 0, 12, site);
}

SITE void load_from(Complex *psi, const Vectors *v, Thread at, int flavour)
{
    load_any(psi, vector_of(v, at.member, flavour), v->precision, at.site);
}

SITE_CALL void store_to(const Vectors *v, Thread at, int flavour, const Complex *psi)
{
    char *field = vector_of(v, at.member, flavour);
    if (v->precision == DOUBLE)
        store(field, spinor_shape(DOUBLE), 0, 12, at.site, psi);
    else if (v->precision == SINGLE)
        store(field, spinor_shape(SINGLE), 0, 12, at.site, psi);
    else
        store(field, spinor_shape(HALF), 0, 12, at.site, psi);
}

SITE void combine(const CombineArguments *a, Thread at, real *sum)
{
    for (int f = 0; f < a->flavours; f++) {
        Complex out[12], in[12];
        clear(out, 12);
        NO_UNROLL
        for (int t = 0; t < a->terms; t++) {
            Complex upper = constant(a->term[t].factor);
            Complex lower = a->term[t].gamma5 ? times_i(2, upper) : upper;
            load_from(in, &a->term[t].in, at, a->term[t].tau1 ? f ^ 1 : f);
            UNROLL
            for (int k = 0; k < 12; k++)
                out[k] = add_product(out[k], k < 6 ? upper : lower, in[k]);
        }
        if (a->out.data)
            store_to(&a->out, at, f, out);
        sum[0] += real_product(out, out, 12);
    }
}
EXPORT_KERNEL(combine, CombineArguments, 1, ADD_UP, 512);

SITE void inner_product(const InnerProductArguments *a, Thread at, real *sum)
{
    Complex total;
    clear(&total, 1);
    for (int f = 0; f < a->flavours; f++) {
        Complex left[12], right[12];
        load_from(left, &a->left, at, f);
        load_from(right, &a->right, at, f);
        UNROLL
        for (int k = 0; k < 12; k++)
            total = add_product(total, conjugate(left[k]), right[k]);
    }
    sum[0] = total.re;
    sum[1] = total.im;
}
EXPORT_KERNEL(inner_product, InnerProductArguments, 2, ADD_UP, 512);

/* Which field cg_collect reads as its k-th direction. */
SITE const char *direction_field(const CollectArguments *a, Thread at, int flavour, int k)
{
    return k < a->directions ? vector_of(&a->first_direction, at.member, flavour) + k * a->direction_stride
                             : vector_of(&a->w, at.member, flavour);
}

SITE void cg_collect(const CollectArguments *a, Thread at, real *sum)
{
    (void)sum;
    for (int f = 0; f < a->flavours; f++) {
        Complex x[12], w[12], v[12];
        clear(x, 12);
        clear(w, 12);
        if (!a->fresh)
            load_spinor(x, &a->x, at.member, f, at.site);
        NO_UNROLL
        for (int k = 0; k < a->directions + (a->w.data && !a->fresh); k++) {
            real to_x = splat(a->to_x[at.member][k]), to_w = splat(a->to_w[at.member][k]);
            load_any(v, direction_field(a, at, f, k), k < a->directions ? a->first_direction.precision : a->w.precision,
                     at.site);
            UNROLL
            for (int j = 0; j < 12; j++) {
                x[j] = add_scaled(x[j], to_x, v[j]);
                w[j] = add_scaled(w[j], to_w, v[j]);
            }
        }
        store_spinor(&a->x, at.member, f, at.site, x);
        if (a->w.data)
            store_to(&a->w, at, f, w);
    }
}
EXPORT_KERNEL(cg_collect, CollectArguments, 0, ADD_UP, 384);
