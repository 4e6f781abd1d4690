#ifndef TORSION_INVERT_BATCH_SIZE_H
#define TORSION_INVERT_BATCH_SIZE_H

#include "program/program.h"

/* Bytes of this rank that batches may take: on the back end, and on the host if that is other memory. */
typedef struct {
    double fields, host;
} Room;

/* Collective, and due before any solve. The result is the same on all ranks. */
Room room_for_batches(const Run *run);

/* The solves of each batch of an operator: within MaxBatchSize and the room, at least 1, and evenly shared out. */
int batch_size(const Run *run, const OperatorSettings *op, Room room);

#endif
