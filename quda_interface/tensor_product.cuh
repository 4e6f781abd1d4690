/* A block product on tensor cores. A warp takes ROWS_OF_WARP rows and COLUMNS_OF_WARP columns of a block. If there
 * are too few of them to fill the GPU, WARPS_OF_TEAM warps share the terms.
 *
 * One instruction multiplies 16 x 8 by 8 x 8 real numbers, which serve as 16 x 4 by 4 x 4 complex ones. Its operands
 * keep 11 bits, so each is split in two, and three products give single precision. Lane 4 g + t holds
 *
 *   of the left factor    rows 2 g and 2 g + 1 at k = t: real parts, then imaginary ones
 *   of the right factor   at k = t, what turns these into the real (g even) or imaginary part of column g / 2
 *   of the result         column t of rows 2 g and 2 g + 1 */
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

static __shared__ float of_thread[4][MOST_PRODUCT_THREADS];

/* The first warp of a team is left with the sums of all. A thread block has whole teams; see list_shapes(). */
template <int count> SITE void add_up_team(float *c)
{
    UNROLL
    for (int first = 0; first < count; first += 4) {
        __syncthreads();
        UNROLL
        for (int k = 0; k < 4; k++)
            of_thread[k][threadIdx.x] = c[first + k];
        __syncthreads();
        UNROLL
        for (int k = 0; k < 4 * (WARPS_OF_TEAM - 1); k++)
            c[first + k % 4] += of_thread[k % 4][threadIdx.x ^ (1 + k / 4) * WARP];
    }
}

/* Tensor cores round towards zero, so they are given short sums only. */
template <int tiles> SITE void add_two_steps(float c[][4], const uint2 *x, const Complex y[][tiles], float sign)
{
    bool is_imaginary = threadIdx.x / 4 % 2;
    float recent[tiles][4] = {};
    UNROLL
    for (int step = 0; step < 2; step++) {
        const unsigned word[4] = {x[step].x << 16, x[step].y << 16, x[step].x & ~0xFFFFU, x[step].y & ~0xFFFFU};
        Split l[4];
        UNROLL
        for (int k = 0; k < 4; k++)
            l[k] = split((float)(int)word[k]);
        UNROLL
        for (int n = 0; n < tiles; n++) {
            Complex z = y[step][n];
            Split r[2] = {split(is_imaginary ? z.im : z.re), split(sign * (is_imaginary ? z.re : z.im))};
            multiply_tiles(recent[n], l[0].low, l[1].low, l[2].low, l[3].low, r[0].high, r[1].high);
            multiply_tiles(recent[n], l[0].high, l[1].high, l[2].high, l[3].high, r[0].low, r[1].low);
            multiply_tiles(recent[n], l[0].high, l[1].high, l[2].high, l[3].high, r[0].high, r[1].high);
        }
    }
    UNROLL
    for (int k = 0; k < 4 * tiles; k++)
        c[k / 4][k % 4] = fmaf(UNIT_STEP / 65536, recent[k / 4][k % 4], c[k / 4][k % 4]);
}

template <int tiles, Precision right_precision>
SITE void multiply_block(const ProductArguments *a, int block, int row, int first_column, int first_term)
{
    enum {
        STEPS = tiles == 1   ? 6
                : tiles == 2 ? 4
                             : 2,
        ROUNDS = tiles > 2 ? 2 : 1
    }; /* whose loads are in flight together */
    int t = threadIdx.x % 4, g = threadIdx.x % WARP / 4;
    float c[tiles][4] = {}, sign = (g % 2 == 0) == a->conjugate ? 1 : -1;
    for (int term = first_term; term < a->terms; term += a->in_teams ? WARPS_OF_TEAM : 1) {
        int part = part_number(&a->right, block, term);
        if (part < 0)
            continue;
        const Factor *right = right_factor(a, &part);
        const char *left =
                       numbers_at(a->left.data, HALF,
                                  part_number(&a->left, block, term) * a->left.unit + min(row + 2 * g, a->rows - 2)),
                   *column[tiles];
        UNROLL
        for (int n = 0; n < tiles; n++)
            column[n] =
                numbers_at(right->data, right_precision,
                           part * right->unit + min(first_column + 4 * n + g / 2, a->columns - 1) * right->outer);
        unsigned left_inner = a->left.inner, right_inner = right->inner;
#pragma unroll ROUNDS
        for (int first = 0; first < a->depth; first += 4 * STEPS) {
            uint2 x[STEPS];
            Complex y[STEPS][tiles];
            UNROLL
            for (int step = 0; step < STEPS; step++) {
                unsigned k = first + 4 * step + t, safe = min(k, a->depth - 1);
                x[step] = k < a->depth ? *(const uint2 *)numbers_at(left, HALF, k * left_inner) : uint2{};
                UNROLL
                for (int n = 0; n < tiles; n++)
                    y[step][n] = load_numbers(column[n], right_precision, safe * right_inner);
            }
            UNROLL
            for (int step = 0; step < STEPS; step += 2)
                if (step == 0 || first + 4 * step < a->depth)
                    add_two_steps<tiles>(c, x + step, y + step, sign);
        }
    }
    if (a->in_teams)
        add_up_team<4 * tiles>(c[0]);
    UNROLL
    for (int k = 0; k < 2 * tiles; k++) {
        int own_row = row + 2 * g + k % 2, own_column = first_column + 4 * (k / 2) + t;
        if (first_term == 0 && own_row < a->rows && own_column < a->columns)
            finish_product(a, block, own_row, own_column, complex_of(c[k / 2][2 * (k % 2)], c[k / 2][2 * (k % 2) + 1]));
    }
}

SITE void tensor_product(const ProductArguments *a, Thread at, bool is_thin)
{
    int warps = (a->rows + ROWS_OF_WARP - 1) / ROWS_OF_WARP, warp = at.site / WARP, term = 0;
    if (a->in_teams) {
        term = warp % WARPS_OF_TEAM;
        warp /= WARPS_OF_TEAM;
    }
    int block = warp / warps, row = warp % warps * ROWS_OF_WARP, column = at.member * COLUMNS_OF_WARP;
    int left = a->columns - column;
    if (is_thin && left > 4)
        multiply_block<2, SINGLE>(a, block, row, column, term);
    else if (is_thin)
        multiply_block<1, SINGLE>(a, block, row, column, term);
    else if (a->right.precision == HALF)
        multiply_block<4, HALF>(a, block, row, column, term);
    else if (left > 12)
        multiply_block<4, SINGLE>(a, block, row, column, term);
    else
        multiply_block<3, SINGLE>(a, block, row, column, term);
}

#endif
