/* CG in mixed precision, for a batch. The iteration runs in the back end's fastest precision and the solution is kept
 * in double. The residual is replaced by the true one before rounding has made the two drift apart. If that does not
 * help, the iteration starts again in a higher precision. */
#include "solver/solver.h"

#include "base/log.h"
#include "base/timer.h"
#include "solver/krylov.h"

#include <math.h>
#include <stdlib.h>

/* The residual is replaced when its estimated error reaches this fraction of it. */
static double LARGEST_DRIFT = 0.1;

typedef struct {
    Outcome outcome;
    double shift;
    double scale;  /* the iteration works on residuals times this, which keeps them in the range of floats */
    double rr;     /* as iterated */
    double rate;   /* of rr, per iteration */
    Travel travel; /* since the residual was replaced */
    double best;   /* the least true residual in this precision, */
    int best_at;   /* and its iteration */
    int setbacks;
} Member;

typedef struct {
    const Dirac *d;
    bool first_order; /* whether the system is Qhat x = b */
    Fermion x, b;
    int max_iterations;
    Members open;
    Member member[MAX_BATCH];
    Krylov krylov;
    int replacements;
} Solve;

/* r = the residual of member m. Returns its squared norm. */
static double true_residual(const Solve *s, int m, Fermion r)
{
    Dirac d = dirac_of_member(*s->d, m);
    Fermion x = fermion_member(s->x, m), b = fermion_member(s->b, m);
    if (s->first_order)
        return dirac_schur_residual(&d, r, b, x, x, 0);
    Dirac adjoint = dirac_adjoint(d);
    dirac_schur(&adjoint, r, x);
    return dirac_schur_residual(&d, r, b, r, x, s->member[m].shift);
}

/* Gives the iteration the true residual of a member, and closes the member if that decides its outcome. */
static void replace_residual(Solve *s, int m, bool x_is_zero)
{
    Member *member = &s->member[m];
    Outcome *outcome = &member->outcome;
    Fermion own = x_is_zero ? (Fermion){0} : fermion_like(fermion_member(s->x, m));
    Fermion r = x_is_zero ? fermion_member(s->b, m) : own;
    if (!x_is_zero)
        outcome->residual = true_residual(s, m, r);
    log_line(3, "# CG: member %d, iteration %d: true squared residual %e, iterated %e, drift %e", m,
             outcome->iterations, outcome->residual, member->rr,
             member->travel.xx * pow(rounding_of(s->krylov.r.vectors.precision), 2));
    s->replacements += !x_is_zero;
    bool is_setback = s->krylov.previous >= 0 && outcome->residual > 4 * member->rr;
    outcome->converged = isfinite(outcome->residual) &&
                         (outcome->residual <= outcome->target ||
                          (is_setback && is_rounding_floor(*outcome, fermion_member(s->x, m), member->shift)));
    if (outcome->converged || !isfinite(outcome->residual) || outcome->iterations >= s->max_iterations) {
        s->open &= ~(1U << m);
    } else {
        if (s->krylov.previous < 0)
            member->scale = 1 / sqrt(outcome->residual);
        if (s->krylov.previous < 0 || outcome->residual < member->best) {
            member->best = outcome->residual;
            member->best_at = outcome->iterations;
            member->setbacks = 0;
        } else {
            member->setbacks += is_setback;
        }
        member->rr = outcome->residual;
        member->travel = (Travel){0};
        COMBINE(fermion_member(s->krylov.r, m), TERM(member->scale, r));
    }
    fermion_destroy(&own);
}

static bool has_stalled(const Member *member)
{
    enum { MOST_SETBACKS = 3, PATIENCE = 5000 };
    return member->setbacks >= MOST_SETBACKS || member->outcome.iterations > 2 * member->best_at + PATIENCE;
}

static double drift_squared(const Solve *s, const Member *member)
{
    double rounding = rounding_of(s->krylov.r.vectors.precision) * (1 + member->shift);
    return rounding * rounding * member->travel.xx;
}

/* As many as the ring holds, unless some member is expected to end before. */
static int iterations_to_run(const Solve *s)
{
    double count = s->krylov.length;
    for (int m = 0; m < s->x.members; m++) {
        const Member *member = &s->member[m];
        if (!has_member(s->open, m))
            continue;
        count = fmin(count, s->max_iterations - member->outcome.iterations);
        if (member->rate > 0 && member->rate < 1)
            count = fmin(count, ceil(log(member->outcome.target / member->rr) / log(member->rate)));
    }
    return count > 1 ? (int)count : 1;
}

/* Returns false if the iteration broke down. The solutions are then as they were. */
static bool advance(Solve *s)
{
    int count = iterations_to_run(s);
    KrylovSteps steps;
    krylov_run(&s->krylov, s->open, count, steps);
    CollectArguments weights = {0};
    bool is_finite = true;
    for (int m = 0; m < s->x.members; m++) {
        Member *member = &s->member[m];
        if (!has_member(s->open, m))
            continue;
        double before = member->rr, unscale = 1 / (member->scale * member->scale);
        for (int n = 0; n < count; n++) {
            KrylovStep step = steps[n][m];
            weights.to_x[m][n] = step.alpha / member->scale;
            travel_add(&member->travel, step.alpha, s->first_order ? 0 : step.beta,
                       unscale * (s->first_order ? step.ww : step.pp));
            member->rr = unscale * step.rr;
            is_finite = is_finite && isfinite(step.alpha + step.rr);
            log_line(3, "# CG: member %d, iteration %d: %e", m, member->outcome.iterations + n + 1, member->rr);
        }
        member->outcome.iterations += count;
        member->rate = pow(member->rr / before, 1.0 / count);
    }
    if (is_finite)
        krylov_collect(&s->krylov, &weights, fermion_only(s->x, s->open), (Fermion){0});
    return is_finite;
}

static bool wants_true_residual(const Solve *s, const Member *member)
{
    double drift = drift_squared(s, member);
    return member->rr + drift <= 0.98 * member->outcome.target || drift > LARGEST_DRIFT * LARGEST_DRIFT * member->rr ||
           member->outcome.iterations >= s->max_iterations || has_stalled(member);
}

/* The rate at which CG converges at least, if the spectrum lies between the shift and a little more than 5. */
static double rate_for_shift(double shift)
{
    double root = sqrt(shift / (5 + shift));
    return pow((1 - root) / (1 + root), 2);
}

static void iterate_in(Solve *s, Precision precision, bool x_is_zero)
{
    double shifts[MAX_BATCH];
    for (int m = 0; m < s->x.members; m++)
        shifts[m] = s->member[m].shift;

    s->krylov = krylov_create(s->d, precision, s->x.members, shifts, s->first_order ? KEEP_W : KEEP_P,
                              krylov_ring_length(s->x, precision));
    for (int m = 0; m < s->x.members; m++) {
        s->member[m].rate = rate_for_shift(shifts[m]);
        if (has_member(s->open, m))
            replace_residual(s, m, x_is_zero);
    }
    for (bool stalled = false; s->open && !stalled;) {
        stalled = !advance(s);
        for (int m = 0; m < s->x.members; m++) {
            if (has_member(s->open, m) && wants_true_residual(s, &s->member[m]))
                replace_residual(s, m, false);
            stalled = stalled || (has_member(s->open, m) && has_stalled(&s->member[m]));
        }
    }
    krylov_destroy(&s->krylov);
}

static Outcome worst_outcome(const Solve *s)
{
    Outcome worst = s->member[__builtin_ctz(s->x.active)].outcome;
    int iterations = 0;
    for (int m = 0; m < s->x.members; m++) {
        Outcome outcome = s->member[m].outcome;
        if (!has_member(s->x.active, m))
            continue;
        iterations = outcome.iterations > iterations ? outcome.iterations : iterations;
        if (worst.converged && (!outcome.converged || outcome.residual > worst.residual))
            worst = outcome;
    }
    worst.iterations = iterations;
    return worst;
}

static Outcome solve(Solve *s, const double *shifts, bool from_guess, Goal goal)
{
    if (getenv("X_DRIFT"))
        LARGEST_DRIFT = atof(getenv("X_DRIFT"));
    double started = wall_time(), norms[MAX_BATCH] = {0};
    s->open = s->x.active;
    s->max_iterations = goal.max_iterations;
    fermion_norms(fermion_only(s->b, s->open), norms);
    for (int m = 0; m < s->x.members; m++)
        s->member[m] =
            (Member){.outcome = {.residual = norms[m],
                                 .target = goal_target(goal, (goal.source_norms ? goal.source_norms : norms)[m])},
                     .shift = shifts ? shifts[m] : 0};
    if (!from_guess)
        fermion_zero(s->x);
    Precision fastest = s->x.lattice->backend.fastest;
    for (int precision = fastest; precision >= DOUBLE && s->open; precision--) {
        if (precision != (int)fastest)
            log_line(1, "# CG: stalled; going on with %d bits", 8 * real_bytes(precision));
        iterate_in(s, precision, !from_guess && precision == (int)fastest);
    }
    Outcome outcome = worst_outcome(s);
    log_line(1, "# CG: iter: %d eps_sq: %1.4e t/s: %1.4e", outcome.iterations, outcome.residual, wall_time() - started);
    if (getenv("X_COUNT")) {
        int t = 0;
        for (int m = 0; m < s->x.members; m++)
            t += s->member[m].outcome.iterations;
        log_line(0, "XCG %d %d %d", s->x.flavours, t, s->replacements);
    }
    return outcome;
}

Outcome solve_normal(const Dirac *d, Fermion x, Fermion b, const double *shifts, bool from_guess, Goal goal)
{
    return solve(&(Solve){.d = d, .x = x, .b = b}, shifts, from_guess, goal);
}

Outcome solve_schur(const Dirac *d, Fermion x, Fermion b, Goal goal, Outcome *each)
{
    Solve s = {.d = d, .first_order = true, .x = x, .b = b};
    Outcome outcome = solve(&s, NULL, false, goal);
    for (int m = 0; m < x.members && each; m++)
        each[m] = s.member[m].outcome;
    return outcome;
}
