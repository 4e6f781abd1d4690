#include "io/field_data.h"

#include "base/error.h"
#include "io/background.h"

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

typedef struct {
    const Grid *grid;
    const char *path;
    const FieldFormat *format;
    const double *source; /* when writing */
    double *target;       /* when reading, unless the data are only checked */

    int site_bytes, chunk_sites;
    unsigned char *buffers; /* two chunks, used in turn */
    MPI_File file;
    MPI_Datatype site_type;
    char problem[ERROR_MESSAGE_SIZE];
} Transfer;

static int site_bytes(const FieldFormat *format)
{
    return format->site_reals * format->bits / 8;
}

int64_t field_record_bytes(const Grid *grid, const FieldFormat *format)
{
    return grid->global_volume * site_bytes(format);
}

int64_t field_site_position(const Grid *grid, int site)
{
    int64_t position = 0, stride = 1;
    for (int i = 1; i <= 4; i++) {
        int mu = i % 4;
        position += stride * (grid->offset[mu] + site % grid->local[mu]);
        site /= grid->local[mu];
        stride *= grid->global[mu];
    }
    return position;
}

static void encode(unsigned char *bytes, const double *reals, int count, int bits)
{
    if (bits == 64)
        for (int i = 0; i < count; i++) {
            uint64_t word;
            memcpy(&word, reals + i, 8);
            memcpy(bytes + 8 * i, &(uint64_t){htobe64(word)}, 8);
        }
    else
        for (int i = 0; i < count; i++) {
            uint32_t word;
            memcpy(&word, &(float){(float)reals[i]}, 4);
            memcpy(bytes + 4 * i, &(uint32_t){htobe32(word)}, 4);
        }
}

static void decode(double *reals, const unsigned char *bytes, int count, int bits)
{
    if (bits == 64)
        for (int i = 0; i < count; i++) {
            uint64_t word;
            memcpy(&word, bytes + 8 * i, 8);
            memcpy(reals + i, &(uint64_t){be64toh(word)}, 8);
        }
    else
        for (int i = 0; i < count; i++) {
            uint32_t word;
            float real;
            memcpy(&word, bytes + 4 * i, 4);
            memcpy(&real, &(uint32_t){be32toh(word)}, 4);
            reals[i] = real;
        }
}

/* Converts one site to or from its bytes in the file, and tells whether it is good. */
static bool convert_site(const Transfer *t, int site, unsigned char *bytes)
{
    const FieldFormat *f = t->format;
    size_t first = (size_t)site * f->site_reals;
    if (t->source) {
        encode(bytes, t->source + first, f->site_reals, f->bits);
        return !f->site_is_good || f->site_is_good(t->source + first);
    }
    if (!t->target)
        return true;
    decode(t->target + first, bytes, f->site_reals, f->bits);
    return !f->site_is_good || f->site_is_good(t->target + first);
}

static uint32_t rotate_left(uint32_t word, int bits)
{
    return word << bits | word >> (-bits & 31);
}

/* A rank that meets an error keeps its first one and goes on with the collective calls, so that no other hangs. */
static void note_problem(Transfer *t, const char *reason)
{
    if (!t->problem[0])
        snprintf(t->problem, sizeof t->problem, "cannot %s %s: %s", t->source ? "write" : "read", t->path, reason);
}

static void note_result(Transfer *t, int result)
{
    if (result == MPI_SUCCESS)
        return;
    char reason[MPI_MAX_ERROR_STRING];
    MPI_Error_string(result, reason, &(int){0});
    note_problem(t, reason);
}

static void raise_problem(const Transfer *t)
{
    grid_check(t->grid, t->problem[0] ? t->problem : NULL);
}

/* 0 for the chunks before the first and after the last. */
static int sites_in_chunk(const Transfer *t, int chunk)
{
    int left = t->grid->local_volume - chunk * t->chunk_sites;
    return chunk < 0 || left < 0 ? 0 : left < t->chunk_sites ? left : t->chunk_sites;
}

static unsigned char *chunk_buffer(const Transfer *t, int chunk)
{
    return t->buffers + (size_t)(chunk & 1) * t->chunk_sites * t->site_bytes;
}

static void move_chunk(Transfer *t, int chunk)
{
    int sites = sites_in_chunk(t, chunk), moved = 0;
    if (sites == 0)
        return;
    MPI_Offset first = (MPI_Offset)chunk * t->chunk_sites;
    MPI_Status status;
    void *buffer = chunk_buffer(t, chunk);
    int result = t->source ? MPI_File_write_at_all(t->file, first, buffer, sites, t->site_type, &status)
                           : MPI_File_read_at_all(t->file, first, buffer, sites, t->site_type, &status);
    note_result(t, result);
    if (result == MPI_SUCCESS && (MPI_Get_count(&status, t->site_type, &moved), moved != sites))
        note_problem(t, "only a part of the field got through");
}

/* All ranks have boxes of one size, and so take the same number of steps. */
static FieldReport move_and_convert(Transfer *t)
{
    uint32_t a = 0, b = 0;
    int64_t bad_site = INT64_MAX;
    int chunks = (t->grid->local_volume - 1) / t->chunk_sites + 1;
    for (int step = 0; step <= chunks; step++) {
        int moving = t->source ? step - 1 : step, converting = t->source ? step : step - 1;
        int sites = sites_in_chunk(t, converting);
#pragma omp parallel if (chunks > 1)
        {
#pragma omp master
            move_chunk(t, moving);
#pragma omp for schedule(dynamic, 128) reduction(^ : a, b) reduction(min : bad_site) nowait
            for (int i = 0; i < sites; i++) {
                int site = converting * t->chunk_sites + i;
                int64_t position = field_site_position(t->grid, site);
                unsigned char *bytes = chunk_buffer(t, converting) + (size_t)i * t->site_bytes;
                if (!convert_site(t, site, bytes) && position < bad_site)
                    bad_site = position;
                uint32_t crc = crc32(0, bytes, t->site_bytes);
                a ^= rotate_left(crc, position % 29);
                b ^= rotate_left(crc, position % 31);
            }
        }
    }
    uint32_t sums[2] = {a, b};
    MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_UINT32_T, MPI_BXOR, t->grid->comm);
    MPI_Allreduce(MPI_IN_PLACE, &bad_site, 1, MPI_INT64_T, MPI_MIN, t->grid->comm);
    return (FieldReport){{sums[0], sums[1]}, bad_site == INT64_MAX ? -1 : bad_site};
}

/* The file type is the rank's part of one time slice, which the view repeats from the rank's first slice on. */
static void set_view(Transfer *t, int64_t offset)
{
    const Grid *g = t->grid;
    MPI_Datatype slice;
    MPI_Type_create_subarray(3, g->global + 1, g->local + 1, g->offset + 1, MPI_ORDER_FORTRAN, t->site_type, &slice);
    MPI_Type_commit(&slice);
    MPI_Offset start = offset + field_record_bytes(g, t->format) / g->global[0] * g->offset[0];
    note_result(t, MPI_File_set_view(t->file, start, t->site_type, slice, "native", MPI_INFO_NULL));
    MPI_Type_free(&slice);
}

/* The file gets a communicator without the grid's topology, from which MPI would guess another order of the sites. */
static void open_file(Transfer *t)
{
    if (strlen(t->path) > FIELD_MAX_PATH)
        fail("the path %s has more than %d characters, too many for MPI-IO: use a relative path or a symbolic link",
             t->path, FIELD_MAX_PATH);
    background_wait_for_turn();
    MPI_Comm plain;
    MPI_Comm_split(t->grid->comm, 0, t->grid->rank, &plain);
    note_result(t,
                MPI_File_open(plain, t->path, t->source ? MPI_MODE_WRONLY : MPI_MODE_RDONLY, MPI_INFO_NULL, &t->file));
    MPI_Comm_free(&plain);
    raise_problem(t);
}

static FieldReport transfer(Transfer *t, int64_t offset)
{
    REQUIRE(t->format->bits == 32 || t->format->bits == 64);
    t->site_bytes = site_bytes(t->format);
    t->chunk_sites = FIELD_CHUNK_BYTES / t->site_bytes;
    t->chunk_sites = sites_in_chunk(t, 0);
    open_file(t);
    t->buffers = checked_calloc(2 * t->chunk_sites, t->site_bytes);
    MPI_Type_contiguous(t->site_bytes, MPI_BYTE, &t->site_type);
    MPI_Type_commit(&t->site_type);
    set_view(t, offset);

    FieldReport report = move_and_convert(t);

    if (t->source)
        note_result(t, MPI_File_sync(t->file));
    note_result(t, MPI_File_close(&t->file));
    MPI_Type_free(&t->site_type);
    free(t->buffers);
    raise_problem(t);
    return report;
}

FieldReport field_data_read(const Grid *grid, const char *path, int64_t offset, const FieldFormat *format,
                            double *field)
{
    return transfer(&(Transfer){.grid = grid, .path = path, .format = format, .target = field}, offset);
}

FieldReport field_data_write(const Grid *grid, const char *path, int64_t offset, const FieldFormat *format,
                             const double *field)
{
    return transfer(&(Transfer){.grid = grid, .path = path, .format = format, .source = field}, offset);
}
