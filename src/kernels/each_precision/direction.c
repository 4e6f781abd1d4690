/* The one step of a CG iteration that the stencil does not do. */
#include "kernels/spin.h"

SITE void cg_direction(const DirectionArguments *a, Thread at, real *sum)
{
    real beta = splat(a->cg_sums ? (scalar)cg_beta(a->cg_sums, at.member) : 0);
    for (int f = 0; f < a->flavours; f++) {
        Complex r[12], p[12];
        load_spinor(r, &a->r, at.member, f, at.site);
        load_spinor(p, &a->old, at.member, f, at.site);
        UNROLL
        for (int k = 0; k < 12; k++)
            p[k] = add_scaled(r[k], beta, p[k]);
        store_spinor(&a->p, at.member, f, at.site, p);
        sum[0] += real_product(r, p, 12);
        sum[1] += real_product(p, p, 12);
    }
}
EXPORT_KERNEL(cg_direction, DirectionArguments, 2, ADD_UP, 512);
