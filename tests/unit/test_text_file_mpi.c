#include "io/text_file.h"
#include "tests/support/files.h"

#include <stdlib.h>
#include <string.h>

static Grid grid;

static int make_grid(void **state)
{
    (void)state;
    grid = split_grid(8, 4, 4, 4, -1);
    return 0;
}

static int free_grid(void **state)
{
    grid_destroy(&grid);
    return remove_all_files(state);
}

static void assert_text(const char *path, const char *expected)
{
    char *text = text_file_read(&grid, path);
    assert_non_null(text);
    assert_string_equal(text, expected);
    free(text);
}

static void append_line(void *path)
{
    text_file_append(&grid, path, "a line of %d characters\n", 24);
}

static void replace_by_line(void *path)
{
    text_file_replace(&grid, path, "a line of %d characters\n", 24);
}

static void read_counter(void *counter)
{
    assert_true(store_counter_read(&grid, "counter", counter));
}

static void append_replace_read_remove(void **state)
{
    (void)state;
    assert_null(text_file_read(&grid, "log"));
    assert_false(file_exists(&grid, "log"));
    text_file_append(&grid, "log", "%d %s\n", grid.rank, "100%s");
    text_file_append(&grid, "log", "second\n");
    assert_text("log", "0 100%s\nsecond\n");
    save_file(".log.tmp", "left by a killed job", 20);
    text_file_replace(&grid, "./log", "%s", "");
    assert_text("log", "");
    assert_true(file_exists(&grid, "log"));
    assert_directory("log ");
    file_remove(&grid, "log");
    file_remove(&grid, "log");
    assert_directory("");
}

static void short_writes_leave_the_old_text(void **state)
{
    (void)state;
    text_file_append(&grid, "log", "first\n");
    void (*const writers[])(void *) = {append_line, replace_by_line};
    for (int i = 0; i < COUNT_OF(writers); i++) {
        limit_file_size(10);
        const char *message = failure_of(writers[i], "log");
        limit_file_size(-1);
        assert_string_equal(message, "cannot write log: File too large");
        assert_text("log", "first\n");
        assert_directory("log ");
        assert_string_equal(failure_of(writers[i], "no/log"), "cannot write no/log: No such file or directory");
    }
    assert_string_equal(failure_of(append_line, "/dev/full"), "cannot write /dev/full: No space left on device");
}

static void counters_in_harmless_forms(void **state)
{
    (void)state;
    StoreCounter counter;
    assert_false(store_counter_read(&grid, "counter", &counter));
    store_counter_write(&grid, "counter", 12, 121, "conf.0011");
    assert_text("counter", "12 121 conf.0011\n");
    static const struct {
        const char *text;
        int store, trajectory;
        const char *file;
    } forms[] = {{"12 121 conf.0011\n", 12, 121, "conf.0011"},
                 {"\xef\xbb\xbf  012\t09  conf.save \r\n\r\n", 12, 9, "conf.save"},
                 {"3 4\r\n", 3, 4, ""},
                 {"3", 3, 0, ""}};
    for (int i = 0; i < COUNT_OF(forms); i++) {
        save_file("counter", forms[i].text, strlen(forms[i].text));
        read_counter(&counter);
        assert_int_equal(counter.store, forms[i].store);
        assert_int_equal(counter.trajectory, forms[i].trajectory);
        assert_string_equal(counter.file, forms[i].file);
    }
}

static void damaged_counters_are_refused(void **state)
{
    (void)state;
    StoreCounter counter;
    static const char *const texts[] = {"",     "\n",   "conf.save",     "1 conf.save",
                                        "1x 2", "-1 2", "1 99999999999", "1 2 a b"};
    for (int i = 0; i < COUNT_OF(texts); i++) {
        save_file("counter", texts[i], strlen(texts[i]));
        assert_contains(failure_of(read_counter, &counter), "counter is damaged");
    }
    save_file("counter", "1\0 2 conf", 9);
    assert_contains(failure_of(read_counter, &counter), "counter is not a text file");
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, make_grid, free_grid)

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(append_replace_read_remove), TEST(short_writes_leave_the_old_text),
                                       TEST(counters_in_harmless_forms), TEST(damaged_counters_are_refused)};
    return run_file_tests(tests, COUNT_OF(tests), MPI_THREAD_FUNNELED);
}
