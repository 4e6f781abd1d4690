/* A block product on tensor cores. A warp takes ROWS_OF_WARP rows and COLUMNS_OF_WARP columns of a block.
 *
 * One instruction multiplies 16 x 8 by 8 x 8 real numbers, which serve as 16 x 4 by 4 x 4 complex ones. Its operands
 * keep 11 bits, so each is split in two, and three products give single precision. Lane 4 g + t holds
 *
 *   of the left factor    rows g and g + 8 at k = t: real parts, then imaginary ones
 *   of the right factor   at k = t, what turns these into the real (g even) or imaginary part of column g / 2
 *   of the result         column t of rows g and g + 8 */
#ifndef TORSION_CUDA_TENSOR_PRODUCT_CUH
#define TORSION_CUDA_TENSOR_PRODUCT_CUH

#include "kernels/product.h"

struct Split {
    unsigned high, low;
};

SITE Split split(float x)
{
    unsigned high = __float_as_uint(x) & 0xFFFFE000;
    return {high, __float_as_uint(x - __uint_as_float(high))};
}

SITE void multiply_tiles(float *c, unsigned a0, unsigned a1, unsigned a2, unsigned a3, unsigned b0, unsigned b1)
{
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
#else
    __trap();
#endif
}

template <int tiles, Precision right_precision>
SITE void multiply_block(const ProductArguments *a, int block, int row, int first_column)
{
    enum { STEPS = 2 }; /* whose loads are in flight together */
    int t = threadIdx.x % 4, g = threadIdx.x % WARP / 4;
    float c[tiles][4] = {}, sign = a->conjugate ? -1 : 1;
    int rows[2] = {min(row + g, a->rows - 1), min(row + g + 8, a->rows - 1)};
    for (int term = 0; term < a->terms; term++) {
        int part = part_number(&a->right, block, term);
        if (part < 0)
            continue;
        const Factor *right = right_factor(a, &part);
        const char *left = numbers_at(a->left.data, HALF, part_number(&a->left, block, term) * a->left.unit),
                   *column[tiles];
        UNROLL
        for (int n = 0; n < tiles; n++)
            column[n] =
                numbers_at(right->data, right_precision,
                           part * right->unit + min(first_column + 4 * n + g / 2, a->columns - 1) * right->outer);
        unsigned left_inner = a->left.inner, right_inner = right->inner;
#pragma unroll 2
        for (int first = 0; first < a->depth; first += 4 * STEPS) {
            Complex x[STEPS][2], y[STEPS][tiles];
            float recent[tiles][4] = {}; /* tensor cores round towards zero, so they are given short sums only */
            UNROLL
            for (int step = 0; step < STEPS; step++) {
                unsigned k = min(first + 4 * step + t, a->depth - 1);
                x[step][0] = load_numbers(left, HALF, k * left_inner + rows[0]);
                x[step][1] = load_numbers(left, HALF, k * left_inner + rows[1]);
                UNROLL
                for (int n = 0; n < tiles; n++)
                    y[step][n] = load_numbers(column[n], right_precision, k * right_inner);
            }
            UNROLL
            for (int step = 0; step < STEPS; step++) {
                float used = first + 4 * step + t < a->depth;
                Split l[4] = {split(used * x[step][0].re), split(used * x[step][1].re),
                              split(used * sign * x[step][0].im), split(used * sign * x[step][1].im)};
                UNROLL
                for (int n = 0; n < tiles; n++) {
                    Complex z = y[step][n];
                    Split r[2] = {split(g % 2 ? z.im : z.re), split(g % 2 ? z.re : -z.im)};
                    multiply_tiles(recent[n], l[0].low, l[1].low, l[2].low, l[3].low, r[0].high, r[1].high);
                    multiply_tiles(recent[n], l[0].high, l[1].high, l[2].high, l[3].high, r[0].low, r[1].low);
                    multiply_tiles(recent[n], l[0].high, l[1].high, l[2].high, l[3].high, r[0].high, r[1].high);
                }
            }
            UNROLL
            for (int k = 0; k < 4 * tiles; k++)
                c[k / 4][k % 4] += recent[k / 4][k % 4];
        }
    }
    UNROLL
    for (int k = 0; k < 2 * tiles; k++) {
        int own_row = row + g + 8 * (k % 2), own_column = first_column + 4 * (k / 2) + t;
        if (own_row < a->rows && own_column < a->columns)
            finish_product(a, block, own_row, own_column, complex_of(c[k / 2][2 * (k % 2)], c[k / 2][2 * (k % 2) + 1]));
    }
}

SITE void tensor_product(const ProductArguments *a, Thread at, real *)
{
    int warps = (a->rows + ROWS_OF_WARP - 1) / ROWS_OF_WARP, warp = at.site / WARP;
    int block = warp / warps, row = warp % warps * ROWS_OF_WARP, column = at.member * COLUMNS_OF_WARP;
    int left = a->columns - column;
    if (a->right.precision == HALF)
        multiply_block<4, HALF>(a, block, row, column);
    else if (left > 12)
        multiply_block<4, SINGLE>(a, block, row, column);
    else if (left > 8)
        multiply_block<3, SINGLE>(a, block, row, column);
    else if (left > 4)
        multiply_block<2, SINGLE>(a, block, row, column);
    else
        multiply_block<1, SINGLE>(a, block, row, column);
}

#endif
