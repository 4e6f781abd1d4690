#include "tests/support/files.h"

#include <complex.h>
#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static int rank, ranks;

int run_file_tests(const struct CMUnitTest *tests, size_t count, int thread_level)
{
    start_ranks(thread_level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    signal(SIGXFSZ, SIG_IGN);

    char directory[4096];
    snprintf(directory, sizeof directory, "%s/torsion-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : P_tmpdir);
    REQUIRE(rank != 0 || mkdtemp(directory));
    MPI_Bcast(directory, sizeof directory, MPI_CHAR, 0, MPI_COMM_WORLD);
    REQUIRE(chdir(directory) == 0);
    int failed = _cmocka_run_group_tests(program_invocation_short_name, tests, count, NULL, NULL);
    if (rank == 0)
        rmdir(directory);
    MPI_Finalize();
    return failed != 0;
}

static int is_file_name(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static void list_directory(char *names, size_t size, bool remove_them)
{
    MPI_Barrier(MPI_COMM_WORLD);
    struct dirent **entries;
    int count = scandir(".", &entries, is_file_name, alphasort);
    names[0] = '\0';
    for (int i = 0; i < count; i++) {
        snprintf(names + strlen(names), size - strlen(names), "%s ", entries[i]->d_name);
        if (remove_them && rank == 0)
            remove(entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    MPI_Barrier(MPI_COMM_WORLD);
}

int remove_all_files(void **state)
{
    (void)state;
    char names[4096];
    limit_file_size(-1);
    list_directory(names, sizeof names, true);
    return 0;
}

void assert_directory(const char *names)
{
    char found[4096];
    list_directory(found, sizeof found, false);
    assert_string_equal(found, names);
}

Grid split_grid(int t, int x, int y, int z, int mu)
{
    int extents[4] = {t, x, y, z}, procs[4] = {0};
    if (mu >= 0 && extents[mu] % (2 * ranks) == 0)
        procs[mu] = ranks;
    return grid_create(MPI_COMM_WORLD, extents, procs);
}

static double *sample(const Grid *g, int site_reals, int number, void (*fill)(double *site, double label))
{
    double *field = checked_calloc(g->local_volume, site_reals * sizeof *field), *site = field;
    for (int t = g->offset[0]; t < g->offset[0] + g->local[0]; t++)
        for (int z = g->offset[3]; z < g->offset[3] + g->local[3]; z++)
            for (int y = g->offset[2]; y < g->offset[2] + g->local[2]; y++)
                for (int x = g->offset[1]; x < g->offset[1] + g->local[1]; x++, site += site_reals)
                    fill(site, ((t * 257.0 + z) * 257 + y) * 257 + x + 0.37 * number);
    return field;
}

/* Phases with a sum of zero, times a cyclic permutation. */
static void fill_links(double *site, double label)
{
    double complex(*u)[3][3] = (double complex(*)[3][3])site;
    for (int mu = 0; mu < 4; mu++) {
        double complex a = cexp(I * (label + mu)), b = cexp(I * (0.3 * label - mu)), phase[3] = {a, b, conj(a * b)};
        for (int i = 0; i < 3; i++)
            u[mu][i][(i + mu) % 3] = phase[i];
    }
}

static void fill_spinor(double *site, double label)
{
    for (int i = 0; i < FERMION_SITE_REALS; i++)
        site[i] = (label + 1) / (i - 7.3);
}

double *sample_links(const Grid *grid)
{
    return sample(grid, GAUGE_SITE_REALS, 0, fill_links);
}

double *sample_spinors(const Grid *grid, int number)
{
    return sample(grid, FERMION_SITE_REALS, number, fill_spinor);
}

void assert_same_field(const Grid *grid, const double *got, const double *want, int site_reals, int bits)
{
    size_t wrong = 0;
    for (size_t i = 0; i < (size_t)grid->local_volume * site_reals; i++)
        wrong += got[i] != (bits == 32 ? (float)want[i] : want[i]);
    assert_int_equal(wrong, 0);
}

Bytes load_file(const char *path)
{
    MPI_Barrier(MPI_COMM_WORLD);
    FILE *stream = fopen(path, "rb");
    assert_non_null(stream);
    fseek(stream, 0, SEEK_END);
    Bytes file = {.size = ftell(stream)};
    rewind(stream);
    file.data = checked_calloc(file.size + 1, 1);
    assert_int_equal(fread(file.data, 1, file.size, stream), file.size);
    fclose(stream);
    MPI_Barrier(MPI_COMM_WORLD);
    return file;
}

void save_file(const char *path, const void *data, size_t size)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        unlink(path);
        FILE *stream = fopen(path, "wb");
        assert_non_null(stream);
        assert_int_equal(fwrite(data, 1, size, stream), size);
        assert_int_equal(fclose(stream), 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

Record record_at(Bytes file, int index)
{
    for (size_t at = 0; at < file.size; index--) {
        unsigned char *header = file.data + at;
        assert_memory_equal(header, "\x45\x67\x89\xab\0\1", 6);
        Record record = {(const char *)header + 16, header[6], header + 144, 0};
        for (int i = 8; i < 16; i++)
            record.length = record.length << 8 | header[i];
        at += 144 + record.length + -record.length % 8;
        assert_true(at <= file.size);
        if (index == 0)
            return record;
    }
    return (Record){0};
}

Record record_named(Bytes file, const char *type)
{
    Record record;
    for (int i = 0; (record = record_at(file, i)).type && strcmp(record.type, type) != 0;)
        i++;
    assert_non_null(record.type);
    return record;
}

void add_record(Bytes *file, Record record)
{
    size_t size = 144 + record.length + -record.length % 8;
    file->data = checked_realloc(file->data, file->size + size, 1);
    unsigned char *header = memset(file->data + file->size, 0, size);
    file->size += size;
    memcpy(header, "\x45\x67\x89\xab\0\1", 6);
    header[6] = record.flags;
    for (int i = 0; i < 8; i++)
        header[15 - i] = record.length >> 8 * i;
    snprintf((char *)header + 16, 128, "%s", record.type);
    memcpy(header + 144, record.payload, record.length);
}

void add_text_record(Bytes *file, const char *type, const char *text)
{
    add_record(file, (Record){type, 0, (unsigned char *)text, strlen(text) + 1});
}

void save_edited(const char *path, Bytes file, const char *type, const char *old, const char *new)
{
    Bytes copy = {0};
    Record r;
    for (int i = 0; (r = record_at(file, i)).type; i++) {
        if (strcmp(r.type, type) != 0) {
            add_record(&copy, r);
        } else if (old) {
            char *text = (char *)r.payload, *at = memmem(text, r.length, old, strlen(old));
            assert_non_null(at);
            char *rest = at + strlen(old);
            char *edited =
                format_string("%.*s%s%.*s", (int)(at - text), text, new, (int)(text + r.length - rest), rest);
            add_text_record(&copy, type, edited);
            free(edited);
        }
    }
    save_file(path, copy.data, copy.size);
    free(copy.data);
}

void limit_file_size(long bytes)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = bytes < 0 ? limit.rlim_max : (rlim_t)bytes;
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

const char *failure_of(void (*body)(void *), void *argument)
{
    static char message[ERROR_MESSAGE_SIZE];
    error_catch(body, argument, message);
    return message;
}

typedef struct {
    const Grid *grid;
    const char *path;
    int position;
    bool compare_checksum;
    double *field;
} Read;

static void read_gauge(void *argument)
{
    const Read *r = argument;
    GaugeOrigin origin = gauge_file_read(r->grid, r->path, r->compare_checksum, r->field);
    gauge_origin_free(&origin);
}

static void read_fermion(void *argument)
{
    const Read *r = argument;
    fermion_file_read(r->grid, r->path, r->position, r->compare_checksum, r->field);
}

const char *try_gauge_read(const Grid *grid, const char *path, bool compare_checksum, double *links)
{
    return failure_of(read_gauge, &(Read){grid, path, 0, compare_checksum, links});
}

const char *try_fermion_read(const Grid *grid, const char *path, int position, bool compare_checksum, double *field)
{
    return failure_of(read_fermion, &(Read){grid, path, position, compare_checksum, field});
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        assert_string_equal(text, part);
}
