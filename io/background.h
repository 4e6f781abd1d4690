/* Collective file work on a thread of its own.
 *
 * Some MPI libraries (ROMIO) hold one lock per process for the length of any file call. Two collective calls that two
 * ranks enter in opposite order then wait for each other for ever. So on several ranks, tasks run one at a time in the
 * order of their start, and the main thread lets them finish before it calls MPI-IO. On one rank they run at once. */
#ifndef TORSION_IO_BACKGROUND_H
#define TORSION_IO_BACKGROUND_H

#include "lattice/grid.h"

#include <pthread.h>

typedef struct {
    void (*work)(void *);
    void *argument;
    bool running, takes_turns;
    uint64_t turn;
    pthread_t thread;
} BackgroundTask;

/* Collective, on the main thread. work(argument) must not fail(), and needs a communicator of its own. Unless MPI
 * provides MPI_THREAD_MULTIPLE, it is done before this returns. */
void background_start(BackgroundTask *task, const Grid *grid, void (*work)(void *), void *argument);

/* Waits for the task. A zeroed or finished one is allowed. */
void background_join(BackgroundTask *task);

/* Returns when the calling thread may use MPI-IO. */
void background_wait_for_turn(void);

#endif
