#include "program/program.h"

#include "base/log.h"
#include "base/timer.h"
#include "base/version.h"
#include "io/profile_file.h"

#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    Program program;
    int argc;
    char **argv;
    void (*body)(Run *run);
    bool options_are_bad; /* said only under MPI, so that one rank says it */
    char complaint[ERROR_MESSAGE_SIZE];
    Run run;
} Start;

static void print_and_free(char *text)
{
    fputs(text, stdout);
    free(text);
}

/* Returns whether the command line asks for no more than a text. It works without MPI, as on a login node. */
static bool answer_request(const Start *start)
{
    Request request = start->run.options.request;
    if (request == REQUEST_HELP)
        print_and_free(options_usage(start->program));
    else if (request == REQUEST_KEYS)
        print_and_free(input_key_reference());
    else if (request == REQUEST_VERSION)
        printf("%s (Torsion) %s, commit %s\n", program_name(start->program), version_number(), version_commit());
    return request != REQUEST_RUN && request != REQUEST_CHECK;
}

static void read_options(void *argument)
{
    Start *start = argument;
    start->run.options = options_parse(start->program, start->argc, start->argv);
}

static void read_input(Start *start)
{
    Run *run = &start->run;
    Settings *settings = &run->settings;
    settings_read(settings, start->program, run->options.input_file);
    if (run->options.backend_given)
        settings->backend = run->options.backend;
    log_set_level(settings->debug_level);
    if (log_shows(0) &&
        (start->program == PROGRAM_HMC || run->options.verbose || run->options.request == REQUEST_CHECK))
        print_and_free(settings_echo(settings));
    if (start->program == PROGRAM_HMC)
        settings_log_action(settings);
}

void program_choose_threads(int wanted)
{
    MPI_Comm node;
    int ranks = 1;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &ranks);
    MPI_Comm_free(&node);
    int share = (int)sysconf(_SC_NPROCESSORS_ONLN) / ranks, usable = omp_get_num_procs();
    usable = share < 1 ? 1 : share < usable ? share : usable;
    if (wanted > usable)
        log_notice("OmpNumThreads = %d, but each rank has only %d processor(s), and runs as many threads", wanted,
                   usable);
    if (wanted > 0 || !getenv("OMP_NUM_THREADS"))
        omp_set_num_threads(wanted > 0 && wanted < usable ? wanted : usable);
}

static void create_lattice(Run *run)
{
    static const Placement placement[] = {
        [BACKEND_AUTO] = ON_GPU_IF_ANY, [BACKEND_CPU] = ON_CPU, [BACKEND_CUDA] = ON_GPU};
    const Settings *s = &run->settings;
    LatticeRequest request = {.placement = placement[s->backend]};
    memcpy(request.extents, s->extents, sizeof request.extents);
    memcpy(request.procs, s->procs, sizeof request.procs);
    memcpy(request.partition, run->options.partition, sizeof request.partition);
    program_choose_threads(s->threads);
    run->lattice = lattice_create(MPI_COMM_WORLD, &request);
    run->gauge = gauge_create(run->lattice);
    const int *procs = run->lattice->grid.procs;
    log_line(0, "# Back end: %s, on %d x %d x %d x %d ranks (t, x, y, z)", run->lattice->backend.description, procs[0],
             procs[1], procs[2], procs[3]);
}

static void do_run(void *argument)
{
    Start *start = argument;
    Run *run = &start->run;
    if (start->options_are_bad)
        fail("%s", start->complaint);
    log_line(0, "# %s of Torsion %s, commit %s", program_name(start->program), version_number(), version_commit());
    read_input(start);
    if (run->options.request == REQUEST_CHECK) {
        log_line(0, "# %s is a valid input.", run->options.input_file);
        return;
    }
    create_lattice(run);
    start->body(run);
    timer_summary();
    profile_files_write(run->lattice, start->program, &run->options);
    log_line(0, "# Fields took at most %.3f GB on each rank.", 1e-9 * (double)run->lattice->most_bytes_in_use);
    gauge_destroy(run->gauge);
    lattice_destroy(run->lattice);
    timer_reset();
}

/* If all ranks have failed, one speaks for them. A rank that finds itself alone speaks and ends the others. */
static void end_after_error(MPI_Comm failed, int rank, const char *message)
{
    enum { PATIENCE_SECONDS = 5 };
    MPI_Request all_here;
    int together = 0;
    MPI_Ibarrier(failed, &all_here);
    for (double deadline = wall_time() + PATIENCE_SECONDS; !together && wall_time() < deadline; usleep(1000))
        MPI_Test(&all_here, &together, MPI_STATUS_IGNORE);
    if (!together) {
        fprintf(stderr, "Error on rank %d: %s\n", rank, message);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    if (rank == 0)
        fprintf(stderr, "Error: %s\n", message);
}

int program_under_mpi(bool many_threads, void (*body)(void *), void *argument)
{
    signal(SIGXFSZ, SIG_IGN); /* so that the write fails, and is reported */
    int provided = 0, rank = 0;
    MPI_Comm failed;
    MPI_Init_thread(NULL, NULL, many_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_dup(MPI_COMM_WORLD, &failed);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    log_set_speaker(rank == 0);
    char message[ERROR_MESSAGE_SIZE];
    bool well = error_catch(body, argument, message);
    if (!well)
        end_after_error(failed, rank, message);
    MPI_Comm_free(&failed);
    MPI_Finalize();
    return well ? EXIT_SUCCESS : EXIT_FAILURE;
}

int program_main(Program program, int argc, char **argv, void (*body)(Run *run))
{
    static Start start;
    start = (Start){.program = program, .argc = argc, .argv = argv, .body = body};
    start.options_are_bad = !error_catch(read_options, &start, start.complaint);
    if (!start.options_are_bad && answer_request(&start))
        return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
    return program_under_mpi(program == PROGRAM_INVERT || start.run.options.thread_multiple, do_run, &start);
}
