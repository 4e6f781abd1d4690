/* The net action: the product of all monomials, with what cancels taken out.
 *
 * A determinant monomial gives one factor det(Q+ Q-), and a ratio a second with the power -1. They add up if no
 * negative power is left; each CLOVERDET then has brought the right trace-log term. Rational monomials with the same
 * operator and approximation give n flavours if each pole comes n times, with n trace-log terms and n or no
 * corrections. */
#include "io/input/reader.h"

#include "base/log.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { KAPPA, CSW, MU, RHO, MUBAR, EPSBAR, DEGREE, STILDE_MIN, STILDE_MAX, PARAMETER_COUNT };
static const char *const parameter_names[PARAMETER_COUNT] = {
    "kappa", "CSW", "2KappaMu", "rho", "2KappaMubar", "2KappaEpsbar", "DegreeOfRational", "StildeMin", "StildeMax"};

typedef enum { FACTOR_PAIR, FACTOR_SINGLE, FACTOR_DOUBLET } FactorKind;

typedef struct {
    FactorKind kind;
    double parameters[PARAMETER_COUNT];
    int line;     /* of the last monomial that has this factor, corrections aside */
    Phrase lines; /* of all */
    int power;    /* of a pair */
    int poles[MAX_RATIONAL_DEGREE], trace_logs, corrections;
} Factor;

typedef struct {
    const MonomialSettings *gauge;
    Factor factors[2 * MAX_MONOMIALS];
    int count;
} NetAction;

static int count_differences(const Factor *a, const Factor *b)
{
    int count = 0;
    for (int p = 0; p < PARAMETER_COUNT; p++)
        count += a->parameters[p] != b->parameters[p];
    return count;
}

static Factor *add_factor(NetAction *action, const Factor *wanted, const MonomialSettings *m)
{
    Factor *factor = action->factors, *end = factor + action->count;
    while (factor < end && (factor->kind != wanted->kind || count_differences(factor, wanted)))
        factor++;
    if (factor == end)
        action->factors[action->count++] = *wanted;
    if (factor == end || !(BIT(m->type) & CORRECTIONS))
        factor->line = m->line;
    phrase_add(&factor->lines, ", ", "%d", m->line);
    return factor;
}

/* det(Q+ Q-) does not change when mu and rho both change their sign. */
static Factor pair(double kappa, double csw, double mu, double rho)
{
    bool flip = mu < 0 || (mu == 0 && rho < 0);
    return (Factor){.kind = FACTOR_PAIR, .parameters = {kappa, csw, fabs(mu), flip ? 0 - rho : rho}};
}

static void add_rational(NetAction *action, const MonomialSettings *m)
{
    Factor wanted = {
        .kind = m->doublet ? FACTOR_DOUBLET : FACTOR_SINGLE,
        .parameters = {m->kappa, m->csw, 0, 0, m->mubar, m->epsbar, m->degree, m->spectrum_min, m->spectrum_max}};
    Factor *factor = add_factor(action, &wanted, m);
    factor->trace_logs += m->trace_log;
    if (BIT(m->type) & CORRECTIONS)
        factor->corrections++;
    else
        for (int j = m->first_pole; j <= m->last_pole; j++)
            factor->poles[j]++;
}

static void multiply_out(NetAction *action, const Settings *settings)
{
    action->gauge = NULL;
    action->count = 0;
    for (int i = 0; i < settings->monomial_count; i++) {
        const MonomialSettings *m = &settings->monomials[i];
        Factor numerator = pair(m->kappa, m->csw, m->mu, m->rho),
               denominator = pair(m->kappa2, m->csw, m->mu2, m->rho2);
        if (m->type == MONOMIAL_GAUGE)
            action->gauge = m;
        if (BIT(m->type) & RATIONALS)
            add_rational(action, m);
        if (BIT(m->type) & DETS & ~TYPE(CLOVERDETRATIORW))
            add_factor(action, &numerator, m)->power++;
        if (BIT(m->type) & HASENBUSCH_RATIOS)
            add_factor(action, &denominator, m)->power--;
    }
}

/* The power of a factor. A rational one counts once, unless all its poles come equally often. */
static int copies(const Factor *factor)
{
    if (factor->kind == FACTOR_PAIR)
        return factor->power;
    for (int j = 0; j < factor->parameters[DEGREE]; j++)
        if (factor->poles[j] == 0 || factor->poles[j] != factor->poles[0])
            return 1;
    return factor->poles[0];
}

/* What keeps a factor from being a whole number of flavours; empty if nothing does. */
static Phrase faults(const Factor *factor)
{
    Phrase faults = {""}, missing = {""}, doubled = {""};
    int n = copies(factor), covered = 0;
    if (factor->kind == FACTOR_PAIR) {
        if (n < 0)
            phrase_add(&faults, "",
                       "the chain is open: no numerator cancels the denominator with 2KappaMu = %s, rho = %s",
                       real_phrase(factor->parameters[MU]).text, real_phrase(factor->parameters[RHO]).text);
        return faults;
    }
    for (int j = 0; j < factor->parameters[DEGREE]; j++) {
        covered += factor->poles[j];
        if (factor->poles[j] != n)
            phrase_add(factor->poles[j] < n ? &missing : &doubled, " ", "%d", j);
    }
    if (covered == 0) {
        phrase_add(&faults, "", "this correction belongs to no rational monomial");
        return faults;
    }
    if (missing.text[0])
        phrase_add(&faults, "; ", "poles missing from Cmin to Cmax: %s", missing.text);
    if (doubled.text[0])
        phrase_add(&faults, "; ", "poles doubled by Cmin and Cmax: %s", doubled.text);
    if (factor->parameters[CSW] != 0 && factor->trace_logs != n)
        phrase_add(&faults, "; ", "trace-log %s: AddTrLog = yes is on %d monomials, and belongs on %d",
                   factor->trace_logs < n ? "missing" : "doubled", factor->trace_logs, n);
    if (factor->corrections && factor->corrections != n)
        phrase_add(&faults, "; ", "corrections: %d, but sets of poles: %d", factor->corrections, n);
    return faults;
}

/* How a factor differs from the one that it was most likely meant to match; empty if there is none. */
static Phrase near_miss(const NetAction *action, const Factor *factor)
{
    const Factor *nearest = NULL;
    int least = 3;
    for (const Factor *other = action->factors; other < action->factors + action->count; other++) {
        int differences = count_differences(factor, other);
        bool spare = other->kind != FACTOR_PAIR || (other->power > 0 && other->line != factor->line);
        if (other != factor && other->kind == factor->kind && spare && differences < least) {
            least = differences;
            nearest = other;
        }
    }
    Phrase phrase = {""};
    for (int p = 0; nearest && p < PARAMETER_COUNT; p++)
        if (factor->parameters[p] != nearest->parameters[p])
            phrase_add(&phrase, "", "; %s is %s here but %s in the monomial of line %d", parameter_names[p],
                       real_phrase(factor->parameters[p]).text, real_phrase(nearest->parameters[p]).text,
                       nearest->line);
    return phrase;
}

static void complain(Reader *reader, int line, const char *fault)
{
    if (reader->draft.settings.allow_unmatched_action)
        reader_warning(reader, line, "%s", fault);
    else
        reader_error(reader, line, "%s", fault);
}

/* Flavours may differ in these, but hardly ever do on purpose. */
static void compare_flavours(Reader *reader, const NetAction *action)
{
    const Factor *first = NULL;
    for (const Factor *factor = action->factors; factor < action->factors + action->count; factor++) {
        if (copies(factor) == 0)
            continue;
        if (!first)
            first = factor;
        const double *a = factor->parameters, *b = first->parameters;
        bool twisted = (a[MU] != 0 || a[MUBAR] != 0) && (b[MU] != 0 || b[MUBAR] != 0);
        for (int p = twisted ? KAPPA : CSW; p <= CSW; p++)
            if (a[p] != b[p])
                reader_warning(reader, factor->line, "%s is %s for this flavour, but %s for that of line %d",
                               parameter_names[p], real_phrase(a[p]).text, real_phrase(b[p]).text, first->line);
    }
}

void check_action(Reader *reader)
{
    const Settings *settings = &reader->draft.settings;
    NetAction action;
    multiply_out(&action, settings);
    if (!action.gauge)
        complain(reader, 0, "there is no GAUGE monomial");

    for (int i = 0; i < settings->monomial_count; i++) {
        const MonomialSettings *m = &settings->monomials[i];
        if ((BIT(m->type) & HASENBUSCH_RATIOS) && m->kappa == m->kappa2 && m->mu == m->mu2 && m->rho == m->rho2)
            complain(reader, m->line,
                     m->clover ? "this ratio is 1, since rho2 equals rho"
                               : "this ratio is 1, since kappa2 and 2KappaMu2 equal kappa and 2KappaMu");
    }
    for (const Factor *factor = action.factors; factor < action.factors + action.count; factor++) {
        Phrase fault = faults(factor);
        if (!fault.text[0])
            continue;
        char *message = format_string("%s%s", fault.text, near_miss(&action, factor).text);
        complain(reader, factor->line, message);
        free(message);
    }
    if (reader->error_count == 0) {
        compare_flavours(reader, &action);
        return;
    }
    char *net = settings_describe_action(settings);
    size_t used = strlen(reader->errors);
    snprintf(reader->errors + used, sizeof reader->errors - used,
             "\nThe monomials do not add up. If that is meant, set AllowUnmatchedAction = yes.\n%.*s",
             (int)strlen(net) - 1, net);
    free(net);
}

static void describe_gauge(FILE *out, const MonomialSettings *gauge)
{
    fprintf(out, "#   gauge: %s, beta = %s, c1 = %s", word_text(gauge_action_choice.words, gauge->gauge_action),
            real_phrase(gauge->beta).text, real_phrase(gauge->c1).text);
    if (gauge->lambda != 0)
        fprintf(out, ", Lambda = %s", real_phrase(gauge->lambda).text);
    fprintf(out, " (line %d)\n", gauge->line);
}

static void describe_factor(FILE *out, const Factor *factor)
{
    static const char *const determinants[] = {"det(Q+ Q-)", "|det Q|", "|det Q_h|"};
    const double *p = factor->parameters;
    fprintf(out, "#   %s", determinants[factor->kind]);
    if (copies(factor) != 1)
        fprintf(out, "^%d", copies(factor));
    fprintf(out, ": %s%s, kappa = %s", p[MU] != 0 || p[MUBAR] != 0 ? "twisted " : "", p[CSW] != 0 ? "clover" : "Wilson",
            real_phrase(p[KAPPA]).text);
    if (p[CSW] != 0)
        fprintf(out, ", csw = %s", real_phrase(p[CSW]).text);
    if (p[MU] != 0)
        fprintf(out, ", a mu = %.7g", p[MU] / (2 * p[KAPPA]));
    if (p[RHO] != 0)
        fprintf(out, ", still shifted by rho = %s", real_phrase(p[RHO]).text);
    if (factor->kind == FACTOR_DOUBLET)
        fprintf(out, ", a mubar = %.7g, a epsbar = %.7g", p[MUBAR] / (2 * p[KAPPA]), p[EPSBAR] / (2 * p[KAPPA]));
    if (factor->kind != FACTOR_PAIR)
        fprintf(out, "; %g poles on [%g, %g], %s", p[DEGREE], p[STILDE_MIN], p[STILDE_MAX],
                factor->corrections ? "corrected" : "not corrected");
    fprintf(out, "%s (line%s %s)\n", faults(factor).text[0] ? "; UNMATCHED" : "",
            strchr(factor->lines.text, ',') ? "s" : "", factor->lines.text);
}

static Phrase flavour_content(const NetAction *action)
{
    Phrase content = {""};
    for (FactorKind kind = FACTOR_PAIR; kind <= FACTOR_DOUBLET; kind++)
        for (const Factor *factor = action->factors; factor < action->factors + action->count; factor++) {
            int n = copies(factor);
            if (faults(factor).text[0])
                return (Phrase){"no whole number of flavours"};
            if (factor->kind != kind || n == 0)
                continue;
            if (kind == FACTOR_DOUBLET)
                phrase_add(&content, "+", "%s%d+%d", content.text[0] ? "" : "Nf = ", n, n);
            else
                phrase_add(&content, "+", "%s%d", content.text[0] ? "" : "Nf = ", kind == FACTOR_PAIR ? 2 * n : n);
        }
    if (!content.text[0])
        phrase_add(&content, "", "%s", action->gauge ? "quenched" : "none");
    return content;
}

char *settings_describe_action(const Settings *settings)
{
    NetAction action;
    multiply_out(&action, settings);
    char *text;
    size_t length;
    FILE *out = text_stream(&text, &length);
    fprintf(out, "# Net action: %s\n", flavour_content(&action).text);
    if (action.gauge)
        describe_gauge(out, action.gauge);
    for (const Factor *factor = action.factors; factor < action.factors + action.count; factor++)
        if (copies(factor) != 0)
            describe_factor(out, factor);
    fclose(out);
    return text;
}

void settings_log_action(const Settings *settings)
{
    char *text = settings_describe_action(settings);
    log_line(0, "%.*s", (int)strlen(text) - 1, text);
    free(text);
}
