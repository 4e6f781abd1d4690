/* Makes the sources of a series, solves them in batches and hands the solutions to the output. */
#ifndef TORSION_INVERT_PROPAGATORS_H
#define TORSION_INVERT_PROPAGATORS_H

#include "invert/output.h"
#include "invert/smearing.h"

/* What outlasts a series. */
typedef struct {
    Output output;
    Smearer source_smearer, sink_smearer;
} Workplace;

/* Collective. If a solve does not converge it fails, and nothing of that batch is written. */
void compute_propagators(Workplace *workplace, const Series *series, const GaugeOrigin *origin, int batch_size);

#endif
