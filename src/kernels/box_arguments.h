#ifndef TORSION_KERNELS_BOX_ARGUMENTS_H
#define TORSION_KERNELS_BOX_ARGUMENTS_H

#include "kernels/arguments.h"

/* For box_import and box_export. The launch and the array begin at item `first` of the box. */
typedef struct {
    BoxArguments whole;
    int first;
} BoxPartArguments;

#endif
