/* How a GPU thread finds its site and hands in its sums. A warp is always the same 32 sites of one member, whatever the
 * shape of the launch, and the warps' sums are added in a fixed order. */
#ifndef TORSION_CUDA_ENTRY_CUH
#define TORSION_CUDA_ENTRY_CUH

#include "quda_interface/sweep.h"

/* Lets the next kernel be set up while this one runs, and waits for the results of the one before. */
static __device__ __forceinline__ void follow_previous_kernel()
{
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
    cudaGridDependencySynchronize();
#endif
}

/* False if the whole warp is idle. */
static __device__ __forceinline__ bool enter_kernel(const Sweep *sweep, Thread *at)
{
    unsigned block = sweep->backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x, across = 0;
    if (sweep->blocks_across_slots > 1) {
        across = block % sweep->blocks_across_slots;
        block /= sweep->blocks_across_slots;
    }
    at->layout = &sweep->layout;
    at->site = sweep->first + block * blockDim.x + threadIdx.x;
    at->slot = across * blockDim.y + threadIdx.y;
    at->member = sweep->member[at->slot % MAX_BATCH];
    follow_previous_kernel();
    return at->slot < sweep->slots && (at->site & -WARP) < sweep->last;
}

template <bool maximum> static __device__ __forceinline__ double join(double a, double b)
{
    return maximum ? fmax(a, b) : a + b;
}

template <bool maximum> static __device__ __forceinline__ double join_warp(double value)
{
#pragma unroll
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value = join<maximum>(value, __shfl_xor_sync(~0U, value, distance));
    return value;
}

template <int sums, bool maximum, typename Real>
static __device__ __forceinline__ void leave_kernel(const Sweep *sweep, Thread at, const Real *sum)
{
#pragma unroll
    for (int k = 0; k < sums && sweep->warp_sums; k++) {
        double total = join_warp<maximum>(sum[k]);
        if (threadIdx.x % WARP == 0)
            sweep->warp_sums[(size_t)(at.slot * sums + k) * sweep->warps + at.site / WARP] = total;
    }
}

#endif
