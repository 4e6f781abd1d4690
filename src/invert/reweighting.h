/* Stochastic estimates of determinants and their ratios, from the monomials of the input. */
#ifndef TORSION_INVERT_REWEIGHTING_H
#define TORSION_INVERT_REWEIGHTING_H

#include "base/random.h"
#include "program/program.h"

/* Collective. One sample w on fresh noise from the stream; the factor is the mean of exp(-w). `number` labels the
 * messages. */
double reweighting_sample(const Settings *settings, const MonomialSettings *monomial, Gauge *gauge,
                          RandomStream *stream, int number);

/* Collective. Writes reweighting_factor.data.NNNNN for the present links. */
void write_reweighting_factors(const Run *run, int number, RandomStream *stream);

#endif
