// Exponential costs, from the tables of gpufx/backend/rate_grid.py. float64.
// A thread is a start and walks one octave of lengths, with a running sum for each grid rate in
// registers. Correlations go to its column of shared memory, where peaks can be indexed.
#include "rate_peaks.cuh"

constexpr int STARTS = 64;

KERNEL(exponential_costs, 32, 2)
(const double* __restrict__ series, Index stride, const Index* lengths, const double* charges,
 Index first, Index groups, Index rows, Index longest, Index octaves, double exact_fit,
 const double* __restrict__ weights, const double* __restrict__ scale,
 const double* __restrict__ shift, const double* __restrict__ reach,
 const double* __restrict__ stencil, double* __restrict__ cost, const double* __restrict__ ssts,
 const double* __restrict__ means) {
    __shared__ double correlations[RATE_COUNT * STARTS];

    unsigned b = blockIdx.x;
    const Index octave = Index(1) << (octaves - 1 - take(b, octaves));
    const Index g = take(b, parts(groups, blockDim.y)) * blockDim.y + threadIdx.y;
    const Index start = first + g * WARP + threadIdx.x;
    const Index begin = octave == 1 ? 0 : octave / 2 + 1;
    const Index end = lesser(octave + 1, lesser(longest, lengths[b] - start));
    if (g >= groups || begin >= end) return;
    const double* y = series + b * stride + start;
    const double origin = y[0], charge = charges[Index(b) * SHAPE_COUNT + EXPONENTIAL];
    double* z = correlations + MIDDLE * STARTS + threadIdx.y * WARP + threadIdx.x;

    double sums[RATE_COUNT] = {};
    for (Index row = 0; row < end; ++row) {
        const double d = y[row] - origin;
#pragma unroll
        for (int r = 0; r < RATE_COUNT; ++r) sums[r] += d * weights[(2 * octave + row) * RATE_COUNT + r];
        if (row < begin) continue;

        const Index at = band_entry(b, g, groups, rows) + row * WARP;
        const double sst = ssts[at], mean = means[at] - origin, least = cost[at], limit = reach[row];
        if (sst == infinity()) continue;
        const int edge = lesser(Index(ceil(limit)), RATE_REACH);
        double top = 0;
#pragma unroll
        for (int r = 0; r < RATE_COUNT; ++r) {
            const double value = sums[r] * scale[row * RATE_COUNT + r] - mean * shift[row * RATE_COUNT + r];
            z[(r - MIDDLE) * STARTS] = value;
            if (r - MIDDLE < edge && MIDDLE - r < edge) top = fmax(top, value * value);
        }
        top = highest_peak<STARTS>(z, top, edge, limit, stencil, sst, sst + charge - least);
        cost[at] = fmin(least, residual(sst, top, exact_fit) + charge);
    }
}
