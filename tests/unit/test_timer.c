/* What the timers count, text in JSON, and the line of progress. */
#include "base/json.h"
#include "base/log.h"
#include "base/timer.h"
#include "base/timer_tree.h"
#include "tests/support/unit.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int forget(void **state)
{
    (void)state;
    log_set_level(0);
    timer_reset();
    timer_set_bytes(NULL);
    return unsetenv("TORSION_TRACE");
}

static void counts_reach_the_callers_and_not_the_neighbours(void **state)
{
    (void)state;
    static double bytes = 1000;
    timer_set_bytes(&bytes);
    timer_add_iterations(99);
    timer_start("run");
    for (int n = 1; n <= 3; n++) {
        timer_start_for(n == 2 ? NULL : "light", "solve");
        timer_add_iterations(n);
        bytes += 10 * n * n;
        timer_stop();
        bytes += 1;
    }
    timer_stop();
    const Timer *run = timer_root()->first_child, *light = run->first_child, *plain = light->sibling;
    assert_string_equal(light->path, "/run/light:solve");
    assert_string_equal(plain->path, "/run/solve");
    assert_true(light->calls == 2 && light->iterations == 4 && light->bytes == 100);
    assert_true(plain->calls == 1 && plain->iterations == 2 && plain->bytes == 40);
    assert_true(run->calls == 1 && run->iterations == 6 && run->bytes == 143);
    assert_int_equal(timer_trace()->count, 0);
}

static void a_full_trace_keeps_the_callers(void **state)
{
    (void)state;
    setenv("TORSION_TRACE", "1", 1);
    timer_start("run");
    for (int n = 0; n < TRACE_MAX_EVENTS + 4; n++) {
        timer_start("step");
        timer_stop();
    }
    double seconds = timer_stop();
    assert_int_equal(timer_trace()->count, TRACE_MAX_EVENTS);
    assert_int_equal(timer_trace()->dropped, 5);
    assert_true(timer_trace()->events[0].seconds == seconds);
}

static void any_text_becomes_a_string(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{NULL, "null"},
                                           {"a\"\\\n", "\"a\\u0022\\u005c\\u000a\""},
                                           {"κ€\xf0\x9d\x9b\x8d", "\"κ€\xf0\x9d\x9b\x8d\""},
                                           {"\xb5 \xe2\x82", "\"\\u00b5 \\u00e2\\u0082\""},
                                           {"\xc0\x80\xed\xa0\x80", "\"\\u00c0\\u0080\\u00ed\\u00a0\\u0080\""}};
    for (int n = 0; n < COUNT_OF(cases); n++) {
        char text[64];
        FILE *stream = fmemopen(text, sizeof text, "w");
        json_string(stream, cases[n][0]);
        fclose(stream);
        assert_string_equal(text, cases[n][1]);
    }
}

/* What a child, whose stderr is `into`, prints for many steps and then a warning. */
static const char *progress_through(int into, int from)
{
    enum { STEPS = 1000 };
    static char text[4096];
    fflush(NULL);
    if (fork() == 0) {
        dup2(into, STDERR_FILENO);
        setenv("TERM", "xterm", 1);
        for (int n = 0; n < STEPS; n++)
            log_progress("step %d;", n);
        log_warning("done");
        _exit(0);
    }
    close(into);
    size_t length = 0;
    for (ssize_t got = 0; (got = read(from, text + length, sizeof text - 1 - length)) > 0;)
        length += got;
    text[length] = '\0';
    close(from);
    wait(NULL);
    return text;
}

static void progress_is_for_terminals_alone(void **state)
{
    (void)state;
    int ends[2], terminal = posix_openpt(O_RDWR | O_NOCTTY);
    assert_int_equal(pipe(ends), 0);
    assert_string_equal(progress_through(ends[1], ends[0]), "Warning: done\n");
    assert_true(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
    const char *text = progress_through(open(ptsname(terminal), O_RDWR | O_NOCTTY), terminal);
    assert_non_null(strstr(text, "step 0;"));
    assert_true(strlen(text) < 500);
    assert_non_null(strstr(text, "\r\033[KWarning: done"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(progress_is_for_terminals_alone, forget),
        cmocka_unit_test_setup(counts_reach_the_callers_and_not_the_neighbours, forget),
        cmocka_unit_test_setup(a_full_trace_keeps_the_callers, forget),
        cmocka_unit_test(any_text_becomes_a_string),
    };
    return cmocka_run_group_tests(tests, NULL, forget);
}
