/* The kernels that make sources. */
#ifndef TORSION_KERNELS_SOURCE_LIST_H
#define TORSION_KERNELS_SOURCE_LIST_H

#define SOURCE_KERNELS(X)

#endif
