#include "hmc/chain.h"

#include "base/log.h"
#include "base/timer.h"
#include "io/text_file.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char checkpoint_file[] = "conf.save";

typedef struct {
    char text[64];
} FileName;

static FileName numbered_name(int store)
{
    FileName name;
    snprintf(name.text, sizeof name.text, "conf.%04d", store);
    return name;
}

bool chain_keeps(const Settings *settings, int trajectory)
{
    return settings->save_interval != 0 && trajectory != 0 && trajectory % settings->save_interval == 0;
}

static void refuse_to_replace(const Run *run, int store)
{
    FileName name = numbered_name(store);
    if (file_exists(&run->lattice->grid, name.text))
        fail("this run would replace %s: to carry on its chain set StartCondition = continue and InitialStoreCounter = "
             "readin, and for a new chain use another directory or a higher InitialStoreCounter",
             name.text);
}

void chain_require_free_names(const Run *run, const Chain *chain, int trajectories)
{
    enum { MOST_LOOKED_AT = 10000 }; /* each is looked at again before it is written */
    int64_t interval = run->settings.save_interval, end = (int64_t)chain->trajectory + trajectories;
    if (interval == 0)
        return;
    int64_t next = chain->trajectory == 0 ? interval : (chain->trajectory + interval - 1) / interval * interval;
    for (int n = 0; n < MOST_LOOKED_AT && next + n * interval < end; n++)
        refuse_to_replace(run, chain->store + n);
}

static void seed_streams(Chain *chain, int32_t seed)
{
    chain->numbers = random_stream(seed, chain->level);
    chain->slices = random_slice_stream(seed, chain->level);
}

static void resume_streams(Chain *chain, const ChainRecord *record, const char *path)
{
    if (record->next_trajectory != chain->trajectory)
        fail("%s says that trajectory %d is next, but %s was written before trajectory %d: correct %s", counter_file,
             chain->trajectory, path, record->next_trajectory, counter_file);
    if (record->seed != chain->seed || record->ranluxd_level != chain->level) {
        log_notice("Seed or RanluxdLevel differs from that of %s, so the random numbers are seeded anew", path);
        return;
    }
    seed_streams(chain, (int32_t)record->stream_seed);
    chain->numbers.position = record->ranlxd_position;
    chain->slices.position = record->ranlxs_position;
}

static void mind_existing_chain(const Run *run)
{
    const Settings *s = &run->settings;
    const Grid *grid = &run->lattice->grid;
    bool has_counter = file_exists(grid, counter_file), reads_counter = s->store_counter == STORE_COUNTER_READIN;
    if (has_counter && s->start != START_CONTINUE)
        fail(
            "StartCondition = %s would break the chain that %s points to: to carry it on set StartCondition = continue "
            "and InitialStoreCounter = readin, and for a new chain use another directory or remove %s",
            s->start == START_HOT ? "hot" : "cold", counter_file, counter_file);
    if (has_counter && !reads_counter)
        log_warning("InitialStoreCounter = %d begins a new chain at trajectory 0, in place of the one that %s points "
                    "to; readin would carry that on",
                    s->store_counter, counter_file);
    if (!has_counter && reads_counter && file_exists(grid, checkpoint_file))
        log_warning("there is a %s but no %s, so a new chain begins at trajectory 0", checkpoint_file, counter_file);
}

/* Existing ensembles show the masses of the doublet in their headers, with its kappa. */
static GaugeOutput header(const Run *run, int trajectory, double plaquette)
{
    const Settings *s = &run->settings;
    double kappa = s->kappa, mubar = s->mubar, epsbar = s->epsbar;
    for (const MonomialSettings *m = s->monomials; m < s->monomials + s->monomial_count; m++) {
        if (m->doublet) {
            kappa = m->kappa;
            mubar = m->mubar;
            epsbar = m->epsbar;
        }
    }
    MonomialSettings action = run_gauge_action(run);
    return (GaugeOutput){.bits = 64,
                         .verify = !s->disable_io_checks,
                         .trajectory = trajectory,
                         .plaquette = plaquette,
                         .beta = action.beta,
                         .c1 = action.c1,
                         .kappa = kappa,
                         .mu = s->mu / (2 * kappa),
                         .mubar = mubar / (2 * kappa),
                         .epsbar = epsbar / (2 * kappa)};
}

/* NaN if the header does not have it. */
static double stated_in(const GaugeOrigin *origin, const char *name)
{
    char label[32];
    int length = snprintf(label, sizeof label, " %s = ", name);
    const char *found = origin->xlf_info ? strstr(origin->xlf_info, label) : NULL;
    return found ? strtod(found + length, NULL) : NAN;
}

static void mind_couplings(const Run *run, const GaugeOrigin *origin, const char *path)
{
    GaugeOutput now = header(run, 0, 0);
    const struct {
        const char *name;
        double value, last_digit;
    } couplings[] = {{"beta", now.beta, 1e-12}, {"c2_rec", now.c1, 1e-6},    {"kappa", now.kappa, 1e-12},
                     {"mu", now.mu, 1e-12},     {"mubar", now.mubar, 1e-12}, {"epsilonbar", now.epsbar, 1e-12}};
    for (int n = 0; n < COUNT_OF(couplings); n++) {
        double before = stated_in(origin, couplings[n].name);
        if (fabs(before - couplings[n].value) > couplings[n].last_digit)
            log_warning("the chain goes on with another action: %s has %s = %.12g, but the input gives %.12g", path,
                        couplings[n].name, before, couplings[n].value);
    }
}

/* A file without our record says less, and may have been put in place on purpose. */
static void mind_trajectory(const Chain *chain, const GaugeOrigin *origin, const char *path)
{
    double last = stated_in(origin, "trajectory nr");
    if (fabs(last + 1 - chain->trajectory) > 0)
        log_warning("%s says that trajectory %d is next, but the header of %s is that of trajectory %.0f", counter_file,
                    chain->trajectory, path, last);
}

typedef struct {
    Run *run;
    const char *path;
    GaugeOrigin origin;
} Loading;

static void load_links(void *argument)
{
    Loading *loading = argument;
    loading->origin = run_read_links(loading->run, loading->path);
}

static void continue_from(Run *run, Chain *chain, const char *path, bool resumes)
{
    Loading loading = {.run = run, .path = path};
    char message[ERROR_MESSAGE_SIZE];
    if (!error_catch(load_links, &loading, message))
        fail("%s%s", message,
             resumes ? ". Bring that file back, or let nstore_counter name an earlier configuration, with the number "
                       "and the trajectory that follow it"
                     : "");
    if (resumes && loading.origin.has_chain) {
        resume_streams(chain, &loading.origin.chain, path);
        mind_couplings(run, &loading.origin, path);
    } else if (resumes && chain->trajectory > 0) {
        mind_trajectory(chain, &loading.origin, path);
    }
    gauge_origin_free(&loading.origin);
}

Chain chain_start(Run *run)
{
    const Settings *s = &run->settings;
    mind_existing_chain(run);
    StoreCounter counter = {0};
    bool resumes =
        s->store_counter == STORE_COUNTER_READIN && store_counter_read(&run->lattice->grid, counter_file, &counter);
    Chain chain = {.trajectory = counter.trajectory,
                   .store = s->store_counter == STORE_COUNTER_READIN ? counter.store : s->store_counter,
                   .seed = s->seed,
                   .level = s->luxury_level};
    seed_streams(&chain, random_run_seed(s->seed, chain.trajectory));

    const char *links = s->start == START_COLD  ? "cold"
                        : s->start == START_HOT ? "hot"
                        : counter.file[0]       ? counter.file
                                                : s->gauge_file;
    if (s->start == START_COLD) {
        gauge_set_unit(run->gauge);
    } else if (s->start == START_HOT) {
        gauge_set_random(run->gauge, &chain.numbers);
    } else {
        continue_from(run, &chain, links, resumes);
    }
    snprintf(chain.start, sizeof chain.start,
             "%.*s with plaquette %.12f, trajectory %d, store counter %d, random numbers from seed %d at %" PRIu64
             " and %" PRIu64,
             INPUT_PATH_SIZE, links, measure_loops(run->gauge, false).plaquette, chain.trajectory, chain.store,
             chain.numbers.seed, chain.numbers.position, chain.slices.position);
    return chain;
}

Checkpoint chain_next_checkpoint(const Run *run, Chain *chain, bool is_kept, double plaquette)
{
    if (is_kept)
        refuse_to_replace(run, chain->store++);
    Checkpoint checkpoint = {
        .store = chain->store, .trajectory = chain->trajectory, .plaquette = plaquette, .is_kept = is_kept};
    snprintf(checkpoint.file, sizeof checkpoint.file, "%.31s",
             is_kept && run->settings.gauge_write_bits == 64 ? numbered_name(chain->store - 1).text : checkpoint_file);
    return checkpoint;
}

static void write_links(Run *run, const Chain *chain, const char *path, int bits, double plaquette)
{
    ChainRecord record = {
        chain->seed,       chain->level, chain->numbers.seed, chain->numbers.position, chain->slices.position,
        chain->trajectory, chain->store};
    GaugeOutput output = header(run, chain->trajectory - 1, plaquette);
    output.chain = &record;
    output.bits = bits;
    run_write_links(run, path, &output);
}

void chain_store(Run *run, const Chain *chain, const Checkpoint *checkpoint)
{
    write_links(run, chain, checkpoint->file, 64, checkpoint->plaquette);
    timer_start("write_small_files");
    store_counter_write(&run->lattice->grid, counter_file, chain->store, chain->trajectory, checkpoint->file);
    timer_stop();
}

void chain_store_copy(Run *run, const Chain *chain, const Checkpoint *checkpoint)
{
    FileName name = numbered_name(checkpoint->store - 1);
    if (!file_exists(&run->lattice->grid, name.text))
        write_links(run, chain, name.text, run->settings.gauge_write_bits, checkpoint->plaquette);
}

void chain_dump(Run *run, const Chain *chain)
{
    FileName name;
    snprintf(name.text, sizeof name.text, "conf_monomial_solve_fail.%06d.%04d", chain->trajectory, chain->store);
    GaugeOutput output = header(run, chain->trajectory, measure_loops(run->gauge, false).plaquette);
    output.allow_bad_links = true;
    run_write_links(run, name.text, &output);
}
