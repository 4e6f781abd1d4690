#include "program/plan.h"

#include "base/log.h"
#include "solver/zolotarev.h"

#include <stdio.h>

/* Each approximation has a monomial with its first pole. */
static void log_approximations(const Settings *s)
{
    for (const MonomialSettings *m = s->monomials; m < s->monomials + s->monomial_count; m++)
        if (m->degree > 0 && m->first_pole == 0 && !monomial_is_correction(m))
            log_line(0, "# Rational approximation of %s (line %d): degree %d on [%g, %g], relative error %.2e", m->name,
                     m->line, m->degree, m->spectrum_min, m->spectrum_max,
                     zolotarev(m->degree, m->spectrum_min / m->spectrum_max).error);
}

/* The level within is called once for each drift. A scheme that ends on a kick shares it with the next step. */
static void log_forces(const Settings *s)
{
    static const struct {
        int drifts, forces, at_end;
    } per_step[] = {[SCHEME_LEAPFROG] = {1, 1, 1},
                    [SCHEME_2MN] = {2, 2, 1},
                    [SCHEME_2MNPOSITION] = {3, 2, 0},
                    [SCHEME_OMF4] = {5, 5, 1},
                    [SCHEME_2MNFG] = {2, 3, 1}};
    double calls = 1;
    for (int level = s->integrator.level_count - 1; level >= 0; level--) {
        TimescaleSettings t = s->integrator.levels[level];
        char names[MAX_MONOMIALS * (INPUT_NAME_SIZE + 1)] = "";
        for (int n = 0, length = 0; n < s->monomial_count; n++)
            if (s->monomials[n].timescale == level && !monomial_is_correction(&s->monomials[n]))
                length += snprintf(names + length, sizeof names - length, " %s", s->monomials[n].name);
        log_line(0, "# Timescale %d: %s with %d step(s), %.0f force evaluations per trajectory of:%s", level,
                 scheme_name(t.scheme), t.steps,
                 calls * t.steps * per_step[t.scheme].forces + per_step[t.scheme].at_end, names[0] ? names : " none");
        calls *= (double)t.steps * per_step[t.scheme].drifts;
    }
}

void plan_log_dynamics(const Settings *settings)
{
    log_approximations(settings);
    log_forces(settings);
}

void plan_log_memory(const Settings *settings, const Footprint *f)
{
    Memory full = memory_of_run(f, settings, MAX_BATCH), least = memory_of_run(f, settings, 1);
    char smaller[96] = "";
    if (least.fields < full.fields)
        snprintf(smaller, sizeof smaller, "; smaller batches make do with %.4g and %.4g GB", 1e-9 * least.fields,
                 1e-9 * least.host);
    log_line(0, "# Memory per rank on the %s: about %.4g GB for fields, and %.4g GB more on the host%s",
             f->on_gpu ? "GPU" : "CPU", 1e-9 * full.fields, 1e-9 * full.host, smaller);
    double multigrid = memory_of_automatic_multigrid(f, settings, MAX_BATCH);
    if (multigrid > 0)
        log_line(0,
                 "#   That is with CG. Solver = auto adds about %.4g GB for fields if it hands over to multigrid, and "
                 "stays with CG if there is no room.",
                 1e-9 * multigrid);
}
