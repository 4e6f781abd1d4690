#include "hmc/chain.h"

#include "base/log.h"
#include "io/text_file.h"

#include <stdio.h>

static const char counter_file[] = "nstore_counter";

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

Chain chain_start(Run *run)
{
    const Settings *s = &run->settings;
    const Grid *grid = &run->lattice->grid;
    if (s->start != START_CONTINUE && file_exists(grid, counter_file))
        fail(
            "StartCondition = %s would break the chain that %s points to: to carry it on set StartCondition = continue "
            "and InitialStoreCounter = readin, and for a new chain use another directory or remove %s",
            s->start == START_HOT ? "hot" : "cold", counter_file, counter_file);
    StoreCounter counter = {0};
    bool resumes = s->store_counter == STORE_COUNTER_READIN && store_counter_read(grid, counter_file, &counter);
    Chain chain = {.trajectory = counter.trajectory,
                   .store = s->store_counter == STORE_COUNTER_READIN ? counter.store : s->store_counter,
                   .seed = s->seed,
                   .level = s->luxury_level};
    for (int n = 0, store = chain.store; n < s->run_length && store < chain.store + 10000; n++)
        if (chain_keeps(s, chain.trajectory + n))
            refuse_to_replace(run, store++);
    seed_streams(&chain, random_run_seed(s->seed, chain.trajectory));

    if (s->start == START_COLD) {
        gauge_set_unit(run->gauge);
    } else if (s->start == START_HOT) {
        gauge_set_random(run->gauge, &chain.numbers);
    } else {
        const char *path = counter.file[0] ? counter.file : s->gauge_file;
        GaugeOrigin origin = run_read_links(run, path);
        if (resumes && origin.has_chain)
            resume_streams(&chain, &origin.chain, path);
        gauge_origin_free(&origin);
    }
    return chain;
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
    return (GaugeOutput){.bits = s->gauge_write_bits,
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

void chain_store(Run *run, Chain *chain, double plaquette)
{
    FileName name = {"conf.save"};
    if (chain_keeps(&run->settings, chain->trajectory - 1)) {
        refuse_to_replace(run, chain->store);
        name = numbered_name(chain->store++);
    }
    ChainRecord record = {
        chain->seed,       chain->level, chain->numbers.seed, chain->numbers.position, chain->slices.position,
        chain->trajectory, chain->store};
    GaugeOutput output = header(run, chain->trajectory - 1, plaquette);
    output.chain = &record;
    run_write_links(run, name.text, &output);
    store_counter_write(&run->lattice->grid, counter_file, chain->store, chain->trajectory, name.text);
}

void chain_dump(Run *run, const Chain *chain)
{
    FileName name;
    snprintf(name.text, sizeof name.text, "conf_monomial_solve_fail.%06d.%04d", chain->trajectory, chain->store);
    GaugeOutput output = header(run, chain->trajectory, measure_loops(run->gauge, false).plaquette);
    output.allow_bad_links = true;
    run_write_links(run, name.text, &output);
}
