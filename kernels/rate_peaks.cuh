// Finds the exponential's best rate between grid points. gpufx/backend/cpu/rate_peaks.py is the twin.
// A thread's correlations lie STARTS apart in shared memory, and `z` points at the middle one.
#include "shape_math.cuh"

constexpr int MIDDLE = RATE_COUNT / 2;

// Newton's step away from zero; where the curve bends the other way, uphill to a bound.
__device__ inline double climb(double t, double slope, double curvature, double sign, double low,
                               double high) {
    if (curvature * sign < 0) return fmin(fmax(t - slope / curvature, low), high);
    return slope * sign < 0 ? low : high;
}

// The largest square of the polynomial through the values around `z`, between two offsets.
template <int STARTS>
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

// The largest square within `reach` of the middle; `edge` is that rounded up, and `top` the grid's
// best inside it. Only peaks that could pass `top` and `to_beat` are refined. They are listed first,
// so that a warp refines together though its peaks lie at different rates.
template <int STARTS>
__device__ inline double highest_peak(const double* z, double top, int edge, double reach,
                                      const double* stencil, double sst, double to_beat) {
    const auto square = [&](int r) { return z[r * STARTS] * z[r * STARTS]; };
    const double goal = fmax(top, to_beat) + sst * 1e-9;
    unsigned peaks = 0;
    for (int r = -edge; r <= edge; ++r) {
        const double left = square(r - 1), here = square(r), right = square(r + 1);
        if ((r == -edge || left <= here) && (r == edge || right <= here) &&
            (here > goal || 1.5 * here - 0.25 * (left + right) > goal))
            peaks |= 1u << (r + RATE_REACH);
    }
    for (; peaks; peaks &= peaks - 1) {
        const int r = __ffs(peaks) - 1 - RATE_REACH;
        top = fmax(top, peak<STARTS>(z + r * STARTS, stencil, fmax(-reach - r, -1.0), fmin(reach - r, 1.0)));
    }
    return top;
}
