/* The interval of a rational approximation, and the watch on the spectrum that should lie in it. */
#include "monomials/kind.h"

#include "base/log.h"
#include "base/timer.h"
#include "io/text_file.h"
#include "solver/lanczos.h"

#include <stdio.h>

Zolotarev monomial_approximation(const Monomial *m)
{
    return zolotarev(m->settings->degree, m->settings->spectrum_min / m->settings->spectrum_max);
}

void monomial_watch_spectrum(Monomial *m, Spectrum seen)
{
    const MonomialSettings *s = m->settings;
    bool below = seen.lowest < s->spectrum_min;
    if (m->spectrum_warned || !(below || seen.highest > s->spectrum_max))
        return;
    m->spectrum_warned = true;
    log_warning("monomial %s (line %d), trajectory %d: the spectrum reaches %.4e, which is %s = %g", s->name, s->line,
                m->trajectory, below ? seen.lowest : seen.highest, below ? "below StildeMin" : "above StildeMax",
                below ? s->spectrum_min : s->spectrum_max);
}

void monomial_record_spectrum(Monomial *m)
{
    enum { MOST_ITERATIONS = 200000 };
    const MonomialSettings *s = m->settings;
    if (s->eigenvalue_frequency == 0 || m->trajectory % s->eigenvalue_frequency != 0)
        return;
    timer_start("eigenvalues");
    Dirac d = monomial_operator(m);
    Spectrum ends;
    Outcome outcome = lanczos_spectrum(&d, &ends, m->run->eigenvalue_precision * s->spectrum_max, MOST_ITERATIONS);
    outcome.iterations *= !outcome.converged; /* they do not count for output.data */
    monomial_check(m, FOR_ENERGY, outcome);
    monomial_watch_spectrum(m, ends);
    char path[32];
    snprintf(path, sizeof path, "monomial-%.2d.data", s->number);
    text_file_append(&m->gauge->lattice->grid, path, "%.8d %1.5e %1.5e %1.5e %1.5e\n", m->trajectory - 1,
                     ends.lowest / s->spectrum_max, ends.highest / s->spectrum_max, s->spectrum_min / s->spectrum_max,
                     1.0);
    timer_stop();
}
