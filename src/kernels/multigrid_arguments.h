/* The arguments of the kernels of multigrid, which all compute in single precision.
 *
 * They work on plain arrays of complex numbers, in SINGLE or in HALF without a scale. Indices count numbers. Where
 * lanes run over an index, its range and all steps of the other indices are multiples of the lanes. */
#ifndef TORSION_KERNELS_MULTIGRID_ARGUMENTS_H
#define TORSION_KERNELS_MULTIGRID_ARGUMENTS_H

#include "kernels/arguments.h"

/* A factor of a block product. Its part for a block and a term has the number n = block * pitch + term, or table[n] if
 * there is a table; a negative number leaves the term out. Element (k, j) of it is at n * unit + k * inner + j * outer.
 */
typedef struct {
    const void *data;
    Precision precision;
    const int *table;
    int pitch;
    size_t unit, inner, outer;
} Factor;

enum { COLUMNS_OF_THREAD = 8, COLUMNS_OF_WARP = 16, ROWS_OF_WARP = 16 };

/* For each block, out(row, column) = weight * sum over terms and k of left(k, row) right(k, column).
 *
 * left.outer is 1. Parts of `right` from first_ghost on are those of `ghosts`. The result of a block is at
 * (block >> paired) * unit + (block & paired) * rows + column * outer + row. */
typedef struct {
    Factor left, right, ghosts;
    int first_ghost;
    bool conjugate; /* left */
    int blocks, rows, columns, terms, depth;

    void *out;
    Precision precision;
    size_t unit, outer;
    int paired;
    Number weight;
    bool accumulate;
    bool add_mass; /* adds (1 + i twist gamma5) times part `block` of right, gamma5 being 1 in the first half of the
                      rows */
    double twist;
    Members flipped; /* the columns with the conjugate weight and twist */
} ProductArguments;

/* Where a site of the fine lattice is in its aggregate. */
typedef struct {
    int aggregate;
    int slot;        /* among the aggregate's sites of the same parity */
    int coordinates; /* a byte each, t in the lowest */
} Place;

/* A vector on the fine lattice has a piece for the odd sites of each aggregate, and then one for the even ones. Number
 * k of a chirality of a site is at ((piece * 2 + chirality) * 6 + k) * slots + slot. */
typedef struct {
    const Place *places; /* by site of the whole lattice */
    int aggregates, slots;
    int block[4];
} Aggregates;

/* The number of a site on a face of its aggregate that is normal to mu: those of one parity come first. */
SHARED int place_on_face(const int *block, int coordinates, int mu)
{
    int site = 0, sites = 1, sum = 0;
    for (int nu = 0; nu < 4; nu++) {
        int x = nu == mu ? 0 : coordinates >> 8 * nu & 255, extent = nu == mu ? 1 : block[nu];
        site = site * extent + x;
        sites *= extent;
        sum += x;
    }
    return site / 2 + sum % 2 * ((sites + 1) / 2);
}

/* Between spinors and such vectors. */
typedef struct {
    Aggregates aggregates;
    int parity;
    Vectors spinors, pieces;
} PieceArguments;

/* (T - kappa D) in, sorted by where it comes from: within the aggregate to `inner`, and across its face in direction d
 * to outer[d], where number k of a chirality is at ((aggregate * 2 + chirality) * 6 + k) * sites of the face + site. */
typedef struct {
    HopArguments hop;
    Aggregates aggregates;
    Vectors inner, outer[8]; /* the outer ones may be absent */
} SortedHopArguments;

/* The basis of the aggregates. A part is a chirality of a piece, and has `height` numbers; parts_of lists the `pieces`
 * parts of each chirality of each aggregate. Number h of vector i is at (part * height + h) * padded + i in `by_rows`,
 * and at (part * vectors + i) * height + h in `by_vectors`. Both are in HALF. */
typedef struct {
    int blocks, pieces, height, vectors, padded;
    const int *parts_of;
    void *by_rows, *by_vectors;
} Basis;

typedef struct {
    Basis basis;
    Vectors vectors;
    int first, chirality; /* basis_columns: member m is vector first + m in this chirality, and 0 in the other */
    void *gram, *inverse; /* basis_coefficients: padded x padded by columns, for each block */
} BasisArguments;

/* out[(ghost * members + member) * width + k] = number k of site sites[ghost] */
typedef struct {
    Vectors in;
    void *out;
    const int *sites;
    int width, members;
} CoarsePackArguments;

/* The matrices of a coarse site: its own, one for each neighbour, and that of rho. They are stored by columns, in HALF,
 * and divided by MATRIX_RANGE. */
enum { OWN_TERM, NEIGHBOUR_TERMS, RHO_TERM = NEIGHBOUR_TERMS + 8, TERMS, MATRIX_RANGE = 2 };

/* The backward matrix of each site becomes gamma5 (the forward one of its neighbour)^dag gamma5. The member is the
 * direction. */
typedef struct {
    void *matrices;
    const int *neighbours;
    int width;
} MirrorArguments;

/* The rest treat any vector as a spinor field, twelve numbers to an item. */
enum { MAX_DEGREE = 4, MAX_PROJECTIONS = 8, MAX_MIXED = 17, MAX_COLUMNS = 16 };

/* powers_gram:  sums 2 n and 2 n + 1 are v[i]^dag v[j], for i from 1 to MAX_DEGREE and j from 0 to i, in this order.
 * projections:  sum 0 is |v[0]|^2, and sums 2 i - 1 and 2 i are v[i]^dag v[0], for i from 1 to count - 1. */
typedef struct {
    Vectors v[MAX_PROJECTIONS + 2];
    int count;
} GramArguments;

/* out = sum of weight * in. It may be one of them. */
typedef struct {
    Vectors out, in[MAX_MIXED];
    int count;
    float weight[MAX_COLUMNS][MAX_MIXED][2];
} MixArguments;

#endif
