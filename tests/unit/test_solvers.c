/* Each solver is judged by the residual that the test works out, with 32-bit and with 16-bit inner iterations. */
#include "solver/solver.h"
#include "tests/support/lattice_fixture.h"
#include "tests/support/operators.h"

#include <math.h>

enum { NORMAL, SCHUR, SHIFTED, WHOLE, WHOLE_NORMAL, SOLVERS };
enum { MEMBERS = 3 };
static const double shifts[MEMBERS] = {0.3, 1e-3, 25};
static const Goal usual = {.precision = 1e-22, .relative = true, .max_iterations = 2000};

typedef struct {
    int solver;
    Dirac d;
    Fermion x, b;
    Outcome each[MEMBERS];
} System;

static bool is_first_order(const System *s)
{
    return s->solver == SCHUR || s->solver == WHOLE;
}

/* The solution starts as noise, which a solve must not depend on. */
static System system_of(int solver, int kind, Gauge *gauge)
{
    System s = {.solver = solver, .d = operator_of_kind(kind, gauge)};
    int members = solver == WHOLE_NORMAL ? 1 : MEMBERS;
    Fermion (*noise)(Lattice *, int, int, int) = solver >= WHOLE ? random_whole_fermion : random_fermion;
    s.x = noise(gauge->lattice, s.d.flavours, members, 21);
    s.b = noise(gauge->lattice, s.d.flavours, solver == SHIFTED ? 1 : members, 22);
    s.d.flipped = solver == SHIFTED || solver == WHOLE_NORMAL ? 0 : 2;
    s.d.rho = solver < WHOLE && kind == TWISTED_CLOVER ? 0.05 : 0;
    if (s.d.flavours == 1 && (solver == NORMAL || solver == SHIFTED)) /* which have shifts */
        s.d.twist = s.d.rho = 0;
    return s;
}

static Outcome solve(System *s, Goal goal)
{
    switch (s->solver) {
    case NORMAL:
        return solve_normal(&s->d, s->x, s->b, shifts, false, goal);
    case SCHUR:
        return solve_schur(&s->d, s->x, s->b, goal, s->each);
    case SHIFTED:
        return solve_shifted(&s->d, s->x, s->b, shifts, goal, NULL);
    case WHOLE:
        return solve_whole(&s->d, s->x, s->b, goal, s->each);
    default:
        return solve_by_factors(&s->d, s->x, s->b, false, goal, NULL);
    }
}

static Fermion source_of(const System *s, int m)
{
    return fermion_member(s->b, s->solver == SHIFTED ? 0 : m);
}

/* Squared, and not relative. */
static double residual_of(const System *s, int m)
{
    REQUIRE(m < MEMBERS);
    Dirac d = dirac_of_member(s->d, m), adjoint = dirac_adjoint(d);
    Fermion x = fermion_member(s->x, m), y = fermion_like(x), r = fermion_like(x);
    if (!is_first_order(s))
        dirac_apply(&adjoint, y, x);
    dirac_apply(&d, r, is_first_order(s) ? x : y);
    double shift = s->solver == NORMAL || s->solver == SHIFTED ? shifts[m] : 0;
    COMBINE(r, TERM(1, source_of(s, m)), {r, -1, .gamma5 = s->solver == WHOLE}, TERM(-shift, x));
    return fermion_norm(r);
}

static void assert_solved(const System *s, Goal goal)
{
    for (int m = 0; m < s->x.members; m++)
        if (has_member(s->x.active, m))
            assert_at_most(residual_of(s, m), goal.precision * (goal.relative ? fermion_norm(source_of(s, m)) : 1));
}

static void assert_solves(System *s, Goal goal)
{
    assert_true(solve(s, goal).converged);
    assert_solved(s, goal);
}

static void for_each_solver(Lattice *lattice, int kind, void (*check)(System s))
{
    Gauge *gauge = hot_links(lattice, 20);
    for (int solver = 0; solver < SOLVERS; solver++) {
        for (Precision precision = SINGLE; precision <= HALF; precision++) {
            lattice->backend.fastest = precision;
            check(system_of(solver, kind, gauge));
        }
    }
}

static void check_relative_goal(System s)
{
    assert_solves(&s, usual);
}

static void true_residuals_meet_the_goal(void **state)
{
    for (int kind = 0; kind < OPERATOR_KINDS; kind++)
        for_each_solver(*state, kind, check_relative_goal);
}

static void check_absolute_goal(System s)
{
    assert_solves(&s, (Goal){.precision = 1e-9, .max_iterations = usual.max_iterations});
}

static void check_scales(System s)
{
    for (int sign = -1; sign <= 1; sign += 2) {
        for (int m = 0; m < s.b.members; m++) {
            Fermion b = fermion_member(s.b, m);
            COMBINE(b, TERM(pow(1e20, sign * (1 - m)) / sqrt(fermion_norm(b)), b));
        }
        assert_solves(&s, usual);
    }
}

static void check_zero_source(System s)
{
    fermion_zero(fermion_member(s.b, 0));
    assert_solves(&s, usual);
    assert_close(fermion_norm(fermion_member(s.x, 0)), 0, 0);
}

static void check_inactive_member(System s)
{
    if (s.x.members == 1)
        return;
    Fermion idle = fermion_member(s.x, 0), before = fermion_like(idle);
    fermion_copy(before, idle);
    s.x = fermion_only(s.x, 6);
    assert_solves(&s, usual);
    assert_at_most(fermion_deviation(idle, before), 0);
}

static void check_unreachable_goal(System s)
{
    Outcome outcome = solve(&s, (Goal){.precision = 1e-50, .relative = true, .max_iterations = usual.max_iterations});
    assert_true(outcome.converged && outcome.residual > outcome.target);
    assert_at_most(outcome.iterations, 500);
    assert_solved(&s, (Goal){.precision = 1e-28, .relative = true});
}

static void check_iteration_limit(System s)
{
    Outcome outcome = solve(&s, (Goal){.precision = 1e-22, .relative = true, .max_iterations = 5});
    assert_false(outcome.converged);
    assert_int_equal(outcome.iterations, s.solver == WHOLE_NORMAL ? 10 : 5);
    double nearest = INFINITY;
    for (int m = 0; m < s.x.members; m++)
        nearest = fmin(nearest, fabs(outcome.residual / residual_of(&s, m) - 1));
    assert_at_most(nearest, 1e-9);
}

static void check_nan_source(System s)
{
    Fermion spoilt = fermion_member(s.b, 0);
    COMBINE(spoilt, TERM(NAN, spoilt));
    Outcome outcome = solve(&s, usual);
    assert_false(outcome.converged || isfinite(outcome.residual));
    if (is_first_order(&s)) {
        assert_true(!s.each[0].converged && s.each[1].converged && s.each[2].converged);
        s.x = fermion_only(s.x, 6);
        assert_solved(&s, usual);
    }
}

static void check_nan_operator(System s)
{
    s.d.theta[2] = NAN;
    Outcome outcome = solve(&s, usual);
    assert_false(outcome.converged);
    assert_at_most(outcome.iterations, 100);
}

#define SOLVER_TEST(name, check)                                                                                       \
    static void name(void **state)                                                                                     \
    {                                                                                                                  \
        for_each_solver(*state, TWISTED_CLOVER, check);                                                                \
    }

SOLVER_TEST(absolute_goals_are_met, check_absolute_goal)
SOLVER_TEST(sources_may_be_huge_or_tiny, check_scales)
SOLVER_TEST(a_zero_source_gives_zero, check_zero_source)
SOLVER_TEST(inactive_members_are_left_alone, check_inactive_member)
SOLVER_TEST(an_unreachable_goal_ends_at_the_rounding_floor, check_unreachable_goal)
SOLVER_TEST(the_iteration_limit_is_a_failure_with_the_true_residual, check_iteration_limit)
SOLVER_TEST(a_nan_in_a_source_fails_its_member, check_nan_source)
SOLVER_TEST(a_nan_in_the_operator_fails_at_once, check_nan_operator)

/* Near the critical kappa of a smooth field, where 16 bits alone would not do. */
static void an_ill_conditioned_system(void **state)
{
    Lattice *lattice = *state;
    lattice->backend.fastest = HALF;
    for (int solver = SCHUR; solver <= SHIFTED; solver++) {
        System s = system_of(solver, TWISTED, warm_links(lattice, 23, 0.1));
        s.d = (Dirac){.gauge = s.d.gauge, .flavours = 1, .kappa = 0.1315, .twist = solver == SHIFTED ? 0 : 1e-4};
        assert_solves(&s, usual);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(true_residuals_meet_the_goal),
                                       cmocka_unit_test(absolute_goals_are_met),
                                       cmocka_unit_test(sources_may_be_huge_or_tiny),
                                       cmocka_unit_test(a_zero_source_gives_zero),
                                       cmocka_unit_test(inactive_members_are_left_alone),
                                       cmocka_unit_test(an_unreachable_goal_ends_at_the_rounding_floor),
                                       cmocka_unit_test(the_iteration_limit_is_a_failure_with_the_true_residual),
                                       cmocka_unit_test(a_nan_in_a_source_fails_its_member),
                                       cmocka_unit_test(a_nan_in_the_operator_fails_at_once),
                                       cmocka_unit_test(an_ill_conditioned_system)};
    return run_lattice_tests(tests, COUNT_OF(tests), (int[]){4, 4, 2, 4});
}
