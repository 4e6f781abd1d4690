/* Two flavours: det Q Q^dag, or a ratio det Q Q^dag / det W W^dag. Without a ratio, W = 1 in
 *
 *   phi = W^-1 Q eta,    S = |Q^-1 W phi|^2,    dS = -2 Re X^dag dQ Y + 2 Re X^dag dW phi,
 *
 * where Q Q^dag X = W phi and Y = Q^dag X. The operators are Schur complements unless UseEvenOdd = no. */
#include "monomials/kind.h"

#include "base/timer.h"

static bool is_ratio(const Monomial *m)
{
    return m->settings->type == MONOMIAL_DETRATIO || m->settings->type == MONOMIAL_CLOVERDETRATIO;
}

static Dirac denominator(const Monomial *m)
{
    Dirac w = monomial_operator(m);
    w.kappa = m->settings->kappa2;
    w.twist = m->settings->mu2;
    w.rho = m->settings->rho2;
    return w;
}

static void heatbath(Monomial *m, Fermion noise)
{
    Dirac q = monomial_operator(m), w = denominator(m);
    dirac_apply(&q, m->phi, noise);
    if (!is_ratio(m))
        return;
    timer_start("solve_degenerate");
    Goal goal = monomial_goal(m, FOR_ENERGY, m->settings->heatbath_solver);
    COMBINE(noise, {m->phi, 1, .gamma5 = !m->settings->even_odd});
    monomial_check(m, FOR_ENERGY, (m->settings->even_odd ? solve_schur : solve_whole)(&w, m->phi, noise, goal, NULL));
    timer_stop();
}

/* Puts X into m->kept, and returns W phi as a new field. */
static Fermion solve(Monomial *m, Purpose purpose)
{
    Dirac q = monomial_operator(m), w = denominator(m);
    Fermion b = fermion_like(m->phi);
    if (is_ratio(m))
        dirac_apply(&w, b, m->phi);
    else
        fermion_copy(b, m->phi);

    timer_start("solve_degenerate");
    bool from_guess = monomial_prepare_solutions(m, 1) || history_guess(&m->history, &q, m->kept, b);
    Goal goal = monomial_goal(m, purpose, m->settings->solver);
    monomial_check(m, purpose,
                   m->settings->even_odd ? solve_normal(&q, m->kept, b, NULL, from_guess, goal)
                                         : solve_by_factors(&q, m->kept, b, from_guess, goal, NULL));
    history_add(&m->history, m->kept, m->settings->guess_history);
    timer_stop();
    return b;
}

static double action(Monomial *m)
{
    Dirac q = monomial_operator(m);
    Fermion b = solve(m, FOR_ENERGY);
    double value = inverse_form(&q, b, m->kept, 0);
    fermion_destroy(&b);
    return value;
}

static void add_force(Monomial *m, Force *force)
{
    Dirac q = monomial_operator(m), adjoint = dirac_adjoint(q), w = denominator(m);
    Fermion y = solve(m, FOR_FORCE);
    dirac_apply(&adjoint, y, m->kept);
    if (is_ratio(m) && w.kappa == q.kappa && w.twist == q.twist) /* then dW = dQ */
        COMBINE(y, TERM(1, y), TERM(-1, m->phi));
    else if (is_ratio(m))
        force_add_pairs(force, &w, (double[]){2}, m->kept, m->phi);
    force_add_pairs(force, &q, (double[]){-2}, m->kept, y);
    fermion_destroy(&y);
}

const MonomialKind determinant_monomial = {heatbath, action, add_force};
