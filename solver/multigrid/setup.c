/* The test vectors: random at first, then filtered, then improved by inverse iteration with the levels as they stand.
 * Those of a coarse level start from those of the level before. */
#include "solver/multigrid/level.h"

#include "base/log.h"
#include "base/timer.h"
#include "lattice/arrays.h"

#include <math.h>
#include <string.h>

/* Batches of about equal size. Those of the fine level are smaller, to save memory. */
static Fermion batch_of_tests(const Level *level, int first)
{
    int count = level->plan.vectors, largest = level->depth ? MAX_COLUMNS : 12,
        batches = (count + largest - 1) / largest;
    int size = (count + batches - 1) / batches;
    return flavours_as_members(level->tests, first, (int)fmin(size, count - first));
}

static Fermion test_vector(const Level *level, int n)
{
    return flavours_as_members(level->tests, n, 1);
}

/* Or they would all turn into the lowest mode. */
static void orthonormalise(const Level *level)
{
    for (int n = 0; n < level->plan.vectors; n++) {
        Fermion terms[MAX_MIXED];
        Weights weights;
        double norm = 0;
        for (int first = 0; first < n; first += MAX_MIXED - 1) {
            int count = (int)fmin(MAX_MIXED - 1, n - first);
            for (int k = 0; k <= count; k++)
                terms[k] = test_vector(level, k < count ? first + k : n);
            level_projections(level, terms[count], count, terms, weights, &norm);
            for (int k = 0; k <= count; k++)
                weights[0][k] = k < count ? -weights[0][k] : 1;
            level_mix(level, terms[count], count + 1, terms, weights);
        }
        terms[0] = test_vector(level, n);
        level_projections(level, terms[0], 0, NULL, NULL, &norm);
        weights[0][0] = norm > 0 ? 1 / sqrt(norm) : 0;
        level_mix(level, terms[0], 1, terms, weights);
    }
}

enum { FILTER_PASSES = 4 };

static void filter_tests(const Level *level, const Dirac *d, int passes)
{
    Fermion batch;
    for (int first = 0; first < level->plan.vectors; first += batch.members) {
        batch = batch_of_tests(level, first);
        for (int pass = 0; pass < passes; pass++)
            level_filter(level, d, batch);
    }
    orthonormalise(level);
}

static void invert_tests(const Level *level, const Dirac *d)
{
    const double tolerances[MAX_COLUMNS] = {0};
    Fermion batch;
    for (int first = 0; first < level->plan.vectors; first += batch.members) {
        batch = batch_of_tests(level, first);
        level_solve(level, d, batch, batch, tolerances, 1);
    }
    orthonormalise(level);
}

static void draw_fine_vectors(Fermion vectors, RandomStream *stream)
{
    Fermion noise = fermion_create(vectors.lattice, DOUBLE, 1, 1);
    for (int m = 0; m < vectors.members; m++) {
        fermion_draw(noise, false, stream);
        fermion_copy(fermion_member(vectors, m), noise);
    }
    fermion_destroy(&noise);
}

/* A random vector of any level. */
static void draw_vector(const Level *fine, const Level *level, Fermion vector, RandomStream *stream)
{
    if (level == fine) {
        draw_fine_vectors(vector, stream);
        return;
    }
    Fermion finer = level_vectors(level - 1, 1, 1);
    draw_vector(fine, level - 1, finer, stream);
    level_restrict(level - 1, vector, finer);
    fermion_destroy(&finer);
}

/* The test vectors on all sites of the level. On the even sites of the fine one they are what M maps to 0. */
static Fermion whole_tests(const Level *level, const Dirac *d)
{
    Fermion room = plain_vectors(level->lattice, (size_t)level->parts * level->basis.height * level->plan.vectors, 1,
                                 true),
            batch;
    room.flavours = level->plan.vectors;
    room.vectors.flavour_stride = sizeof(float[2]) * level->parts * level->basis.height;
    for (int first = 0; first < level->plan.vectors; first += batch.members) {
        batch = batch_of_tests(level, first);
        Fermion whole = flavours_as_members(room, first, batch.members);
        if (level->depth > 0) {
            for (int m = 0; m < batch.members; m++)
                level->lattice->backend.copy(fermion_member(whole, m).vectors.data,
                                             fermion_member(batch, m).vectors.data, room.vectors.flavour_stride);
            continue;
        }
        Fermion even = fermion_like(batch);
        dirac_extend(d, even, batch);
        copy_pieces(level, KERNEL_spinors_to_pieces, whole, even, EVEN);
        copy_pieces(level, KERNEL_spinors_to_pieces, whole, batch, ODD);
        fermion_destroy(&even);
    }
    return flavours_as_members(room, 0, level->plan.vectors);
}

/* Makes all that is coarser than a level from its test vectors. */
static void build_from_tests(const Level *fine, Level *level, const Dirac *d, RandomStream *stream)
{
    Fermion whole = whole_tests(level, d);
    level_set_basis(level, whole);
    fermion_destroy(&whole);
    level_coarsen(level, d, true);
    Level *coarser = level->coarser;
    if (!coarser->coarser)
        return;

    if (!coarser->tests.lattice)
        coarser->tests = level_vectors(coarser, coarser->plan.vectors, 1);
    int inherited = (int)fmin(level->plan.vectors, coarser->plan.vectors);
    for (int first = 0; first < inherited; first += MAX_COLUMNS) {
        int count = (int)fmin(MAX_COLUMNS, inherited - first);
        level_restrict(level, flavours_as_members(coarser->tests, first, count),
                       flavours_as_members(level->tests, first, count));
    }
    for (int n = inherited; n < coarser->plan.vectors; n++)
        draw_vector(fine, coarser, test_vector(coarser, n), stream);
    filter_tests(coarser, d, FILTER_PASSES);
    build_from_tests(fine, coarser, d, stream);
}

/* The vectors serve all masses, and those of the lightest operator serve best. */
static Dirac without_masses(const Dirac *d)
{
    Dirac light = *d;
    light.flavours = 1;
    light.rho = light.mixing = 0;
    memset(light.nu, 0, sizeof light.nu);
    light.twist =
        fabs(d->twist) < 0.005 ? d->twist : 0; /* a small one does no harm, and its clover inverse is at hand */
    light.flipped = 0;
    return light;
}

static RandomStream own_stream(void)
{
    return random_stream(2, 1);
}

void levels_improve(Level *fine, const Dirac *d, int rounds)
{
    Dirac light = without_masses(d);
    RandomStream stream = own_stream();
    for (int round = 0; round < rounds; round++) {
        log_progress("multigrid: improving the vectors, round %d of %d", round + 1, rounds);
        invert_tests(fine, &light);
        build_from_tests(fine, fine, &light, &stream);
    }
}

void levels_rebuild(Level *fine, const Dirac *d)
{
    Dirac light = without_masses(d);
    RandomStream stream = own_stream();
    build_from_tests(fine, fine, &light, &stream);
}

void levels_filter(Level *fine, const Dirac *d)
{
    Dirac light = without_masses(d);
    filter_tests(fine, &light, 1);
    levels_rebuild(fine, d);
}

double levels_roughness(const Level *fine, const Dirac *d)
{
    Dirac light = without_masses(d);
    Fermion image = level_vectors(fine, 1, 1);
    level_apply(fine, &light, image, test_vector(fine, fine->plan.vectors / 2));
    double norm = fermion_norm(image);
    fermion_destroy(&image);
    return norm;
}

void levels_set_up(Level *fine, const Dirac *d, int rounds)
{
    Dirac light = without_masses(d);
    RandomStream stream = random_stream(3, 1);
    if (!fine->tests.lattice)
        fine->tests = level_vectors(fine, fine->plan.vectors, 1);
    for (int n = 0; n < fine->plan.vectors; n++)
        draw_fine_vectors(test_vector(fine, n), &stream);
    filter_tests(fine, &light, FILTER_PASSES);
    levels_rebuild(fine, d);
    levels_improve(fine, d, rounds);
}

void levels_update(Level *fine, const Dirac *d)
{
    for (Level *level = fine; level->coarser; level = level->coarser)
        level_coarsen(level, d, false);
}
