#include "solver/lanczos.h"

#include "base/error.h"
#include "lattice/arrays.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    Krylov krylov;
    Tridiagonal t;
    bool exhausted; /* the Krylov space holds all there is */
} Lanczos;

static Lanczos lanczos_start(const Dirac *d, Fermion b, int kept)
{
    Lanczos l = {.krylov = krylov_create(d, DOUBLE, 1, NULL, KEEP_P, kept)};
    fermion_copy(l.krylov.r, b);
    return l;
}

static void lanczos_end(Lanczos *l)
{
    krylov_destroy(&l->krylov);
    tridiagonal_free(&l->t);
}

/* Results are looked at after each sixteenth or so of the iterations. Returns the squared residual of CG. */
static double lanczos_extend(Lanczos *l, int max_iterations, double smallest_residual)
{
    int end = (int)fmin(l->t.size + fmax(MAX_DIRECTIONS, l->t.size / 16.0), max_iterations);
    double rr = INFINITY;
    while (l->t.size < end && !l->exhausted && rr > smallest_residual) {
        KrylovSteps steps;
        int count = (int)fmin(MAX_DIRECTIONS, max_iterations - l->t.size);
        krylov_run(&l->krylov, 1, count, steps);
        for (int n = 0; n < count && !l->exhausted; n++) {
            tridiagonal_append(&l->t, steps[n][0]);
            l->exhausted = !(steps[n][0].beta > 0);
            rr = steps[n][0].rr;
        }
    }
    return rr;
}

/* Iterates until f(T) e_0, or its first element alone, has been steady twice in a row. Returns that vector for free().
 */
static long double *converge(Lanczos *l, double norm, MatrixFunction f, bool whole_vector, Goal goal, Outcome *outcome)
{
    *outcome = (Outcome){.residual = INFINITY, .target = goal_target(goal, norm)};
    long double *column = NULL;
    double floor = 1e-32 * norm * (whole_vector ? 1 : norm), earlier_change = INFINITY;
    while (!outcome->converged && l->t.size < goal.max_iterations) {
        int old_size = l->t.size;
        long double *old = column, change = 0;
        double rr = lanczos_extend(l, goal.max_iterations, 1e-40 * norm);
        column = checked_calloc(l->t.size, sizeof *column);
        bool exists = isfinite(rr) && f.first_column(f.context, &l->t, column);
        for (int k = 0; k < (whole_vector ? l->t.size : 1); k++)
            change += powl(column[k] - (k < old_size ? old[k] : 0), 2) * (whole_vector ? norm : norm * norm);
        free(old);
        outcome->residual = exists ? (double)change : isfinite(rr) ? INFINITY : NAN;
        if (!exists)
            break;
        double bound = fmax(outcome->target, floor);
        outcome->converged = (change <= bound && earlier_change <= 1e2 * bound) || l->exhausted || rr <= 1e-40 * norm;
        earlier_change = (double)change;
    }
    outcome->iterations = l->t.size;
    return column;
}

Outcome lanczos_quadratic_form(const Dirac *d, double *value, Fermion b, MatrixFunction f, Goal goal)
{
    double norm = fermion_norm(b);
    Outcome outcome;
    Lanczos l = lanczos_start(d, b, 1);
    long double *column = converge(&l, norm, f, false, goal, &outcome);
    *value = column ? (double)(norm * column[0]) : NAN;
    free(column);
    lanczos_end(&l);
    return outcome;
}

/* From weights of the normalised residuals, in units of |b|, to weights of the directions p_k = r_k + beta p_(k-1). */
static void weigh_directions(const Tridiagonal *t, long double *weight)
{
    long double length = 1;
    for (int k = 1; k < t->size; k++) {
        length *= sqrtl(t->steps[k - 1].beta);
        weight[k] /= length;
        weight[k - 1] -= t->steps[k - 1].beta * weight[k];
    }
}

Outcome lanczos_add_function(const Dirac *d, Fermion x, Fermion b, MatrixFunction f, Goal goal)
{
    Outcome outcome;
    Lanczos l = lanczos_start(d, b, 1);
    long double *weight = converge(&l, fermion_norm(b), f, true, goal, &outcome);
    if (outcome.converged)
        weigh_directions(&l.t, weight);
    lanczos_end(&l);

    l = lanczos_start(d, b, MAX_DIRECTIONS / 2); /* sums have a fixed order, so the same vectors come again */
    for (int done = 0; outcome.converged && done < outcome.iterations; done += l.krylov.length) {
        KrylovSteps steps;
        CollectArguments weights = {0};
        int count = (int)fmin(l.krylov.length, outcome.iterations - done);
        krylov_run(&l.krylov, 1, count, steps);
        for (int n = 0; n < count; n++)
            weights.to_x[0][n] = (double)weight[done + n];
        krylov_collect(&l.krylov, &weights, x, (Fermion){0});
    }
    outcome.iterations *= outcome.converged ? 2 : 1;
    free(weight);
    lanczos_end(&l);
    return outcome;
}

Outcome lanczos_spectrum(const Dirac *d, Spectrum *spectrum, double error, int max_iterations)
{
    const double tiny = 0x1p-200;
    RandomStream own_stream = random_stream(1, 1);
    Fermion start = fermion_create(d->gauge->lattice, DOUBLE, d->flavours, 1);
    fermion_draw(start, false, &own_stream);
    Lanczos l = lanczos_start(d, start, 1);
    fermion_destroy(&start);

    RitzValue end[2] = {{NAN, INFINITY}, {NAN, INFINITY}};
    Outcome outcome = {.residual = INFINITY, .target = pow(fmax(error, 1e-10), 2)}; /* the values are far better */
    while (outcome.residual > outcome.target && l.t.size < max_iterations && !l.exhausted) {
        if (lanczos_extend(&l, max_iterations, tiny) <= tiny) {
            COMBINE(l.krylov.r, TERM(1 / sqrt(tiny), l.krylov.r));
            COMBINE(l.krylov.ring, TERM(1 / sqrt(tiny), l.krylov.ring));
        }
        for (int highest = 0; highest < 2; highest++)
            if (pow(end[highest].error, 2) > outcome.target) /* later on, copies of a value blur its error */
                end[highest] = tridiagonal_extreme(&l.t, highest);
        outcome.residual = pow(end[0].error > end[1].error ? end[0].error : end[1].error, 2);
    }
    *spectrum = (Spectrum){end[0].value, end[1].value};
    outcome.converged = outcome.residual <= outcome.target;
    outcome.iterations = l.t.size;
    lanczos_end(&l);
    return outcome;
}
