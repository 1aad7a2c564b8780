// Exponential costs, from the tables of gpufx/backend/rate_grid.py. float64.
// A thread is a start and walks one octave of lengths, with a running sum for each grid rate in
// registers. Correlations go to its column of shared memory, where peaks can be indexed.
#include "rate_peaks.cuh"

constexpr int STARTS = 64;

KERNEL(exponential_costs, 32, 2)
(const double* __restrict__ series, Index stride, const Index* lengths, const double* charges,
 Index first, Index groups, Index rows, Index longest, Index octaves, double exact_fit,
 const double* __restrict__ terms, const double* __restrict__ reach,
 const double* __restrict__ stencil, double* __restrict__ cost, const double* __restrict__ ssts,
 const double* __restrict__ means, const int* __restrict__ wanted, int all_wanted) {
    __shared__ double correlations[RATE_COUNT * STARTS];

    unsigned b = blockIdx.x;
    const Index octave = Index(1) << (octaves - 1 - take(b, octaves));
    const Index g = take(b, parts(groups, blockDim.y)) * blockDim.y + threadIdx.y;
    const Index start = first + g * WARP + threadIdx.x;
    const Index begin = octave == 1 ? 0 : octave / 2 + 1;
    Index end = lesser(octave + 1, lesser(longest, lengths[b] - start));
    if (g >= groups) return;
    const auto skips = [&](Index row) { return !all_wanted && !wanted[(b * groups + g) * rows + row]; };
    while (begin < end && skips(end - 1)) --end;
    if (begin >= end) return;
    const double* y = series + b * stride + start;
    const double origin = y[0], charge = charges[Index(b) * SHAPE_COUNT + EXPONENTIAL];
    double* z = correlations + MIDDLE * STARTS + threadIdx.y * WARP + threadIdx.x;
    const Two* table = reinterpret_cast<const Two*>(terms) + 2 * octave * RATE_COUNT;
    Index at = band_entry(b, g, groups, rows) + begin * WARP;

    double sums[RATE_COUNT] = {};
    for (Index row = 0; row < begin; ++row, table += RATE_COUNT) {
        const double d = y[row] - origin;
#pragma unroll
        for (int r = 0; r < RATE_COUNT; ++r) sums[r] += d * table[r].of[0];
    }
    double mean = means[at];
    for (Index row = begin; row < end; ++row, table += RATE_COUNT, at += WARP) {
        // The band's entries come from far away, so their loads start before they are needed.
        const double d = y[row] - mean;
        mean = means[row + 1 < end ? at + WARP : at];
        if (skips(row)) {
#pragma unroll
            for (int r = 0; r < RATE_COUNT; ++r) sums[r] += d * table[r].of[0];
            continue;
        }
        const double sst = ssts[at], least = cost[at], limit = reach[row];
#pragma unroll
        for (int r = 0; r < RATE_COUNT; ++r) {
            const Two term = table[r];
            sums[r] += d * term.of[0];
            z[(r - MIDDLE) * STARTS] = sums[r] * term.of[1];
        }
        const double top = highest_peak<STARTS>(z, limit, stencil, sst, sst + charge - least);
        if (sst < infinity()) cost[at] = smaller(least, residual(sst, top, exact_fit) + charge);
    }
}
