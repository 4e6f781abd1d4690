#include "invert/batch_size.h"

#include "program/room.h"

#include <math.h>

_Static_assert((int)MAX_BATCH_SIZE <= (int)MAX_BATCH, "MaxBatchSize must fit a launch");

Room room_for_batches(const Run *run)
{
    const Settings *s = &run->settings;
    Footprint f = footprint_of(run->lattice);
    Memory room = room_available(run->lattice);
    double reserved =
        memory_of_operators(&f, s->operators, s->operator_count, &s->multigrid) + memory_of_smearing(&f, s);
    return (Room){USABLE_SHARE * room.fields - reserved, room.host / 4};
}

int batch_size(const Run *run, const OperatorSettings *op, Room room)
{
    Footprint f = footprint_of(run->lattice);
    Memory member = memory_of_member(&f, op);
    double fitting = f.on_gpu ? fmin(room.fields / member.fields, room.host / fmax(member.host, 1))
                              : room.fields / (member.fields + member.host);
    return batch_of_operator(&run->settings, op, fitting);
}
