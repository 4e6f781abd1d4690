/* Shared by the tests of the input language: readings with their messages caught, and edits of a text. */
#ifndef TORSION_TESTS_INPUT_SUPPORT_H
#define TORSION_TESTS_INPUT_SUPPORT_H

#include "io/input/settings.h"
#include "tests/support/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Settings settings;
    const char *text;
    size_t length;
    bool accepted;
    char error[ERROR_MESSAGE_SIZE];
    char log[1 << 16]; /* warnings and notices */
} Reading;

static inline void parse_text(void *argument)
{
    Reading *reading = argument;
    settings_parse(&reading->settings, reading->settings.program, "in", reading->text, reading->length);
    reading->accepted = true;
}

static inline void reread_text(void *argument)
{
    Reading *reading = argument;
    reading->accepted = settings_reread(&reading->settings, "hmc.reread", reading->text, reading->length);
}

static inline void run_captured(void (*body)(void *), Reading *reading, const char *text, size_t length)
{
    FILE *out = stdout, *err = stderr;
    reading->text = text;
    reading->length = length;
    reading->accepted = false;
    memset(reading->log, 0, sizeof reading->log);
    stdout = stderr = fmemopen(reading->log, sizeof reading->log - 1, "w");
    error_catch(body, reading, reading->error);
    fclose(stdout);
    stdout = out;
    stderr = err;
}

/* The result holds until the next reading. */
static inline Reading *read_bytes(Program program, const char *text, size_t length)
{
    static Reading reading;
    reading.settings.program = program;
    run_captured(parse_text, &reading, text, length);
    return &reading;
}

static inline Reading *read_text(Program program, const char *text)
{
    return read_bytes(program, text, strlen(text));
}

static inline Reading *read_good(Program program, const char *text)
{
    Reading *reading = read_text(program, text);
    assert_string_equal(reading->error, "");
    return reading;
}

static inline void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_test("\"%s\" is not in:\n%s", part, text);
}

static inline char *load(const char *path)
{
    size_t length;
    return input_load(path, &length);
}

static inline char *load_nf211(void)
{
    return load(source_path("sample-inputs/nf211-small.input"));
}

/* A copy in which the first `old` that follows `anchor` is replaced. */
static inline char *edited(const char *text, const char *anchor, const char *old, const char *new)
{
    assert_contains(text, anchor);
    assert_contains(strstr(text, anchor), old);
    const char *at = strstr(strstr(text, anchor), old);
    return format_string("%.*s%s%s", (int)(at - text), text, new, at + strlen(old));
}

static inline void assert_echo_round_trips(const Settings *settings)
{
    char *first = settings_echo(settings);
    char *second = settings_echo(&read_good(settings->program, first)->settings);
    assert_string_equal(first, second);
    free(first);
    free(second);
}

#endif
