// Exponential costs, from the tables of gpufx/backend/rate_grid.py. float64.
// A thread is a start and walks one octave of lengths, with a running sum for each grid rate in
// registers. Correlations go to its column of shared memory, where peaks can be indexed.
#include "shape_math.cuh"

constexpr int STARTS = 64, MIDDLE = RATE_COUNT / 2;

// Newton's step away from zero; where the curve bends the other way, uphill to a bound.
__device__ inline double climb(double t, double slope, double curvature, double sign, double low,
                               double high) {
    if (curvature * sign < 0) return fmin(fmax(t - slope / curvature, low), high);
    return slope * sign < 0 ? low : high;
}

// The largest square of the polynomial through the values around `z`, between two offsets.
__device__ inline double peak(const double* z, const double* stencil, double low, double high) {
    double c[2 * STENCIL + 1] = {z[0]};
#pragma unroll
    for (int j = 0; j < STENCIL; ++j) {
        const double right = z[(j + 1) * STARTS], left = z[-(j + 1) * STARTS];
        const double odd = right - left, even = right + left - 2 * c[0];
#pragma unroll
        for (int p = 1; p <= 2 * STENCIL; ++p)
            c[p] += (p % 2 ? odd : even) * stencil[(p - 1) * STENCIL + j];
    }
    double t = climb(0, c[1], 2 * c[2], c[0], low, high);
    const double slope = c[1] + t * (2 * c[2] + t * (3 * c[3] + t * (4 * c[4] + t * 5 * c[5])));
    t = climb(t, slope, 2 * c[2] + t * (6 * c[3] + t * 12 * c[4]), c[0], low, high);
    double value = 0;
#pragma unroll
    for (int p = 2 * STENCIL; p >= 0; --p) value = value * t + c[p];
    return value * value;
}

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
    const auto square = [&](int r) { return z[r * STARTS] * z[r * STARTS]; };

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

        // Only peaks that could beat the grid's best and the other shapes are refined. They are
        // listed first, so that a warp refines together though its peaks lie at different rates.
        const double goal = fmax(top, sst + charge - least) + sst * 1e-9;
        unsigned peaks = 0;
        for (int r = -edge; r <= edge; ++r) {
            const double left = square(r - 1), here = square(r), right = square(r + 1);
            if ((r == -edge || left <= here) && (r == edge || right <= here) &&
                1.5 * here - 0.25 * (left + right) > goal)
                peaks |= 1u << (r + RATE_REACH);
        }
        for (; peaks; peaks &= peaks - 1) {
            const int r = __ffs(peaks) - 1 - RATE_REACH;
            top = fmax(top, peak(z + r * STARTS, stencil, fmax(-limit - r, -1.0), fmin(limit - r, 1.0)));
        }
        cost[at] = fmin(least, residual(sst, top, exact_fit) + charge);
    }
}
