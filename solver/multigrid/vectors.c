/* Vectors of any level, and the launches that work on them. */
#include "solver/multigrid/level.h"

#include "base/error.h"

#include <limits.h>
#include <math.h>

enum { ITEM_BYTES = 96 };

static Fermion vectors_of(Lattice *lattice, size_t bytes, int flavours, int members, bool cleared)
{
    Vectors vectors = {memory_take(lattice, bytes * flavours * members, FOR_FIELDS), bytes * flavours, bytes, SINGLE};
    if (cleared)
        lattice->backend.zero(vectors.data, bytes * flavours * members);
    return (Fermion){lattice, vectors, flavours, members, first_members(members)};
}

Fermion plain_vectors(Lattice *lattice, size_t numbers, int members, bool cleared)
{
    size_t block = (size_t)12 * lattice->backend.block;
    return vectors_of(lattice, (numbers + block - 1) / block * block * sizeof(float[2]), 1, members, cleared);
}

size_t member_step(Fermion field)
{
    return field.vectors.member_stride / sizeof(float[2]);
}

Fermion level_vectors(const Level *level, int flavours, int members)
{
    bool is_padded = level->depth > 0 && 12 * level->items != level->sites * level->width;
    return vectors_of(level->lattice, field_bytes(level->lattice, spinor_shape(SINGLE), level->items), flavours,
                      members, is_padded);
}

Fermion flavours_as_members(Fermion field, int first, int count)
{
    field = fermion_flavours(field, first, count);
    field.vectors.member_stride = field.vectors.flavour_stride;
    field.flavours = 1;
    field.members = count;
    field.active = count <= MAX_BATCH ? first_members(count) : 0;
    return field;
}

Fermion columns_as_members(Fermion columns, const Dirac *d)
{
    if (d->flavours == 1)
        return columns;
    Vectors v = columns.vectors;
    int members = columns.members / 2;
    return (Fermion){columns.lattice,
                     {v.data, 2 * v.member_stride, v.member_stride, v.precision},
                     2,
                     members,
                     first_members(members)};
}

Launch launch_on_items(const Lattice *lattice, KernelId kernel, const void *arguments, size_t items, int members,
                       double bytes)
{
    REQUIRE(items <= INT_MAX - PART_ALIGNMENT);
    Launch launch = launch_on_sites(lattice, kernel, arguments, first_members(members), 0, 0);
    launch.precision = SINGLE;
    launch.items = launch.last = (int)items;
    launch.bytes = bytes * (double)items * members;
    return launch;
}

void run_product(Lattice *lattice, const ProductArguments *a, const char *purpose)
{
    enum { WARP_SIZE = 32, THREADS_TO_FILL = 1 << 18 };
    bool tiles = lattice->backend.tensor_cores;
    size_t per_block = tiles ? (a->rows + ROWS_OF_WARP - 1) / ROWS_OF_WARP * WARP_SIZE : a->rows;
    int columns = tiles ? COLUMNS_OF_WARP : COLUMNS_OF_THREAD;
    ProductArguments shared = *a;
    shared.in_teams =
        tiles && a->columns <= columns && a->terms >= WARPS_OF_TEAM && per_block * a->blocks < THREADS_TO_FILL;
    per_block *= shared.in_teams ? WARPS_OF_TEAM : 1;
    bool is_thin = 2 * a->columns <= columns && a->right.precision == SINGLE;
    KernelId kernel = !tiles ? KERNEL_block_product : is_thin ? KERNEL_thin_tile_product : KERNEL_tile_product;
    Launch launch =
        launch_on_items(lattice, kernel, &shared, per_block * a->blocks, (a->columns + columns - 1) / columns, 0);
    double left = (double)a->blocks * a->terms * a->depth * a->rows;
    double right = (double)a->blocks * a->depth * (a->right.pitch == RHO_TERM ? 1 : a->terms);
    launch.bytes = 4 * left + 8 * a->columns * (right + (double)a->blocks * a->rows);
    launch.flops = 8 * left * a->columns;
    launch.variant = purpose;
    launch_run(lattice, &launch);
}

/* The terms are taken from the last to the first, as many at a time as the kernel has room for. */
void level_mix(const Level *level, Fermion out, int count, const Fermion *in, Weights weights)
{
    REQUIRE(count <= MOST_TERMS && out.members <= MAX_COLUMNS);
    for (int left = count; left > 0;) {
        MixArguments a = {.out = out.vectors};
        if (left < count) { /* the sum so far is the first term */
            a.in[a.count++] = out.vectors;
            for (int m = 0; m < out.members; m++)
                a.weight[m][0][0] = 1;
        }
        for (; left > 0 && a.count < MAX_MIXED; a.count++) {
            a.in[a.count] = in[--left].vectors;
            for (int m = 0; m < out.members; m++) {
                a.weight[m][a.count][0] = (float)creal(weights[m][left]);
                a.weight[m][a.count][1] = (float)cimag(weights[m][left]);
            }
        }
        Launch launch =
            launch_on_items(level->lattice, KERNEL_mix, &a, level->items, out.members, ITEM_BYTES * (a.count + 1.0));
        launch.variant = level->depth ? "coarse" : "fine";
        launch.flops = 96.0 * a.count * level->items * out.members;
        launch_run(level->lattice, &launch);
    }
}

void level_projections(const Level *level, Fermion w, int count, const Fermion *others, Weights products, double *norms)
{
    enum { AT_ONCE = MAX_PROJECTIONS + 1 };
    for (int first = 0; first == 0 || first < count; first += AT_ONCE) {
        GramArguments a = {{w.vectors}, 1 + (int)fmin(AT_ONCE, count - first)};
        for (int n = 1; n < a.count; n++)
            a.v[n] = others[first + n - 1].vectors;
        Launch launch = launch_on_items(level->lattice, KERNEL_projections, &a, level->items, w.members,
                                        (double)ITEM_BYTES * a.count);
        launch.variant = level->depth ? "coarse" : "fine";
        launch.flops = 96.0 * a.count * level->items * w.members;
        Sums sums;
        launch_for_sums(level->lattice, launch, 2 * a.count - 1, sums);
        for (int m = 0; m < w.members; m++) {
            norms[m] = sums[0][m];
            for (int n = 1, row = 1; n < a.count; n++, row += 2)
                products[m][first + n - 1] = sums[row][m] + I * sums[row + 1][m];
        }
    }
}
