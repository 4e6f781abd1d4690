/* Mutated files are either refused with their name or give the very field that was stored. FUZZ_ROUNDS and FUZZ_SEED in
 * the environment choose a longer or another run. */
#include "tests/support/files.h"

#include <stdlib.h>
#include <string.h>

static unsigned short generator[3];

static long setting(const char *name, long fallback)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : fallback;
}

static size_t below(size_t limit)
{
    REQUIRE(limit > 0);
    return nrand48(generator) % limit;
}

static const char *const snippets[] = {"<",
                                       ">",
                                       "</",
                                       "&",
                                       "&#0;",
                                       "&amp;",
                                       "<![CDATA[",
                                       "<!--",
                                       " ",
                                       "-",
                                       "0",
                                       "0x",
                                       "\xff",
                                       "<lx>2</lx>",
                                       "<a/>",
                                       "%n",
                                       "4294967298",
                                       "<!DOCTYPE a>",
                                       "99999999999999999999999"};

/* Drops, repeats or changes the content of one record, and keeps the file well formed. */
static Bytes mutate_records(Bytes file, int count)
{
    Bytes copy = {0};
    int chosen = below(count);
    for (int i = 0; i < count; i++) {
        Record r = record_at(file, i);
        int kind = i == chosen ? (int)below(8) : -1;
        if (kind < 2) {
            for (int copies = kind < 0 ? 1 : 2 * kind; copies > 0; copies--)
                add_record(&copy, r);
            continue;
        }
        const char *snippet = snippets[below(COUNT_OF(snippets))];
        size_t at = below(r.length), size = strlen(snippet), repeats = kind == 2 ? below(400) : 1;
        size_t resume = kind == 3 ? at + below(r.length - at) : at;
        unsigned char *payload = checked_calloc(r.length + repeats * size, 1), *end = mempcpy(payload, r.payload, at);
        while (repeats--)
            end = mempcpy(end, snippet, size);
        end = mempcpy(end, r.payload + resume, r.length - resume);
        add_record(&copy, (Record){r.type, r.flags, payload, end - payload});
        free(payload);
    }
    return copy;
}

/* Cuts the file, or changes a few bytes in the header or the payload of one record. */
static Bytes mutate_bytes(Bytes file, int count)
{
    Bytes copy = {memcpy(checked_calloc(file.size, 1), file.data, file.size), file.size};
    Record r = record_at(copy, below(count));
    unsigned char *header = r.payload - 144;
    int kind = below(6);
    if (kind == 0)
        copy.size = below(file.size);
    else if (kind == 1)
        memset(header + 16, 'a', 128);
    else
        for (int n = 1 + below(3); n > 0; n--)
            header[below(kind == 2 ? 16 : 144 + r.length)] ^= 1 + below(255);
    return copy;
}

static void fuzz(const Grid *grid, Bytes file, const double *stored, int site_reals)
{
    int count = 0;
    while (record_at(file, count).type)
        count++;
    long seed = setting("FUZZ_SEED", 1), rounds = setting("FUZZ_ROUNDS", 1000), refused = 0;
    memcpy(generator, (unsigned short[]){site_reals, seed, seed >> 16}, sizeof generator);
    double *got = checked_calloc(grid->local_volume, site_reals * sizeof *got);
    for (long round = 0; round < rounds; round++) {
        Bytes mutant = below(2) ? mutate_records(file, count) : mutate_bytes(file, count);
        save_file("mutant", mutant.data, mutant.size);
        free(mutant.data);
        memset(got, 0, grid->local_volume * site_reals * sizeof *got);
        const char *message = site_reals == GAUGE_SITE_REALS ? try_gauge_read(grid, "mutant", true, got)
                                                             : try_fermion_read(grid, "mutant", 0, true, got);
        refused += message[0] != '\0';
        if (message[0])
            assert_contains(message, "mutant");
        else
            assert_same_field(grid, got, stored, site_reals, 32);
    }
    assert_in_range(refused, rounds / 4, rounds - rounds / 20);
    free(got);
}

static void mutated_gauge_files(void **state)
{
    (void)state;
    Grid grid = split_grid(8, 2, 2, 2, 0);
    double *links = sample_links(&grid);
    gauge_file_write(&grid, "conf", &(GaugeOutput){.bits = 32, .chain = &(ChainRecord){.seed = 7}}, links);
    Bytes ildg = load_file("conf"), scidac = {0};
    fuzz(&grid, ildg, links, GAUGE_SITE_REALS);

    Record data = record_named(ildg, "ildg-binary-data");
    data.type = "scidac-binary-data";
    add_text_record(&scidac, "scidac-private-file-xml", "<scidacFile><dims>2 2 2 8 </dims></scidacFile>");
    add_text_record(&scidac, "scidac-private-record-xml", "<scidacRecord><precision>F</precision></scidacRecord>");
    add_record(&scidac, data);
    add_record(&scidac, record_named(ildg, "scidac-checksum"));
    fuzz(&grid, scidac, links, GAUGE_SITE_REALS);
    free(ildg.data), free(scidac.data), free(links);
    grid_destroy(&grid);
}

static void mutated_fermion_files(void **state)
{
    (void)state;
    Grid grid = split_grid(8, 2, 2, 2, 0);
    double *field = sample_spinors(&grid, 0);
    PropagatorFile *output = propagator_open(&grid, "prop", true, NULL);
    propagator_write(
        output, &(Solution){.flavours = 1, .field = {field}, .bits = 32, .header = true, .last = true, .solver = "CG"});
    propagator_close(output);
    Bytes file = load_file("prop");
    fuzz(&grid, file, field, FERMION_SITE_REALS);
    free(file.data), free(field);
    grid_destroy(&grid);
}

/* MPI_THREAD_FUNNELED also takes the propagator through the path without a writer thread. */
int main(void)
{
    const struct CMUnitTest tests[] = {FILE_TEST(mutated_gauge_files), FILE_TEST(mutated_fermion_files)};
    return run_file_tests(tests, COUNT_OF(tests), MPI_THREAD_FUNNELED);
}
