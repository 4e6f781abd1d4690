/* The end of a job in which only some ranks have met an error, and the others may wait for them for ever. */
#ifndef TORSION_IO_LONE_FAILURE_H
#define TORSION_IO_LONE_FAILURE_H

#include <mpi.h>
#include <stdbool.h>

bool completes_within(MPI_Request *request, double seconds);

/* For a rank that has failed and has waited in vain for the collective call `all_here` on `comm`, which serves no other
 * messages. Returns if that completes after all. If not, the lowest rank that came here prints its message and ends the
 * job with status 1. */
void abort_unless_all_come(MPI_Request *all_here, MPI_Comm comm, const char *message);

#endif
