/* The arguments of the kernels, and the shapes of the fields that they work on. Pointers are to back-end memory. */
#ifndef TORSION_KERNELS_ARGUMENTS_H
#define TORSION_KERNELS_ARGUMENTS_H

#include "kernels/launch.h"

/* Four spins of three colours; two spins after projection. */
SHARED Shape spinor_shape(Precision precision)
{
    return make_shape(precision, 12, 12, true);
}

SHARED Shape projected_shape(Precision precision)
{
    return make_shape(precision, 6, 6, true);
}

SHARED Shape two_rows_shape(Precision precision)
{
    return make_shape(precision, 24, 6, false);
}

/* Four links. Below double precision only two rows are kept, and they include the boundary phase. */
SHARED Shape links_shape(Precision precision)
{
    return precision == DOUBLE ? make_shape(precision, 36, 9, false) : two_rows_shape(precision);
}

/* Four elements of the algebra, as eight real coefficients each. */
SHARED Shape algebra_shape(void)
{
    return make_shape(DOUBLE, 16, 4, false);
}

/* A hermitian colour matrix for each of the planes tx, ty, tz, yz, zx, xy. */
SHARED Shape tensor_shape(void)
{
    return make_shape(DOUBLE, 30, 5, false);
}

/* The clover term T: per chirality the colour matrices a (hermitian) and b of [[a, b], [b^dag, -a]]. */
SHARED Shape clover_shape(Precision precision)
{
    return make_shape(precision, 28, 14, true);
}

/* A hermitian 6 x 6 matrix per chirality. */
SHARED Shape inverse_shape(Precision precision)
{
    return make_shape(precision, 36, 18, true);
}

typedef struct {
    double re, im;
} Number;

/* Spinor fields on one parity. Flavour f of member m begins at data + m * member_stride + f * flavour_stride. */
typedef struct {
    char *data;
    size_t member_stride, flavour_stride;
    Precision precision;
} Vectors;

/* What one iteration of CG leaves on the back end: rows of MAX_BATCH sums. The operator is Q+ Q- + shift. */
enum { CG_RP, CG_PP, CG_QP_SQUARED, CG_RR, CG_R_OLD_R, CG_ROWS };

/* The step that minimises the error along p, even if r has been replaced. */
SHARED double cg_alpha_numerator(const double *sums, int member)
{
    return sums[CG_RP * MAX_BATCH + member];
}

SHARED double cg_alpha_denominator(const double *sums, int member, double shift)
{
    return sums[CG_QP_SQUARED * MAX_BATCH + member] + shift * sums[CG_PP * MAX_BATCH + member];
}

/* Zero once the residual has vanished. */
SHARED double cg_quotient(double numerator, double denominator)
{
    return denominator == 0 ? 0 : numerator / denominator;
}

SHARED double cg_alpha(const double *sums, int member, double shift)
{
    return cg_quotient(cg_alpha_numerator(sums, member), cg_alpha_denominator(sums, member, shift));
}

/* Polak and Ribiere's form, which keeps successive directions conjugate in spite of rounding. */
SHARED double cg_beta(const double *sums, int member)
{
    return cg_quotient(sums[CG_RR * MAX_BATCH + member] - sums[CG_R_OLD_R * MAX_BATCH + member],
                       cg_alpha_numerator(sums, member));
}

/* With D the hopping term, A = 1 + T + i twist gamma5 tau3 - mixing tau1, and x taken as 0 if it is absent:
 *
 *   HOP_INVERSE    out = A^-1 (x + kappa D in)
 *   HOP_DIAGONAL   out = v = gamma5 (A x - kappa D in)        sum: |out|^2
 *   HOP_RESIDUAL   out = r - alpha (v + shift p)              sums: |out|^2, Re r^dag out
 *
 * For the members that are preconditioned with K = (1 + T)^-1, which is not done in double precision, HOP_DIAGONAL
 * takes r for (1 + T) x, and HOP_RESIDUAL has K (v + shift p) in place of v + shift p.
 *
 * `out` may be x or r. */
typedef enum { HOP_INVERSE, HOP_DIAGONAL, HOP_RESIDUAL } HopMode;

/* The projected spinors of the faces, ordered by face, then by slot and flavour, then by site. */
typedef struct {
    char *data;
    int vectors;
} Faces;

typedef struct {
    HopMode mode;
    int parity;          /* of out */
    bool without_gamma5; /* in v; then there is no shift */
    Vectors out, in, x, r, p;
    Faces faces;
    const void *links;
    bool two_rows;   /* whether that is all that is read of them; it always is below double precision */
    Number phase[4]; /* the boundary phases; their cubes below double precision */
    /* T for the diagonal. For the inverse G = (1 + T) H, where H = ((1 + T)^2 + twist^2 - mixing^2)^-1. NULL if T = 0
     */
    const void *clover;
    const void *inverse_square;          /* H; or NULL, and then H is taken as square_factor G^2 + fourth_factor G^4 */
    double square_factor, fourth_factor; /* in SINGLE either the first is 1 or the second 0; in HALF it is 0 */
    double scalar_inverse;               /* G and H at T = 0 */
    const void *preconditioner;
    Members preconditioned;
    double kappa, twist, mixing;
    Members flipped;       /* those with the opposite twist */
    const double *cg_sums; /* whence alpha; it is 1 without them */
    double shift[MAX_BATCH];
    double nu[MAX_BATCH]; /* of a doublet: the diagonal modes add i nu gamma5 tau1 to A, with the sign of the twist */
} HopArguments;

typedef struct {
    Vectors in;
    int parity, flavours;
    const GhostGroup *groups;
    Faces sent, received;
} FaceArguments;

/* direction = r + beta old. For preconditioned members, that goes to `plain`, from where `old` comes too, and
 * p = K direction; for the others p = direction. Sums: Re r^dag direction, |p|^2. */
typedef struct {
    Vectors p, r, old, plain;
    int flavours;
    const void *preconditioner;
    Members preconditioned;
    Members restarted;     /* those with beta = 0, which read no old direction */
    const double *cg_sums; /* whence beta */
} DirectionArguments;

enum { MAX_DIRECTIONS = 8 };

/* With v_k the directions, and w one more that is counted last if it is present:
 * x += sum_k to_x[k] v_k and w = sum_k to_w[k] v_k. If `fresh`, x and w are taken as 0. */
typedef struct {
    Vectors x, w, first_direction;
    size_t direction_stride;
    int directions, flavours;
    bool fresh;
    double to_x[MAX_BATCH][MAX_DIRECTIONS + 1];
    float to_w[MAX_BATCH][MAX_DIRECTIONS + 1];
} CollectArguments;

enum { MAX_TERMS = 3 };

/* out = sum of factor * in, each after gamma5 or the exchange of flavours if asked. Sum: |out|^2. Out may be absent. */
typedef struct {
    Vectors out;
    int flavours, terms;
    struct {
        Vectors in;
        bool gamma5, tau1;
        Number factor;
    } term[MAX_TERMS];
} CombineArguments;

/* Sums: the real and imaginary part of left^dag right. */
typedef struct {
    Vectors left, right;
    int flavours;
} InnerProductArguments;

typedef struct {
    void *field;
    int numbers;
    const GhostGroup *groups;
    void *sent;
    const void *received;
} GhostArguments;

/* A box of local sites in the order of a plain array, whose k-th index, the slowest first, runs along axis[k]. With a
 * parity it holds only those sites, and the last index counts pairs. */
typedef struct {
    int axis[4];
    int origin[4], extent[4]; /* by direction */
    int parity;               /* that of the local coordinates, or BOTH_PARITIES */
} Box;

enum { BOTH_PARITIES = 2 };

/* What a pair of doubles in the array becomes in the field. */
typedef enum {
    AS_NUMBER,
    AS_GAUSSIAN, /* from two uniform numbers, of variance scale^2 / 2 */
    AS_Z4        /* from one uniform number, so the array is half as long */
} Reading;

typedef struct {
    Box box;
    char *field[2]; /* the sites of each parity, in double precision */
    double *array;
    int numbers;  /* per site */
    int rotation; /* number k of the field is number (k + rotation) % numbers of the array */
    Reading reading;
    double scale;
} BoxArguments;

enum { RANLUX_WORDS = 9, RANLUX_DIGITS = 7 };

typedef struct {
    uint64_t word[RANLUX_WORDS];
} RanluxInteger;

/* Rows of `length` uniform numbers each. Row (i, j, k) begins at position start + (i, j, k) . step of the stream. */
typedef struct {
    double *out;
    const RanluxInteger *powers; /* [RANLUX_DIGITS][256] */
    RanluxInteger seeded[4];
    uint64_t start, step[3];
    int rows[3], length;
} RanluxArguments;

/* Member m sums over the box moved by m along axis[0]: psi^dag psi, and both parts of psi_0^* psi_2 + psi_1^* psi_3. */
typedef struct {
    Box box;
    char *field[2];
} SliceArguments;

/* In kernels on the whole lattice, member 2 k + parity works on direction or plane k. */
typedef struct {
    void *out;
    const void *links;
    const void *other; /* algebra, uniform numbers or other links; see each kernel */
    double step;
    Precision precision;
    Number phase[4];
} LinksArguments;

typedef struct {
    const void *links;
    bool rectangles;
} LoopArguments;

/* algebra = keep * algebra + the derivative of the sum of weight * Re tr over loops. Old values are not read if keep is
 * 0. */
typedef struct {
    void *algebra;
    const void *links;
    double keep;
    double temporal, spatial, rectangle;
} GaugeForceArguments;

typedef struct {
    void *out, *second_out;
    const void *in;
    double factor; /* -kappa csw / 8 to build T; twist^2 - mixing^2 to invert */
    Precision precision;
    bool is_inverse;
    int parity; /* to invert on */
} CloverArguments;

enum { MAX_PAIRS = 4 };

/* The terms sum_k weight[k] Re y_k^dag gamma5 (dT - kappa dD) x_k + trace_weight tr(inverse dT), the last on even
 * sites. The first index of the fields is the parity. */
typedef struct {
    Vectors x[2], y[2];
    Faces x_faces, y_faces; /* of the parity opposite to `parity` */
    int pairs, flavours, parity;
    double weight[MAX_PAIRS], trace_weight;
    const void *inverse;
    const void *links;
    Number phase[4];
    double kappa, clover_factor;
    void *algebra;
    void *tensor; /* L with dS = sum over sites and planes of Re tr(i L dC), C being the sum of the four leaves */
    bool tensor_is_empty;
} FermionForceArguments;

#endif
