// Moments, and constant and straight costs. float64.
// A thread is a start and walks its lengths, so a warp reads and writes 32 neighbouring values.
#include "shape_math.cuh"

KERNEL(line_costs, 32, 4)
(const double* __restrict__ series, Index stride, const Index* lengths, const double* charges,
 Index first, Index groups, Index rows, Index min_size, int keep_moments,
 double* __restrict__ cost, double* __restrict__ ssts, double* __restrict__ means,
 double* __restrict__ tilts) {
    unsigned b = blockIdx.x;
    const Index g = take(b, parts(groups, blockDim.y)) * blockDim.y + threadIdx.y;
    if (g >= groups) return;
    const Index start = first + g * WARP + threadIdx.x, room = lengths[b] - start;
    const double* y = series + b * stride + (room > 0 ? start : 0);
    const double constant_charge = charges[Index(b) * SHAPE_COUNT + CONSTANT];
    const double straight_charge = charges[Index(b) * SHAPE_COUNT + STRAIGHT];
    const bool sloped = keep_moments || straight_charge < infinity();

    // Sums run from the segment's first sample, so far-away data cannot cancel them.
    const double origin = y[0];
    double total = 0, squares = 0, moment = 0, m = 0, own_share = 0, own_weight = 0;
    Index at = band_entry(b, g, groups, rows);
    for (Index row = 0; row < rows; ++row, at += WARP) {
        // Each lane divides for one of the next 32 lengths, on behalf of the warp.
        const int turn = row % WARP;
        if (turn == 0) {
            own_share = 1 / (m + 1 + threadIdx.x);
            own_weight = line_weight(m + 1 + threadIdx.x);
        }
        const double d = row < room ? y[row] - origin : 0.0;
        total += d;
        squares += d * d;
        moment += d * m;
        const double tilt = moment - total * (0.5 * m);
        m += 1;
        const double mean = total * __shfl_sync(ALL_LANES, own_share, turn);
        const double sst = row < room && row + 1 >= min_size ? squares - total * mean : infinity();
        double least = sst + constant_charge;
        if (sloped) {
            const double explained = tilt * tilt * __shfl_sync(ALL_LANES, own_weight, turn);
            least = smaller(least, residual(sst, explained, EXACT_FIT) + straight_charge);
        }
        cost[at] = least;
        if (keep_moments) {
            ssts[at] = sst;
            means[at] = origin + mean;
            tilts[at] = tilt;
        }
    }
}
