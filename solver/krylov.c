#include "solver/krylov.h"

#include "base/error.h"
#include "dirac/terms.h"

#include <string.h>

enum { SUMS_PER_ITERATION = CG_ROWS * MAX_BATCH };

int krylov_ring_length(Fermion x, Precision precision)
{
    return (x.flavours == 2 && x.members > 2) || precision == DOUBLE ? MAX_DIRECTIONS / 2 : MAX_DIRECTIONS;
}

Krylov krylov_create(const Dirac *d, Precision precision, int members, const double *shifts, KeptVector kept,
                     int length)
{
    static const double zeros[MAX_DIRECTIONS * SUMS_PER_ITERATION];
    Lattice *lattice = d->gauge->lattice;
    Krylov k = {.d = *d, .kept = kept, .length = length};
    if (shifts)
        memcpy(k.shifts, shifts, members * sizeof *shifts);
    k.ring = fermion_create(lattice, precision, d->flavours * length, members);
    k.r = fermion_create(lattice, precision, d->flavours, members);
    k.other = fermion_like(k.r);
    k.even = fermion_like(k.r);
    k.sums = memory_with(lattice, zeros, sizeof zeros);
    return k;
}

void krylov_destroy(Krylov *k)
{
    replay_clear(k->r.lattice, &k->replay);
    memory_release(k->r.lattice, k->sums);
    fermion_destroy(&k->plain);
    fermion_destroy(&k->even);
    fermion_destroy(&k->other);
    fermion_destroy(&k->r);
    fermion_destroy(&k->ring);
}

Fermion krylov_kept(const Krylov *k, int iteration)
{
    return fermion_flavours(k->ring, iteration % k->length * k->d.flavours, k->d.flavours);
}

static Fermion vector_of(const Krylov *k, KeptVector which, int iteration)
{
    return which == k->kept ? krylov_kept(k, iteration) : k->other;
}

static double *sums_of(const Krylov *k, int iteration, int row)
{
    return k->sums + (ptrdiff_t)iteration * SUMS_PER_ITERATION + (ptrdiff_t)row * MAX_BATCH;
}

void krylov_change_precision(Krylov *k, Precision precision)
{
    REQUIRE(k->kept == KEEP_P && !k->preconditioned);
    Krylov changed = krylov_create(&k->d, precision, k->r.members, k->shifts, KEEP_P, k->length);
    changed.previous = k->previous;
    fermion_copy(changed.r, k->r);
    fermion_copy(krylov_kept(&changed, k->previous), krylov_kept(k, k->previous));
    k->r.lattice->backend.copy(changed.sums, k->sums, sizeof(double[MAX_DIRECTIONS][SUMS_PER_ITERATION]));
    krylov_destroy(k);
    *k = changed;
}

void krylov_precondition(Krylov *k)
{
    const double largest_shift = 0.5; /* beyond it A is flatter than (1 + T)^2 */
    if (k->d.csw == 0 || k->r.vectors.precision == DOUBLE)
        return;
    for (int m = 0; m < k->r.members; m++)
        k->preconditioned |= (Members)(k->shifts[m] < largest_shift) << m;
    if (k->preconditioned)
        k->plain = fermion_like(k->r);
}

/* Completes the arguments, and returns the launch for the active members of `r`. */
static Launch direction_launch(const Krylov *k, DirectionArguments *a, Fermion r)
{
    Precision precision = r.vectors.precision;
    double bytes = 3 * fermion_site_bytes(r), flops = 144;
    a->r = r.vectors;
    a->flavours = r.flavours;
    a->preconditioned = k->preconditioned & r.active;
    if (a->preconditioned) {
        a->preconditioner = clover_preconditioner(&k->d, precision);
        bytes += fermion_site_bytes(r) + (double)site_bytes(inverse_shape(precision)) / __builtin_popcount(r.active);
        flops += 552;
    }
    Launch launch = launch_on_sites(r.lattice, KERNEL_cg_direction, a, r.active, bytes, flops * r.flavours);
    launch.precision = precision;
    launch.variant = r.flavours == 2 ? "doublet" : "single";
    return launch;
}

double krylov_set_residual(Krylov *k, int member, double factor, Fermion r, bool restart)
{
    k->restarted |= (Members)restart << member;
    Sums sums;
    if (!has_member(k->preconditioned, member)) {
        fermion_combine(fermion_member(k->r, member), sums[1], 1, &TERM(factor, r));
        return sums[1][0];
    }
    COMBINE(fermion_member(k->even, member), TERM(factor, r));
    DirectionArguments a = {.p = k->r.vectors, .plain = k->even.vectors, .restarted = 1U << member};
    launch_for_sums(r.lattice, direction_launch(k, &a, fermion_only(k->even, 1U << member)), 2, sums);
    return sums[1][member];
}

static void iterate(Krylov *k, Members active, int n)
{
    Lattice *lattice = k->r.lattice;
    Fermion p = vector_of(k, KEEP_P, n), w = fermion_only(vector_of(k, KEEP_W, n), active);
    Fermion r = fermion_only(k->r, active), even = fermion_only(k->even, active);
    DirectionArguments a = {.p = p.vectors,
                            .old = vector_of(k, KEEP_P, k->previous).vectors,
                            .plain = k->plain.vectors,
                            .restarted = k->restarted,
                            .cg_sums = sums_of(k, k->previous, 0)};
    Launch launch = direction_launch(k, &a, r);
    launch.sums = sums_of(k, n, CG_RP);
    launch_run(lattice, &launch);

    Dirac adjoint = dirac_adjoint(k->d);
    dirac_extend(&adjoint, even, p);
    dirac_hop(&adjoint, &(Hop){HOP_DIAGONAL, ODD, .out = w, .in = even, .x = p, .r = k->plain,
                               .preconditioned = k->preconditioned, .sums = sums_of(k, n, CG_QP_SQUARED)});
    dirac_extend(&k->d, even, w);
    share_sums(lattice, sums_of(k, n, CG_RP), CG_RR - CG_RP);
    dirac_hop(&k->d, &(Hop){HOP_RESIDUAL, ODD, .out = r, .in = even, .x = w, .r = r, .p = p,
                            .preconditioned = k->preconditioned, .shifts = k->shifts, .cg_sums = sums_of(k, n, 0),
                            .sums = sums_of(k, n, CG_RR)});
    share_sums(lattice, sums_of(k, n, CG_RR), CG_ROWS - CG_RR);
    k->previous = n;
    k->restarted = 0;
}

typedef struct {
    Krylov *krylov;
    Members active;
    int iterations;
} Iterations;

static void launch_iterations(void *argument)
{
    const Iterations *run = argument;
    for (int n = 0; n < run->iterations; n++)
        iterate(run->krylov, run->active, n);
}

void krylov_run(Krylov *k, Members active, int iterations, KrylovSteps steps)
{
    REQUIRE(iterations >= 1 && iterations <= MAX_DIRECTIONS);
    Iterations run = {k, active, iterations};
    if (iterations == k->length && k->previous == iterations - 1 && !k->restarted)
        replay_run(k->r.lattice, &k->replay, (long[]){active, k->d.gauge->drops}, launch_iterations, &run);
    else
        launch_iterations(&run);
    double sums[MAX_DIRECTIONS][SUMS_PER_ITERATION];
    k->r.lattice->backend.download(sums, k->sums, iterations * sizeof sums[0]);
    for (int n = 0; n < iterations; n++)
        for (int m = 0; m < k->r.members; m++)
            steps[n][m] =
                (KrylovStep){cg_alpha(sums[n], m, k->shifts[m]), cg_beta(sums[n], m), sums[n][CG_RR * MAX_BATCH + m],
                             sums[n][CG_PP * MAX_BATCH + m], sums[n][CG_QP_SQUARED * MAX_BATCH + m]};
}

void krylov_collect(const Krylov *k, CollectArguments *a, Fermion x, Fermion w)
{
    Fermion first = krylov_kept(k, 0);
    a->x = x.vectors;
    a->w = w.vectors;
    a->first_direction = (first.members == 1 ? fermion_repeated(first, x.members) : first).vectors;
    a->direction_stride = first.flavours * first.vectors.flavour_stride;
    a->directions = k->previous + 1;
    a->flavours = x.flavours;
    REQUIRE(a->directions <= k->length);
    double readers = first.members == 1 ? __builtin_popcount(x.active) : 1;
    double bytes =
        2 * (fermion_site_bytes(x) + fermion_site_bytes(w)) + k->length * fermion_site_bytes(first) / readers;
    Launch launch =
        launch_on_sites(x.lattice, KERNEL_cg_collect, a, x.active, bytes, 96.0 * a->directions * x.flavours);
    launch_run(x.lattice, &launch);
}

void travel_add(Travel *travel, double alpha, double beta, double pp)
{
    travel->xx += alpha * (2 * travel->xp + alpha * pp);
    travel->xp = beta * (travel->xp + alpha * pp);
}

double rounding_of(Precision precision)
{
    const double measured[PRECISIONS] = {[DOUBLE] = 2e-16, [SINGLE] = 1e-7, [HALF] = 3e-5};
    return measured[precision];
}
