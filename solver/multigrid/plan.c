#include "solver/multigrid/plan.h"

#include "base/log.h"

#include <math.h>
#include <stdio.h>

/* The first of the preferred sizes that divides the extent. A fine extent is left with two aggregates if it can be. */
static int choose_block(int extent, bool is_fine)
{
    static const int fine[] = {4, 3, 5, 2, 7}, coarse[] = {2, 3, 1};
    for (int k = 0; k < (is_fine ? COUNT_OF(fine) : COUNT_OF(coarse)); k++) {
        int size = is_fine ? fine[k] : coarse[k];
        if (extent % size == 0 && (!is_fine || size < extent || extent <= 3))
            return size;
    }
    return extent <= 13 ? extent : 1;
}

/* Chooses the aggregates of a level, and returns how many sites each has. */
static int choose_blocks(Plan *plan, int depth, int *extents, const MultigridSettings *settings)
{
    enum { LARGEST_BLOCK = 16 };
    int volume = 1;
    for (int mu = 0; mu < 4; mu++) {
        int size = settings->block[mu][depth];
        if (size == 0 || size > LARGEST_BLOCK || extents[mu] % size != 0) {
            plan->has_changed |= size != 0;
            size = choose_block(extents[mu], depth == 0);
        }
        extents[mu] /= plan->level[depth].block[mu] = size;
        volume *= size;
    }
    return volume;
}

static double given_or(double given, double otherwise)
{
    return given > 0 ? given : otherwise;
}

/* A factor of 1 asks for no more twist. It must not force that of the first operator on lighter ones. */
static double choose_twist(double factor, double twist, double usual)
{
    double asked = given_or(factor * fabs(twist), usual);
    return factor > 1 ? asked : fmin(asked, usual);
}

static void choose_effort(Plan *plan, const MultigridSettings *s, double twist)
{
    for (int depth = 0; depth < plan->count; depth++) {
        LevelPlan *level = &plan->level[depth];
        bool is_last = depth + 1 == plan->count;
        level->tolerance = given_or(s->coarse_tolerance[depth], 0.2);
        level->iterations = (int)given_or(s->coarse_iterations[depth], is_last ? MOST_LAST_ITERATIONS : 5);
        level->smoothing =
            is_last ? MAX_DEGREE : (int)given_or(s->pre_smoothing[depth] + s->post_smoothing[depth], MAX_DEGREE);
        level->least_twist = choose_twist(s->mu_factor[depth], twist, is_last ? 1e-3 : 0);
    }
    plan->restart = (int)fmin(given_or(s->krylov_size, INFINITY), 6); /* for a full batch, whose memory it decides */
}

Plan plan_levels(const int local_extents[4], int ranks, const MultigridSettings *settings, double twist)
{
    enum { SMALL_ENOUGH = 600 }; /* sites on the last level */
    Plan plan = {.count = 1};
    int extents[4] = {local_extents[0], local_extents[1], local_extents[2], local_extents[3]};
    int wanted = settings->level_count == 1 ? 2 : settings->level_count, per_site = 6;
    while (plan.count < (wanted ? wanted : MOST_LEVELS)) {
        int depth = plan.count - 1, volume = choose_blocks(&plan, depth, extents, settings);
        if (volume == 1 && depth > 0)
            break;
        int vectors = (int)given_or(settings->vectors[depth], depth == 0 ? 24 : 32);
        per_site = plan.level[depth].vectors = (int)fmin(vectors, fmin(MOST_VECTORS, volume * per_site / 2.0));
        plan.has_changed |= settings->vectors[depth] > per_site;
        plan.count++;
        if (!wanted && (double)extents[0] * extents[1] * extents[2] * extents[3] * ranks <= SMALL_ENOUGH)
            break;
    }
    plan.has_changed |= settings->level_count != 0 && settings->level_count != plan.count;
    choose_effort(&plan, settings, twist);
    return plan;
}

void plan_log(const Plan *plan, double twist)
{
    static const char *const keys[] = {
        "MGBlockSizesT",           "MGBlockSizesX",    "MGBlockSizesY",           "MGBlockSizesZ",
        "MGNumberOfVectors",       "MGCoarseMuFactor", "MGCoarseSolverTolerance", "MGCoarseMaxSolverIterations",
        "MGSmootherPostIterations"};
    enum { OF_AGGREGATES = 5 };
    if (plan->has_changed)
        log_notice("some of the multigrid levels, blocks or vectors that were asked for do not fit the local lattice");
    log_line(1, "# Multigrid works with:\nBeginExternalInverter QUDA\n  MGNumberOfLevels = %d\n  gcrNkrylov = %d",
             plan->count, plan->restart);
    for (int key = 0; key < COUNT_OF(keys); key++) {
        char list[MOST_LEVELS * 24];
        int length = 0;
        for (const LevelPlan *l = plan->level; l < plan->level + plan->count - (key < OF_AGGREGATES); l++) {
            const double values[] = {
                l->block[0],  l->block[1],   l->block[2],
                l->block[3],  l->vectors,    twist == 0 ? 1 : fmax(1, l->least_twist / fabs(twist)),
                l->tolerance, l->iterations, l->smoothing};
            length += snprintf(list + length, sizeof list - length, "%s%g", length ? ", " : "", values[key]);
        }
        log_line(1, "  %s = %.*s", keys[key], length, list);
    }
    log_line(1, "EndExternalInverter");
}
