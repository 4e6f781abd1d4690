/* Forms of one text that mean the same, damaged texts, and texts that are reread during a run. */
#include "input_support.h"

#include <ctype.h>

static char *replace_all(const char *text, const char *old, const char *new)
{
    char *result = checked_calloc(strlen(text) * (strlen(new) + 1) + 1, 1), *out = result;
    for (const char *at; (at = strstr(text, old)); text = at + strlen(old))
        out = stpcpy(mempcpy(out, text, at - text), new);
    memcpy(out, text, strlen(text) + 1);
    return result;
}

/* Takes over the variant. */
static void assert_same_reading(const char *echo, char *variant, int (*compare)(const char *, const char *))
{
    Reading *reading = read_good(PROGRAM_HMC, variant);
    char *again = settings_echo(&reading->settings);
    assert_string_equal(reading->log, "");
    assert_int_equal(compare(echo, again), 0);
    free(again);
    free(variant);
}

static void saved_forms_mean_the_same(void **state)
{
    (void)state;
    static const char *const changes[][2] = {
        {"\n", "\r\n"}, {"\n", "\r"},  {" ", "\t"},     {" ", "\u00a0"},        {"\n", "  \n   "}, {"\n  ", "\n"},
        {" = ", "="},   {"\n", ";\n"}, {"\n", "#\n\n"}, {"\n", "#\xff\xfe=\n"}, {"= 0.", "= ."},   {"= 0.", "= +0."},
    };
    char *text = load_nf211(), *echo = settings_echo(&read_good(PROGRAM_HMC, text)->settings);
    for (int i = 0; i < COUNT_OF(changes); i++)
        assert_same_reading(echo, replace_all(text, changes[i][0], changes[i][1]), strcmp);
    assert_same_reading(echo, format_string("\ufeff%s", echo), strcmp);
    assert_same_reading(echo, format_string("%.*s", (int)strlen(text) - 1, text), strcmp);
    assert_same_reading(echo, replace_all(echo, "\n  CSW", " CSW"), strcmp);
    for (int upper = 0; upper < 2; upper++) {
        for (char *c = text; *c; c++)
            *c = (char)(upper ? toupper : tolower)((unsigned char)*c);
        assert_same_reading(echo, format_string("%s", text), strcasecmp);
    }
    free(text);
    free(echo);
}

static Reading *reread(const char *text)
{
    char *input = load_nf211();
    Reading *reading = read_good(PROGRAM_HMC, input);
    run_captured(reread_text, reading, text, strlen(text));
    free(input);
    return reading;
}

static void reread_changes_only_what_it_names(void **state)
{
    (void)state;
    Reading *reading = reread("Measurements = 0; Seed = 5; T = 16\n"
                              "BeginMonomial GAUGE; EndMonomial\n"
                              "BeginMonomial CLOVERDET; ForcePrecision = 1e-10; Timescale = 2; EndMonomial\n"
                              "BeginMonomial CLOVERDETRATIO; Solver = mg; EndMonomial\n"
                              "BeginIntegrator; IntegrationSteps2 = 5; Type2 = OMF4; EndIntegrator\n"
                              "BeginOperator WILSON; kappa = 0.1; EndOperator");
    const Settings *s = &reading->settings;
    assert_true(reading->accepted);
    assert_true(s->run_length == 0 && s->seed == 1018 && s->extents[0] == 8);
    assert_true(s->monomials[1].force_precision == 1e-10 && s->monomials[1].timescale == 1);
    assert_string_equal(s->monomials[1].name, "light_det");
    assert_int_equal(s->monomials[2].heatbath_solver.choice, SOLVER_MULTIGRID);
    assert_true(s->integrator.tau == 0.5 && s->integrator.levels[2].lambda == 1.0 / 6);
    assert_true(s->integrator.levels[2].steps == 5 && s->integrator.levels[2].scheme == SCHEME_2MNFG);
    assert_true(s->operator_count == 1 && s->operators[0].kappa == 0.136);
    assert_contains(reading->log, "hmc.reread:1: Seed cannot change during a run");
}

static void reread_of_a_bad_text_or_of_the_input_changes_nothing(void **state)
{
    (void)state;
    char *input = load_nf211(), *echo = settings_echo(&read_good(PROGRAM_HMC, input)->settings);
    const char *const cases[][2] = {
        {input, NULL},
        {"NSave = 7; Measurments = 0", "the nearest is Measurements"},
        {"NSave = 7; BeginIntegrator; Tau = -1; EndIntegrator", "Tau is out of range"},
        {"BeginMonomial CLOVERDET; rho = 0.2; EndMonomial", "monomial 0 of the run is no CLOVERDET"},
        {"BeginMonomial GAUGE; EndMonomial; BeginMonomial CLOVERDET; rho = 0.2; EndMonomial", "the chain is open"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Reading *reading = reread(cases[i][0]);
        char *after = settings_echo(&reading->settings);
        assert_string_equal(after, echo);
        assert_int_equal(reading->accepted, !cases[i][1]);
        assert_contains(reading->log, cases[i][1] ? cases[i][1] : "keeps its value; Tau = 0.5");
        free(after);
    }
    free(input);
    free(echo);
}

static size_t draw(size_t bound)
{
    static unsigned short stream[3] = {1, 2, 3};
    return (size_t)nrand48(stream) % bound;
}

static const char *random_line(const char *text)
{
    const char *at = text + draw(strlen(text) + 1);
    return at + strcspn(at, "\n");
}

/* Takes over the text, and gives it back with a byte, a value or some lines changed. */
static char *mutate(char *text, const char *donor)
{
    static const char *const values[] = {"0", "1",  "2",  "11",  "33",    "2147483647", "-1",          "1e308",
                                         "",  "no", "mg", "yes", "cgmms", "gmres",      "2MNPOSITION", "0.5"};
    const char *from = random_line(text), *to = from, *piece = "";
    char byte[] = {(char)(1 + draw(255)), '\0'};
    int piece_length = 0;
    switch (draw(4)) {
    case 0:
        from = text + draw(strlen(text) + 1);
        to = from + (*from && draw(2));
        piece = byte;
        piece_length = 1;
        break;
    case 1:
        from += strcspn(from, "=");
        from += *from != '\0';
        to = from + strcspn(from, "\n");
        piece = values[draw(COUNT_OF(values))];
        piece_length = (int)strlen(piece);
        break;
    case 2:
        to += *to ? 1 + strcspn(to + 1, "\n") : 0;
        break;
    default:
        piece = random_line(donor);
        for (size_t lines = draw(2) ? 1 : draw(40); lines > 0 && piece[piece_length]; lines--)
            piece_length += 1 + (int)strcspn(piece + piece_length + 1, "\n");
    }
    char *result = format_string("%.*s%.*s%s", (int)(from - text), text, piece_length, piece, to);
    free(text);
    return result;
}

/* A damaged text gives located errors, or settings that survive their own echo. */
static void mutated_texts_are_refused_or_sound(void **state)
{
    (void)state;
    char *seeds[] = {load_nf211(), load(source_path("bench/inputs/hmc-gpu-24-mg.input")),
                     load(source_path("tests/reference/hmc/10-detratio/input")),
                     load(source_path("tests/reference/invert/tmwilson_cgmms/input"))};
    int accepted = 0, rounds = 1500;
    for (int round = 0; round < rounds; round++) {
        char *text = format_string("%s", seeds[draw(COUNT_OF(seeds))]);
        for (size_t n = 1 + draw(4); n > 0; n--)
            text = mutate(text, seeds[draw(COUNT_OF(seeds))]);
        Reading *reading =
            round % 4 == 3 ? reread(text) : read_text(round % 4 == 2 ? PROGRAM_INVERT : PROGRAM_HMC, text);
        accepted += reading->accepted;
        if (reading->accepted)
            assert_echo_round_trips(&reading->settings);
        else
            assert_contains(round % 4 == 3 ? reading->log : reading->error, " in the input");
        free(text);
    }
    assert_in_range(accepted, rounds / 20, rounds - rounds / 20);
    for (int i = 0; i < COUNT_OF(seeds); i++)
        free(seeds[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saved_forms_mean_the_same),
        cmocka_unit_test(reread_changes_only_what_it_names),
        cmocka_unit_test(reread_of_a_bad_text_or_of_the_input_changes_nothing),
        cmocka_unit_test(mutated_texts_are_refused_or_sound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
