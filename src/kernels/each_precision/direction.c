/* The one step of a CG iteration that the stencil does not do. */
#include "kernels/chiral.h"
#include "kernels/spin.h"

SITE void cg_direction(const DirectionArguments *a, Thread at, real *sum)
{
    bool restarts = has_member(a->restarted, at.member);
    bool is_preconditioned = STORAGE != DOUBLE && has_member(a->preconditioned, at.member);
    const Vectors *old = restarts ? &a->r : is_preconditioned ? &a->plain : &a->old;
    real beta = splat(restarts ? 0 : (scalar)cg_beta(a->cg_sums, at.member));
    for (int f = 0; f < a->flavours; f++) {
        Complex r[12], p[12], block[18];
        load_spinor(r, &a->r, at.member, f, at.site);
        load_spinor(p, old, at.member, f, at.site);
        UNROLL
        for (int k = 0; k < 12; k++)
            p[k] = add_scaled(r[k], beta, p[k]);
        sum[0] += real_product(r, p, 12);
        if (is_preconditioned) {
            Complex product[12];
            clear(product, 12);
            UNROLL
            for (int first = 0; first < 12; first += 6) {
                load(block, a->preconditioner, inverse_shape(STORAGE), 3 * first, 18, at.site);
                block_add_product(product + first, block, p + first);
            }
            store_spinor(&a->plain, at.member, f, at.site, p);
            UNROLL
            for (int k = 0; k < 12; k++)
                p[k] = product[k];
        }
        store_spinor(&a->p, at.member, f, at.site, p);
        sum[1] += real_product(p, p, 12);
    }
}
EXPORT_KERNEL(cg_direction, DirectionArguments, 2, ADD_UP, 512);
