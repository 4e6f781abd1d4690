/* Nested timers, for the main thread. Times are summed per path. Names and groups contain no blank, colon or slash. */
#ifndef TORSION_BASE_TIMER_H
#define TORSION_BASE_TIMER_H

/* Seconds on a monotonic clock. */
double wall_time(void);

/* `wait` (or NULL) is called before the clock is read, so that queued device work counts where it was asked for. */
void timer_set_wait(void (*wait)(void));

void timer_start(const char *name);

/* The same for work that belongs to a group, which is a monomial's name. At most one timer of a path has a group. */
void timer_start_for(const char *group, const char *name);

/* Ends the innermost timer, logs it from DebugLevel 1 and returns its seconds. */
double timer_stop(void);

/* Logs the tree of finished timers: calls, total and own seconds, share of the whole. */
void timer_summary(void);

/* Forgets all timers, running ones too. */
void timer_reset(void);

#endif
