// Triangle and trapezoid costs at uneven times. float64.
// A thread is a segment and walks all its knots; a block is 32 starts by 4 lengths.
#include "segment_walk.cuh"

KERNEL(uneven_knot_costs, 32, 4)
(const double* __restrict__ series, const double* __restrict__ times,
 const double* __restrict__ weights, Index stride, const Index* lengths, const double* charges,
 Index first, Index groups, Index rows, int shape, Index shortest, Index stop,
 double* __restrict__ cost, const double* __restrict__ ssts, const double* __restrict__ means) {
    unsigned b = blockIdx.x;
    const Index m = shortest + take(b, parts(stop - shortest, blockDim.y)) * blockDim.y + threadIdx.y;
    const Index g = take(b, groups), start = first + g * WARP + threadIdx.x, from = b * stride + start;
    if (m >= stop || start + m > lengths[b]) return;
    const Index at = band_entry(b, g, groups, rows) + (m - 1) * WARP;
    const double explained = best_knot(shape, {series + from, times + from, weights + from, m, means[at], 0}).explained;
    cost[at] = fmin(cost[at], residual(ssts[at], explained, EXACT_FIT) + charges[Index(b) * SHAPE_COUNT + shape]);
}
