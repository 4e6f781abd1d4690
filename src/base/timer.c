#include "base/timer.h"

#include "base/log.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct Timer {
    char *path;
    const char *label, *name; /* the ends of path: "group:name" and "name" */
    int depth;
    long calls;
    double started, total;
    struct Timer *parent, *first_child, *sibling;
} Timer;

static Timer root = {.path = "", .depth = -1};
static Timer *running = &root;
static void (*wait_for_device)(void);

double wall_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void timer_set_wait(void (*wait)(void))
{
    wait_for_device = wait;
}

static double settled_time(void)
{
    if (wait_for_device)
        wait_for_device();
    return wall_time();
}

void timer_start_for(const char *group, const char *name)
{
    char *path = format_string("%s/%s%s%s", running->path, group ? group : "", group ? ":" : "", name);
    Timer **link = &running->first_child;
    while (*link && strcmp((*link)->path, path) != 0)
        link = &(*link)->sibling;
    if (*link) {
        free(path);
    } else {
        *link = checked_calloc(1, sizeof(Timer));
        **link = (Timer){.path = path,
                         .label = path + strlen(running->path) + 1,
                         .name = path + strlen(path) - strlen(name),
                         .depth = running->depth + 1,
                         .parent = running};
    }
    running = *link;
    running->started = settled_time();
}

void timer_start(const char *name)
{
    timer_start_for(NULL, name);
}

double timer_stop(void)
{
    REQUIRE(running != &root);
    double seconds = settled_time() - running->started;
    running->calls++;
    running->total += seconds;
    log_line(1, "# : Time for %s %e s level: %d proc_id: 0 %s", running->name, seconds, running->depth, running->path);
    running = running->parent;
    return seconds;
}

static double total_of_children(const Timer *timer)
{
    double total = 0;
    for (const Timer *child = timer->first_child; child; child = child->sibling)
        total += child->total;
    return total;
}

enum { LABEL_WIDTH = 52 };

static void summarise_children(const Timer *parent, double whole)
{
    for (const Timer *t = parent->first_child; t; t = t->sibling) {
        log_line(0, "# %*s%-*s %9ld %11.4f %11.4f %6.1f%%", 2 * t->depth, "", LABEL_WIDTH - 2 * t->depth, t->label,
                 t->calls, t->total, t->total - total_of_children(t), 100 * t->total / whole);
        summarise_children(t, whole);
    }
}

void timer_summary(void)
{
    log_line(0, "# %-*s %9s %11s %11s %7s", LABEL_WIDTH, "Timer", "calls", "total/s", "self/s", "share");
    summarise_children(&root, total_of_children(&root));
}

static void free_children(Timer *parent)
{
    while (parent->first_child) {
        Timer *child = parent->first_child;
        parent->first_child = child->sibling;
        free_children(child);
        free(child->path);
        free(child);
    }
}

void timer_reset(void)
{
    free_children(&root);
    running = &root;
}
