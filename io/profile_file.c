#include "io/profile_file.h"

#include "base/json.h"
#include "base/log.h"
#include "base/timer.h"
#include "base/timer_tree.h"
#include "base/version.h"
#include "io/text_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const Lattice *lattice;
    Program program;
    const Options *options;
    char *path, *text;
} Output;

/* Ranks need not have the same timers, so all follow the tree of rank 0. */
static void print_paths(FILE *stream, const Timer *parent)
{
    for (const Timer *t = parent->first_child; t; t = t->sibling) {
        fwrite(t->path, 1, strlen(t->path) + 1, stream);
        print_paths(stream, t);
    }
}

static const Timer *timer_at(const Timer *parent, const char *path)
{
    const Timer *found = strcmp(parent->path, path) == 0 ? parent : NULL;
    for (const Timer *t = parent->first_child; t && !found; t = t->sibling)
        found = timer_at(t, path);
    return found;
}

typedef struct {
    double sums[2];   /* of seconds and bytes */
    double maxima[2]; /* of seconds and minus seconds */
} Spread;

/* Collective. One for each timer of rank 0, parents before children, for free(). */
static Spread *spread_over_ranks(const Grid *grid)
{
    char *paths = NULL;
    size_t length = 0, count = 0;
    FILE *stream = open_memstream(&paths, &length);
    print_paths(stream, timer_root());
    fclose(stream);
    MPI_Bcast(&length, sizeof length, MPI_BYTE, 0, grid->comm);
    paths = checked_realloc(paths, length + 1, 1);
    MPI_Bcast(paths, (int)length, MPI_BYTE, 0, grid->comm);
    Spread *spreads = checked_calloc(1, sizeof(Spread));
    for (const char *path = paths; path < paths + length; path += strlen(path) + 1, count++) {
        const Timer *t = timer_at(timer_root(), path);
        Spread spread = t ? (Spread){{t->seconds, t->bytes}, {t->seconds, -t->seconds}} : (Spread){0};
        grid_sum(grid, spread.sums, 2);
        grid_max(grid, spread.maxima, 2);
        spreads = checked_realloc(spreads, count + 1, sizeof(Spread));
        spreads[count] = spread;
    }
    free(paths);
    return spreads;
}

static void print_text(FILE *stream, const char *key, const char *text)
{
    fprintf(stream, "\"%s\": ", key);
    json_string(stream, text);
    fputs(", ", stream);
}

static const Spread *print_children(FILE *stream, const Timer *parent, const Spread *spread, int ranks)
{
    fputc('[', stream);
    for (const Timer *t = parent->first_child; t; t = t->sibling) {
        fprintf(stream, "\n%*s{", 2 * t->depth + 2, "");
        print_text(stream, "name", t->name);
        print_text(stream, "group", t->group);
        fprintf(stream,
                "\"calls\": %ld, \"seconds\": %.9f, \"iterations\": %ld, \"bytes\": %.0f, "
                "\"seconds_over_ranks\": {\"min\": %.9f, \"mean\": %.9f, \"max\": %.9f}, \"children\": ",
                t->calls, t->seconds, t->iterations, spread->sums[1], fabs(spread->maxima[1]), spread->sums[0] / ranks,
                spread->maxima[0]);
        spread = print_children(stream, t, spread + 1, ranks);
        fputs(t->sibling ? "}," : "}", stream);
    }
    fputc(']', stream);
    return spread;
}

static void print_profile(FILE *stream, const Output *output)
{
    const Grid *grid = &output->lattice->grid;
    Spread *spreads = spread_over_ranks(grid);
    fputs("{\"format\": 1, ", stream);
    print_text(stream, "program", program_name(output->program));
    print_text(stream, "version", version_number());
    print_text(stream, "commit", version_commit());
    print_text(stream, "input", output->options->input_file);
    print_text(stream, "backend", output->lattice->backend.description);
    fprintf(stream, "\"extents\": [%d, %d, %d, %d], \"ranks\": %d, \"timers\": ", grid->global[0], grid->global[1],
            grid->global[2], grid->global[3], grid->size);
    if (grid->rank == 0)
        print_children(stream, timer_root(), spreads, grid->size);
    fputs("}\n", stream);
    free(spreads);
}

/* Collective. The time on this rank's clock at which the trace begins. The clocks of nodes share no origin, so they are
 * compared at a barrier. */
static double trace_origin(const Grid *grid, const Trace *trace)
{
    MPI_Barrier(grid->comm);
    double now = wall_time(), length = trace->count ? now - trace->events[0].started : 0;
    grid_max(grid, &length, 1);
    return now - length;
}

/* In whole nanoseconds, so that rounding lets no call outlast its caller. */
static double microseconds(double seconds)
{
    return 1e-3 * round(1e9 * fmax(seconds, 0));
}

static void print_events(FILE *stream, const Grid *grid, const Trace *trace, long count)
{
    double origin = trace_origin(grid, trace);
    fprintf(stream, "%s\n{\"name\": \"process_name\", \"ph\": \"M\", \"pid\": %d, \"args\": {\"name\": \"rank %d\"}}",
            grid->rank ? "," : "", grid->rank + 1, grid->rank);
    for (long n = 0; n < count; n++) {
        const TimerEvent *event = &trace->events[n];
        double start = microseconds(event->started - origin);
        fputs(",\n{", stream);
        print_text(stream, "name", event->timer->label);
        fprintf(stream, "\"ph\": \"X\", \"pid\": %d, \"tid\": %d, \"ts\": %.3f, \"dur\": %.3f}", grid->rank + 1,
                grid->rank + 1, start, microseconds(event->started + event->seconds - origin) - start);
    }
}

/* Collective. Rank 0 prints the texts of all ranks in turn. */
static void print_from_all(FILE *stream, const Grid *grid, const char *text, int length)
{
    int *lengths = checked_calloc(grid->size, 2 * sizeof(int)), *starts = lengths + grid->size, total = 0;
    MPI_Gather(&length, 1, MPI_INT, lengths, 1, MPI_INT, 0, grid->comm);
    for (int rank = 0; rank < grid->size; total += lengths[rank++])
        starts[rank] = total;
    char *all = checked_calloc(total + 1, 1);
    MPI_Gatherv(text, length, MPI_BYTE, all, lengths, starts, MPI_BYTE, 0, grid->comm);
    fputs(all, stream);
    free(all);
    free(lengths);
}

/* The Trace Event format. The ranks share the limit on the number of calls. */
static void print_trace(FILE *stream, const Output *output)
{
    const Grid *grid = &output->lattice->grid;
    const Trace *trace = timer_trace();
    long share = TRACE_MAX_EVENTS / grid->size, count = trace->count < share ? trace->count : share;
    if (count < trace->count + trace->dropped)
        log_warning("the trace holds only the first %ld of %ld calls", count, trace->count + trace->dropped);
    char *text = NULL;
    size_t length = 0;
    FILE *events = open_memstream(&text, &length);
    print_events(events, grid, trace, count);
    fclose(events);
    fputs("{\"displayTimeUnit\": \"ms\", \"traceEvents\": [", stream);
    print_from_all(stream, grid, text, (int)length);
    fputs("]}\n", stream);
    free(text);
}

static void replace_file(void *argument)
{
    const Output *output = argument;
    text_file_replace(&output->lattice->grid, output->path, "%s", output->text);
}

static void write_file(Output output, const char *kind, void (*print)(FILE *, const Output *))
{
    size_t length = 0;
    FILE *stream = open_memstream(&output.text, &length);
    print(stream, &output);
    fclose(stream);
    output.path = format_string("%s.%s.%s.json", output.options->output_stem, program_name(output.program), kind);
    char message[ERROR_MESSAGE_SIZE];
    if (!error_catch(replace_file, &output, message))
        log_warning("the %s is lost: %s", kind, message);
    free(output.path);
    free(output.text);
}

void profile_files_write(const Lattice *lattice, Program program, const Options *options)
{
    Output output = {.lattice = lattice, .program = program, .options = options};
    write_file(output, "profile", print_profile);
    double traced = timer_trace()->count > 0;
    grid_max(&lattice->grid, &traced, 1);
    if (traced > 0)
        write_file(output, "trace", print_trace);
}
