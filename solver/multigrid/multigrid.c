/* The outer solver, and the upkeep of the hierarchy.
 *
 * When the links have changed, the matrices are made anew from the same basis. The basis ages in two ways. Its vectors
 * soon become rough, which is cheap to see before a solve, and cheap to mend with the smoother. They also drift from
 * the lowest modes, and solves take more work for each digit than they did at best. When that excess has added up to
 * the work of a refresh, a refresh is made. */
#include "solver/multigrid/multigrid.h"

#include "base/log.h"
#include "base/timer.h"
#include "solver/multigrid/plan.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum { SET_UP_ROUNDS = 4, OPERATORS_KEPT = 32, MOST_SLOW_CYCLES = 3 };

/* By this factor the roughness may grow. In the HMC that takes about 0.04 units of time. */
static const double most_ageing = 1.5;

typedef enum { CURRENT, NEEDS_MATRICES, NEEDS_FILTER, NEEDS_BASIS, NEEDS_REFRESH, NEEDS_SET_UP } State;

typedef struct {
    double key[4];
    double least_work; /* for a factor e in the squared residual */
} Record;

typedef struct {
    MultigridSettings settings;
    Plan plan;
    Level *fine;
    State state;
    bool has_failed; /* in the last solve */
    Dirac made_for;
    long changes, fields,
        vectors_at;   /* the counts of the links at the last update, set-up, and change of the vectors */
    double roughness; /* of the test vectors when they were last changed */
    double set_up_work, refresh_work, excess;
    Record records[OPERATORS_KEPT];
    int recorded;
} Multigrid;

static void detach(void *attached)
{
    Multigrid *mg = attached;
    if (mg->fine)
        levels_destroy(mg->fine);
    free(mg);
}

static Multigrid *multigrid_of(Gauge *gauge)
{
    if (!gauge->attached) {
        gauge->attached = checked_calloc(1, sizeof(Multigrid));
        gauge->detach = detach;
    }
    return gauge->attached;
}

void multigrid_configure(Gauge *gauge, const MultigridSettings *settings)
{
    multigrid_of(gauge)->settings = *settings;
}

const MultigridSettings *multigrid_settings(Gauge *gauge)
{
    return &multigrid_of(gauge)->settings;
}

Level *multigrid_levels(const Gauge *gauge)
{
    return gauge->attached ? ((const Multigrid *)gauge->attached)->fine : NULL;
}

double work_of_solves(const Gauge *gauge)
{
    return gauge->lattice->work - (gauge->attached ? ((const Multigrid *)gauge->attached)->set_up_work : 0);
}

MultigridBytes multigrid_bytes(const int local_extents[4], int ranks, const MultigridSettings *settings)
{
    enum { SPINOR = 96, WORK_VECTORS = MULTIGRID_BATCH * (2 * BATCH_RESTART + 8) };
    Plan plan = plan_levels(local_extents, ranks, settings, 0);
    double volume = (double)local_extents[0] * local_extents[1] * local_extents[2] * local_extents[3];
    double sites = volume, width = 12, bytes = 0;
    for (const LevelPlan *level = plan.level; level + 1 < plan.level + plan.count; level++) {
        bytes += sites * width * level->vectors * (2 * sizeof(int16_t[2]) + sizeof(float[2]) / 2.0);
        sites /= level->block[0] * level->block[1] * level->block[2] * level->block[3];
        width = 2 * level->vectors;
        bytes += sites * TERMS * width * width * sizeof(int16_t[2]);
    }
    if (plan.level[plan.count - 1].is_direct)
        bytes += pow(sites * width, 2) * ranks * (ranks + 2) * sizeof(float[2]);
    return (MultigridBytes){bytes, volume / 2 * SPINOR * WORK_VECTORS};
}

bool multigrid_has_room(Gauge *gauge)
{
    const Lattice *lattice = gauge->lattice;
    const Multigrid *mg = multigrid_of(gauge);
    MultigridBytes bytes = multigrid_bytes(lattice->grid.local, lattice->grid.size, &mg->settings);
    double lack = 1.2 * (bytes.passing + (mg->fine ? 0 : bytes.lasting)) - (double)lattice->backend.available();
    grid_max(&lattice->grid, &lack, 1);
    return lack <= 0;
}

void *multigrid_save(const Gauge *gauge)
{
    const Multigrid *mg = gauge->attached;
    if (!mg || !mg->fine || mg->state == NEEDS_SET_UP || mg->fields != gauge->fields)
        return NULL;
    Vectors tests = mg->fine->tests.vectors;
    void *saved = memory_take(gauge->lattice, tests.member_stride, FOR_HOST);
    gauge->lattice->backend.download(saved, tests.data, tests.member_stride);
    return saved;
}

void multigrid_restore(Gauge *gauge, void *saved)
{
    if (!multigrid_levels(gauge))
        return;
    Multigrid *mg = gauge->attached;
    Vectors tests = mg->fine->tests.vectors;
    mg->state = saved ? NEEDS_BASIS : NEEDS_SET_UP;
    if (saved)
        gauge->lattice->backend.upload(tests.data, saved, tests.member_stride);
    memory_release(gauge->lattice, saved);
}

static State state_for(const Multigrid *mg, const Dirac *d)
{
    if (!mg->fine || mg->fields != d->gauge->fields)
        return NEEDS_SET_UP;
    if (mg->state != CURRENT)
        return mg->state;
    if (mg->excess > mg->refresh_work && mg->vectors_at != d->gauge->changes)
        return NEEDS_REFRESH;
    bool same = mg->changes == d->gauge->changes && mg->made_for.kappa == d->kappa && mg->made_for.csw == d->csw;
    for (int mu = 0; mu < 4; mu++)
        same = same && mg->made_for.theta[mu] == d->theta[mu];
    return same ? CURRENT : NEEDS_MATRICES;
}

static void set_up(Multigrid *mg, const Dirac *d)
{
    Lattice *lattice = d->gauge->lattice;
    double before = lattice->work;
    if (!mg->fine) {
        mg->plan = plan_levels(lattice->grid.local, lattice->grid.size, &mg->settings, d->twist);
        if (mg->plan.has_changed)
            log_notice(
                "some of the multigrid levels, blocks or vectors that were asked for do not fit the local lattice");
        plan_log(&mg->plan, d->twist);
        mg->fine = levels_create(lattice, mg->plan.count, mg->plan.level);
    }
    levels_set_up(mg->fine, d, SET_UP_ROUNDS);

    mg->refresh_work = (lattice->work - before) / (SET_UP_ROUNDS + 1);
    mg->fields = d->gauge->fields;
    mg->recorded = 0;
}

static void refresh(Multigrid *mg, const Dirac *d)
{
    double before = d->gauge->lattice->work;
    levels_update(mg->fine, d);
    levels_improve(mg->fine, d, 1);
    mg->refresh_work = d->gauge->lattice->work - before;

    for (int k = 0; k < mg->recorded && k < OPERATORS_KEPT; k++)
        mg->records[k].least_work *= 1.1; /* or one lucky solve would call for refreshes for ever */
}

static void bring_up_to_date(Multigrid *mg, const Dirac *d)
{
    static const char *const timers[] = {[NEEDS_MATRICES] = "mg_update",
                                         [NEEDS_FILTER] = "mg_filter",
                                         [NEEDS_BASIS] = "mg_restore",
                                         [NEEDS_REFRESH] = "mg_refresh",
                                         [NEEDS_SET_UP] = "mg_setup"};
    State state = state_for(mg, d);
    if (state == CURRENT)
        return;
    if (state == NEEDS_MATRICES && levels_roughness(mg->fine, d) > most_ageing * mg->roughness)
        state = NEEDS_FILTER;
    timer_start(timers[state]);
    double before = d->gauge->lattice->work;
    if (state == NEEDS_SET_UP)
        set_up(mg, d);
    else if (state == NEEDS_FILTER)
        levels_filter(mg->fine, d);
    else if (state == NEEDS_REFRESH)
        refresh(mg, d);
    else
        (state == NEEDS_BASIS ? levels_rebuild : levels_update)(mg->fine, d);
    timer_stop();
    if (state != NEEDS_MATRICES) {
        mg->roughness = levels_roughness(mg->fine, d);
        mg->set_up_work += d->gauge->lattice->work - before;
    }
    if (state > NEEDS_FILTER) {
        mg->excess = 0;
        mg->vectors_at = d->gauge->changes;
    }
    mg->state = CURRENT;
    mg->made_for = *d;
    mg->changes = d->gauge->changes;
}

static Record record_for(const Dirac *d, int members)
{
    return (Record){{d->kappa, fabs(d->twist), fabs(d->rho) + fabs(d->nu[0]), members}, INFINITY};
}

static bool is_same_work(const Record *a, const Record *b)
{
    return a->key[0] == b->key[0] && a->key[1] == b->key[1] && a->key[2] == b->key[2] && a->key[3] == b->key[3];
}

/* Logs the plan again if the twist of a level has moved far from what was logged. */
static void log_changes(Multigrid *mg, const Dirac *d)
{
    bool has_moved = false;
    for (int depth = 0; depth < mg->plan.shown; depth++) {
        double logged = fmax(mg->plan.level[depth].least_twist, fabs(d->twist));
        double now = fmax(mg->fine[depth].plan.least_twist, fabs(d->twist));
        has_moved = has_moved || now > 3 * logged || logged > 3 * now;
    }
    for (int depth = 0; depth < mg->plan.count && has_moved; depth++)
        mg->plan.level[depth] = mg->fine[depth].plan;
    if (has_moved)
        plan_log(&mg->plan, d->twist);
}

static void note_work(Multigrid *mg, const Dirac *d, int members, double work, double gain)
{
    enum { LEAST_GAIN = 5 }; /* below it the count of iterations is too coarse a measure */
    if (gain < LEAST_GAIN * members)
        return;
    Record wanted = record_for(d, members), *record = NULL;
    for (int k = 0; k < mg->recorded && k < OPERATORS_KEPT; k++)
        if (is_same_work(&mg->records[k], &wanted))
            record = &mg->records[k];
    if (!record) {
        record = &mg->records[mg->recorded++ % OPERATORS_KEPT];
        *record = wanted;
    }
    record->least_work = fmin(record->least_work, work / gain);
    mg->excess += work - record->least_work * gain;
}

typedef struct {
    const Dirac *d;
    Fermion x, b;
    Outcome *each;
    int max_iterations;
    Members open, failed;
    int slow_cycles[MAX_BATCH]; /* in a row */
    double gain;                /* the logarithm of what the residuals have fallen by */
} Solve;

/* r = the true residual of a member. Returns whether the member is to go on. */
static bool goes_on(Solve *s, int m, Fermion r)
{
    Outcome *outcome = &s->each[m];
    Dirac d = dirac_of_member(*s->d, m);
    Fermion x = fermion_member(s->x, m);
    double before = outcome->residual;
    outcome->residual = dirac_schur_residual(&d, r, fermion_member(s->b, m), x);
    log_line(3, "# Multigrid: member %d, iteration %d: %e", m, outcome->iterations, outcome->residual);
    s->gain += isfinite(before) && outcome->residual > 0 ? log(before / outcome->residual) : 0;
    bool is_slow = !(outcome->residual < before / 2);
    s->slow_cycles[m] = is_slow ? s->slow_cycles[m] + 1 : 0;
    bool is_stuck = s->slow_cycles[m] >= MOST_SLOW_CYCLES || !isfinite(outcome->residual);
    outcome->converged = isfinite(outcome->residual) &&
                         (outcome->residual <= outcome->target || (is_slow && is_rounding_floor(*outcome, x, 0)));
    if (!outcome->converged && !is_stuck && outcome->iterations < s->max_iterations)
        return true;
    s->open &= ~(1U << m);
    s->failed |= (Members)!outcome->converged << m;
    return false;
}

/* One cycle of GCR, in single precision, for some of the open members. */
static void run_cycle(Multigrid *mg, Solve *s)
{
    const double most_in_single = 1e-4;
    int flavours = s->d->flavours, chosen[MAX_COLUMNS], count = 0;
    int room = MIN(MULTIGRID_BATCH / flavours, __builtin_popcount(s->open));
    Fermion batch = level_vectors(mg->fine, 2, room * flavours), r = fermion_like(fermion_member(s->x, 0));
    Fermion correction = fermion_flavours(batch, 0, 1), source = fermion_flavours(batch, 1, 1);
    double tolerances[MAX_COLUMNS];
    Dirac d = *s->d;
    d.flipped = 0;
    for (int m = 0; m < s->x.members && count < room; m++) {
        if (!has_member(s->open, m) || !goes_on(s, m, r))
            continue;
        COMBINE(fermion_member(columns_as_members(source, &d), count),
                {r, 1 / sqrt(s->each[m].residual), .gamma5 = true});
        tolerances[flavours * count] = tolerances[flavours * (count + 1) - 1] =
            fmax(most_in_single, 0.9 * sqrt(s->each[m].target / s->each[m].residual));
        d.flipped |= (Members)has_member(s->d->flipped, m) << count;
        d.nu[count] = s->d->nu[m];
        chosen[count++] = m;
    }
    fermion_destroy(&r);
    if (count > 0) {
        log_progress("multigrid: iteration %d, squared residual %.1e", s->each[chosen[0]].iterations,
                     s->each[chosen[0]].residual);
        /* A short restart can stagnate, and a small batch has the room for a long one. */
        int columns = flavours * count, restart = MIN(LONGEST_RESTART, mg->plan.restart * MULTIGRID_BATCH / columns);
        Progress progress = level_solve(mg->fine, &d, fermion_members(correction, 0, columns),
                                        fermion_members(source, 0, columns), tolerances, restart);

        for (int k = 0; k < count; k++) {
            Fermion x = fermion_member(s->x, chosen[k]);
            s->each[chosen[k]].iterations += progress.iterations;
            if (isfinite(progress.gain))
                COMBINE(x, TERM(1, x),
                        TERM(sqrt(s->each[chosen[k]].residual), fermion_member(columns_as_members(correction, &d), k)));
        }
    }
    fermion_destroy(&batch);
}

/* Returns the members that failed. */
static Members attempt(Multigrid *mg, Solve s, int iterations)
{
    bring_up_to_date(mg, s.d);
    timer_start("mg_level_0");
    s.max_iterations = (int)fmin(INT_MAX, (double)worst_outcome(s.each, s.open).iterations + iterations);
    int members = __builtin_popcount(s.open);
    for (int m = 0; m < s.x.members; m++)
        s.each[m].residual = has_member(s.open, m) ? INFINITY : s.each[m].residual;
    double before = s.x.lattice->work;
    while (s.open)
        run_cycle(mg, &s);
    note_work(mg, s.d, members, s.x.lattice->work - before, s.gain);
    log_changes(mg, s.d);
    timer_stop();
    return s.failed;
}

Members multigrid_solve(const Dirac *d, Fermion x, Fermion b, int max_iterations, Outcome *each)
{
    Multigrid *mg = multigrid_of(d->gauge);
    for (int m = 0; m < x.members; m++)
        if (has_member(x.active, m))
            each[m] = (Outcome){.target = each[m].target};
    bool is_new = state_for(mg, d) == NEEDS_SET_UP;
    Members failed = attempt(mg, (Solve){d, x, b, each, .open = x.active}, max_iterations);
    /* A set-up cures neither a NaN nor what the last one did not cure. */
    if (failed && !is_new && !mg->has_failed && isfinite(worst_outcome(each, failed).residual)) {
        log_line(0, "# Multigrid has stagnated, and is set up anew.");
        mg->state = NEEDS_SET_UP;
        failed = attempt(mg, (Solve){d, x, b, each, .open = failed}, max_iterations);
    }
    mg->has_failed = failed && isfinite(worst_outcome(each, failed).residual);
    return failed;
}
