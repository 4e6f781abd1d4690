/* The second half of a sum: one thread block adds the sums of the warps, in an order that only their number decides. */
#include "quda_interface/entry.cuh"

template <bool maximum> static __global__ void add_warp_sums(const __grid_constant__ Sweep sweep, double *sums)
{
    __shared__ double of_warp[WARP];
    const double *values = sweep.warp_sums + (size_t)(blockIdx.x * gridDim.y + blockIdx.y) * sweep.warps;
    follow_previous_kernel();
    double total = 0;
#pragma unroll 8
    for (int k = threadIdx.x; k < sweep.warps; k += WARP * WARP)
        total = join<maximum>(total, values[k]);
    total = join_warp<maximum>(total);
    if (threadIdx.x % WARP == 0)
        of_warp[threadIdx.x / WARP] = total;
    __syncthreads();
    if (threadIdx.x < WARP) {
        total = join_warp<maximum>(of_warp[threadIdx.x]);
        if (threadIdx.x == 0)
            sums[blockIdx.y * MAX_BATCH + sweep.member[blockIdx.x]] = total;
    }
}

extern "C" const void *warp_sums_kernel(bool maximum)
{
    return maximum ? (const void *)add_warp_sums<true> : (const void *)add_warp_sums<false>;
}
