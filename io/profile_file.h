/* The timers of all ranks as JSON: their tree, and the trace of single calls. */
#ifndef TORSION_IO_PROFILE_FILE_H
#define TORSION_IO_PROFILE_FILE_H

#include "io/input/options.h"
#include "lattice/lattice.h"

/* Collective, once all timers have stopped. Replaces STEM.PROGRAM.profile.json, and STEM.PROGRAM.trace.json if there is
 * a trace. The results of the run are safe by then, so a file that cannot be written only gives a warning. */
void profile_files_write(const Lattice *lattice, Program program, const Options *options);

#endif
