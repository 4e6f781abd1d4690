#include "tests/support/files.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIELDS = 12 };

static Grid grid;
static GaugeOrigin gauge;
static double *field[FIELDS], *got;

static int set_up(void **state)
{
    (void)state;
    grid = split_grid(8, 4, 4, 4, 2);
    double *links = sample_links(&grid);
    gauge = gauge_file_read(&grid, REFERENCE("conf/cube.0012"), true, links);
    free(links);
    for (int i = 0; i < FIELDS; i++)
        field[i] = sample_spinors(&grid, i);
    got = sample_spinors(&grid, -1);
    return 0;
}

static int tear_down(void **state)
{
    for (int i = 0; i < FIELDS; i++)
        free(field[i]);
    free(got);
    gauge_origin_free(&gauge);
    grid_destroy(&grid);
    return remove_all_files(state);
}

static Solution solution(int number, bool last)
{
    return (Solution){
        .flavours = 1, .field = {field[number]}, .bits = 64, .header = true, .last = last, .solver = "CG"};
}

static void assert_holds(const char *path, int position, int number, int bits)
{
    assert_string_equal(try_fermion_read(&grid, path, position, true, got), "");
    assert_same_field(&grid, got, field[number], FERMION_SITE_REALS, bits);
}

typedef struct {
    const char *path;
    bool append;
    int number;
} Task;

static void write_one(void *argument)
{
    const Task *task = argument;
    Solution s = solution(task->number, true);
    PropagatorFile *file = propagator_open(&grid, task->path, task->append, &gauge);
    propagator_write(file, &s);
    propagator_close(file);
}

/* Writes the fields of a file of tmLQCD's again, and compares all records. `s` describes the first solve. */
static void assert_same_as_tmlqcd(const char *path, bool split, Solution s)
{
    Bytes theirs = load_file(path);
    int fields = 0;
    for (int i = 0; record_at(theirs, i).type; i++)
        if (strcmp(record_at(theirs, i).type, "scidac-binary-data") == 0) {
            fermion_file_read(&grid, path, fields, true, field[fields]);
            fields++;
        }
    PropagatorFile *file = propagator_open(&grid, split ? "split" : "joined", !split, &gauge);
    for (int i = 0; i < fields; i += s.flavours) {
        s.field[0] = field[i];
        s.field[1] = field[i + s.flavours - 1];
        s.header = split || i == 0;
        s.last = i + s.flavours == fields;
        propagator_write(file, &s);
    }
    propagator_close(file);

    Bytes ours = load_file(split ? "split" : "joined");
    bool first_info = true, in_message = false;
    int i = 0;
    for (Record a, b; (b = record_at(theirs, i)).type; i++) {
        a = record_at(ours, i);
        assert_non_null(a.type);
        assert_string_equal(a.type, b.type);
        assert_int_equal(a.flags, (b.flags & 0x40) | (in_message ? 0 : 0x80));
        in_message = !(b.flags & 0x40);
        if (strcmp(a.type, "inverter-info") != 0) {
            assert_int_equal(a.length, b.length);
            assert_memory_equal(a.payload, b.payload, a.length);
        } else if (first_info) {
            assert_memory_equal(a.payload, b.payload, strstr((char *)b.payload, "tmLQCD") - (char *)b.payload);
            first_info = false;
        }
    }
    assert_null(record_at(ours, i).type);
    free(ours.data), free(theirs.data);
}

static void records_are_those_of_tmlqcd(void **state)
{
    (void)state;
    assert_same_as_tmlqcd(REFERENCE("invert/dbtmwilson_point/expected/heavy.0012.01.10.hinverted"), true,
                          (Solution){.flavours = 2,
                                     .bits = 64,
                                     .solver = "CG",
                                     .iterations = 97,
                                     .residual_squared = 9.11867e-27,
                                     .kappa = 0.146});
    assert_same_as_tmlqcd(REFERENCE("invert/wilson_noeo_single/expected/source.0012.00.inverted"), false,
                          (Solution){.flavours = 1,
                                     .bits = 32,
                                     .solver = "CG",
                                     .iterations = 194,
                                     .residual_squared = 7.336573e-27,
                                     .kappa = 0.138});
    assert_same_as_tmlqcd(REFERENCE("invert/tmwilson_cgmms/expected/mms.00.0012.00.07.cgmms.01.inverted"), true,
                          (Solution){.flavours = 1,
                                     .bits = 64,
                                     .multi_mass = true,
                                     .iterations = 223,
                                     .kappa = 0.143,
                                     .mu = 0.06 / 0.286,
                                     .lowest_mu = 0.02 / 0.286});
}

static void gauge_copies_follow_what_the_gauge_file_had(void **state)
{
    (void)state;
    gauge.lfn = gauge.xlf_info;
    gauge.xlf_info = NULL;
    write_one(&(Task){"prop", false, 0});
    Bytes file = load_file("prop");
    assert_string_equal(record_at(file, 1).type, "gauge-scidac-checksum-copy");
    assert_int_equal(record_at(file, 1).flags, 0xc0);
    assert_string_equal(record_at(file, 2).type, "gauge-ildg-data-lfn-copy");
    assert_memory_equal(record_at(file, 2).payload, gauge.lfn, strlen(gauge.lfn));
    free(file.data);
}

static void many_files_at_once(void **state)
{
    (void)state;
    PropagatorFile *files[FIELDS];
    char names[FIELDS][32];
    for (int i = 0; i < FIELDS; i++) {
        snprintf(names[i], sizeof names[i], "prop.%02d", i);
        files[i] = propagator_open(&grid, names[i], false, &gauge);
        Solution s = solution(i, true);
        s.bits = i % 2 ? 32 : 64;
        propagator_write(files[i], &s);
    }
    assert_string_equal(try_fermion_read(&grid, REFERENCE("invert/tmwilson_readsource/wall.0012.05.00"), 0, true, got),
                        "");
    for (int i = 0; i < FIELDS; i++) {
        propagator_close(files[i]);
        assert_holds(names[i], 0, i, i % 2 ? 32 : 64);
    }
}

static void only_whole_files_get_their_name(void **state)
{
    (void)state;
    Solution first = solution(0, false);
    PropagatorFile *file = propagator_open(&grid, "prop", false, &gauge);
    propagator_write(file, &first);
    propagator_wait(file);
    assert_directory(".prop.tmp ");
    propagator_abandon(file);
    assert_directory("");
}

static void appending_keeps_the_old_records_in_any_case(void **state)
{
    (void)state;
    write_one(&(Task){"prop", true, 0});
    write_one(&(Task){"prop", true, 1});
    Bytes file = load_file("prop");
    const long limits[] = {file.size / 2, file.size + 100, file.size + 50000};
    for (int i = 0; i < COUNT_OF(limits); i++) {
        limit_file_size(limits[i]);
        const char *message = failure_of(write_one, &(Task){"prop", true, 2});
        limit_file_size(-1);
        assert_contains(message, "prop: File too large");
        assert_directory("prop ");
    }
    assert_holds("prop", 0, 0, 64);
    assert_holds("prop", 1, 1, 64);
    assert_contains(try_fermion_read(&grid, "prop", 2, true, got), "prop holds 2 fermion field(s)");
    save_file("prop", file.data, file.size - 1000);
    assert_contains(failure_of(write_one, &(Task){"prop", true, 2}), "prop is cut short");
    free(file.data);
}

static void bad_results_leave_nothing(void **state)
{
    (void)state;
    if (grid.rank == grid.size - 1)
        field[0][FERMION_SITE_REALS * grid.local_volume - 1] = NAN;
    assert_string_equal(failure_of(write_one, &(Task){"prop", false, 0}),
                        "prop is not written: the solution at t, x, y, z = 7, 3, 3, 3 is not finite");
    assert_contains(failure_of(write_one, &(Task){"no/prop", false, 1}), "no/prop: No such file");
    assert_directory("");
}

static void sources_are_checked(void **state)
{
    (void)state;
    write_one(&(Task){"source", true, 0});
    write_one(&(Task){"source", true, 1});
    Bytes file = load_file("source");
    save_edited("pairs", file, "propagator-type", "Sink", "Source_Sink_Pairs");
    assert_holds("pairs", 0, 1, 64);
    save_edited("scalar", file, "propagator-type", "Sink", "ScalarSource_TwelveSink");
    assert_contains(try_fermion_read(&grid, "scalar", 0, true, got), "scalar sources");
    save_edited("plain", file, "etmc-propagator-format", NULL, NULL);
    assert_holds("plain", 1, 1, 64);
    save_edited("shape", file, "etmc-propagator-format", "4</lz>\n  <lt>8", "8</lz>\n  <lt>4");
    assert_contains(try_fermion_read(&grid, "shape", 0, false, got), "4 x 4 x 4 x 8");
    save_edited("unsummed", file, "scidac-checksum", NULL, NULL);
    assert_contains(try_fermion_read(&grid, "unsummed", 0, true, got), "unsummed has no checksum");
    assert_string_equal(try_fermion_read(&grid, "unsummed", 0, false, got), "");

    unsigned char *data = record_named(file, "scidac-binary-data").payload;
    data[7] ^= 1;
    save_file("flipped", file.data, file.size);
    assert_contains(try_fermion_read(&grid, "flipped", 0, true, got), "flipped is damaged");
    assert_holds("flipped", 1, 1, 64);
    memset(data, 0xff, 8);
    save_file("nan", file.data, file.size);
    assert_contains(try_fermion_read(&grid, "nan", 0, false, got), "not finite");
    free(file.data);
}

static void lz_may_hold_lx(void **state)
{
    (void)state;
    Grid uneven = split_grid(10, 6, 4, 8, -1);
    double *spinors = sample_spinors(&uneven, 0);
    const char *path = REFERENCE("invert/clover_uneq_pion/expected/pion.0007.00000.08.inverted");
    assert_string_equal(try_fermion_read(&uneven, path, 0, true, spinors), "");
    free(spinors);
    grid_destroy(&uneven);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(records_are_those_of_tmlqcd),
                                       TEST(gauge_copies_follow_what_the_gauge_file_had),
                                       TEST(many_files_at_once),
                                       TEST(only_whole_files_get_their_name),
                                       TEST(appending_keeps_the_old_records_in_any_case),
                                       TEST(bad_results_leave_nothing),
                                       TEST(sources_are_checked),
                                       FILE_TEST(lz_may_hold_lx)};
    return run_file_tests(tests, COUNT_OF(tests), MPI_THREAD_MULTIPLE);
}
