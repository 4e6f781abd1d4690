/* Single sites of a Box, for the kernels that go by coordinates. */
#ifndef TORSION_KERNELS_BOX_H
#define TORSION_KERNELS_BOX_H

#include "kernels/kernel.h"

SITE int coordinate_step(const Layout *layout, int mu)
{
    int step = 1;
    for (int nu = mu + 1; nu < 4; nu++)
        step *= layout->extents[nu];
    return step;
}

/* The index into site_at of an item of the box. */
SITE int box_position(const Layout *layout, const Box *box, int item)
{
    int position = 0, coordinate_sum = 0;
    if (box->parity != BOTH_PARITIES)
        item *= 2;
    for (int k = 3; k >= 0; k--) {
        int mu = box->axis[k], coordinate = box->origin[mu] + item % box->extent[mu];
        item /= box->extent[mu];
        position += coordinate * coordinate_step(layout, mu);
        coordinate_sum += coordinate;
    }
    if (box->parity != BOTH_PARITIES && coordinate_sum % 2 != box->parity)
        position += coordinate_step(layout, box->axis[3]);
    return position;
}

/* Real number k of a site of the whole lattice, in a field that is given by parity. */
SITE double *real_at(const Layout *layout, char *const *field, int numbers, int site, int k)
{
    int parity = site >= layout->stride;
    return number_at(field[parity], numbers, site - parity * layout->stride, k);
}

#endif
