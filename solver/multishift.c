/* Multi-shift CG in single and then the fastest precision, as far as that carries each shift, and then CG on all shifts
 * as a batch.
 *
 * The iteration is that of the smallest shift. Another has the residuals zeta r and the directions P = zeta p + W,
 * where W follows from earlier directions. So its solution and W need only be brought up to date once for a whole run.
 */
#include "solver/solver.h"

#include "base/log.h"
#include "solver/tridiagonal.h"

#include <math.h>

typedef struct {
    double shift, excess; /* the second is over the smallest shift */
    double zeta, ratio;   /* ratio: of zeta to the one before */
    double pp, rr;
    Travel travel;
} Shifted;

/* Follows a run. `before` is the step that preceded it. */
static void follow(Shifted *s, KrylovStep before, KrylovSteps steps, int count, double *to_x, float *to_w)
{
    double w[MAX_DIRECTIONS + 1] = {0};
    w[count] = 1;
    for (int n = 0; n < count; n++) {
        KrylovStep step = steps[n][0];
        s->ratio = 1 / (1 + step.alpha * (s->excess + cg_quotient(before.beta, before.alpha) * (1 - s->ratio)));
        double alpha = step.alpha * s->ratio, beta = step.beta * s->ratio * s->ratio;
        w[n] += s->zeta;
        for (int k = 0; k <= count; k++) {
            to_x[k] += alpha * w[k];
            w[k] *= beta;
        }
        s->zeta *= s->ratio;
        w[n] -= s->zeta * step.beta;
        travel_add(&s->travel, alpha, beta, s->pp);
        s->rr = s->zeta * s->zeta * step.rr;
        s->pp = s->rr + beta * beta * s->pp;
        before = step;
    }
    for (int k = 0; k <= count; k++)
        to_w[k] = (float)w[k];
}

/* Whether to go on. The iterated residual is of use for a while after the true one has stopped falling, since what is
 * left then is noise with little weight in the slow modes. */
static bool gains(const Shifted *s, double target)
{
    double drift = 0.1 * rounding_of(SINGLE) * (1 + s->shift);
    return s->rr > 0.9 * target && s->rr > drift * drift * s->travel.xx;
}

/* Rounding spoils a solution in proportion to the way that is still to go. That is a geometric series, whose ratio the
 * lengths of p and r give away. */
static bool half_will_do(const Shifted *s, KrylovStep step)
{
    double still_to_go = 2 * s->pp * pow(step.alpha * s->pp / s->rr, 2);
    return pow(rounding_of(HALF), 2) * still_to_go < pow(3 * rounding_of(SINGLE), 2) * s->travel.xx;
}

/* The iteration runs on b / |b|. */
static int solve_roughly(const Dirac *d, Fermion x, Fermion b, const double *shifts, Goal goal, Spectrum *seen)
{
    double norm = fermion_norm(b), length = sqrt(norm);
    int slowest = 0;
    Shifted shifted[MAX_BATCH];
    for (int m = 0; m < x.members; m++)
        slowest = shifts[m] < shifts[slowest] ? m : slowest;
    double smallest = shifts[slowest];
    for (int m = 0; m < x.members; m++)
        shifted[m] = (Shifted){shifts[m], shifts[m] - smallest, .zeta = 1, .ratio = 1, .pp = 1};
    Krylov krylov = krylov_create(d, SINGLE, 1, &smallest, KEEP_P, MAX_DIRECTIONS);
    Fermion w = fermion_create(x.lattice, SINGLE, x.flavours, x.members);
    krylov_set_residual(&krylov, 0, 1 / length, b, true);

    Tridiagonal t = {0};
    KrylovStep before = {0};
    for (Members open = norm > 0 ? x.active : 0; open && t.size < goal.max_iterations;) {
        KrylovSteps steps;
        int count = (int)fmin(MAX_DIRECTIONS, goal.max_iterations - t.size);
        krylov_run(&krylov, 1, count, steps);
        if (!isfinite(steps[count - 1][0].rr))
            break;
        CollectArguments weights = {.fresh = t.size == 0};
        Fermion updated = fermion_only(x, open);
        for (int m = 0; m < x.members; m++) {
            if (!has_member(open, m))
                continue;
            follow(&shifted[m], before, steps, count, weights.to_x[m], weights.to_w[m]);
            for (int k = 0; k <= count; k++)
                weights.to_x[m][k] *= length;
            if (!gains(&shifted[m], goal_target(goal, norm) / norm))
                open &= ~(1U << m);
        }
        krylov_collect(&krylov, &weights, updated, w);
        for (int n = 0; n < count && steps[n][0].alpha > 0; n++)
            tridiagonal_append(&t, before = steps[n][0]);
        if (open && krylov.r.vectors.precision != x.lattice->backend.fastest && half_will_do(&shifted[slowest], before))
            krylov_change_precision(&krylov, HALF);
    }

    int iterations = t.size;
    if (iterations == 0)
        fermion_zero(x);
    if (seen)
        *seen = iterations == 0 ? (Spectrum){NAN, NAN}
                                : (Spectrum){tridiagonal_extreme(&t, false).value - smallest,
                                             tridiagonal_extreme(&t, true).value - smallest};
    tridiagonal_free(&t);
    fermion_destroy(&w);
    krylov_destroy(&krylov);
    return iterations;
}

Outcome solve_shifted(const Dirac *d, Fermion x, Fermion b, const double *shifts, Goal goal, Spectrum *seen)
{
    Outcome rough = {.iterations = solve_roughly(d, x, b, shifts, goal, seen)};
    log_line(2, "# Multi-shift CG: %d shifts, %d iterations before refinement", x.members, rough.iterations);
    if (rough.iterations >= goal.max_iterations)
        goal.max_iterations = 0;
    return outcome_after(rough, solve_normal(d, x, fermion_repeated(b, x.members), shifts, true, goal));
}
