// Finds the exponential's best rate between grid points. gpufx/backend/cpu/rate_peaks.py is the twin.
// A thread's correlations lie STARTS apart in shared memory, and `z` points at the middle one.
#include "shape_math.cuh"

constexpr int MIDDLE = RATE_COUNT / 2;

struct alignas(16) Two {
    double of[2];
};

// Newton's step away from zero; where the curve bends the other way, uphill to a bound.
__device__ inline double climb(double t, double slope, double curvature, double sign, double low,
                               double high) {
    if (curvature * sign < 0) return smaller(larger(t - slope / curvature, low), high);
    return slope * sign < 0 ? low : high;
}

// The largest square of the polynomial through the values around `z`, between two offsets.
template <int STARTS>
__device__ inline double peak(const double* z, const double* stencil, double low, double high) {
    double c[2 * STENCIL + 1] = {z[0]};
#pragma unroll
    for (int j = 0; j < STENCIL; j += 2) {
        const double inner[] = {z[(j + 1) * STARTS], z[-(j + 1) * STARTS]};
        const double outer[] = {z[(j + 2) * STARTS], z[-(j + 2) * STARTS]};
#pragma unroll
        for (int p = 1; p <= 2 * STENCIL; ++p) {
            const Two weights = reinterpret_cast<const Two*>(stencil)[((p - 1) * STENCIL + j) / 2];
            c[p] += (p % 2 ? inner[0] - inner[1] : inner[0] + inner[1] - 2 * c[0]) * weights.of[0];
            c[p] += (p % 2 ? outer[0] - outer[1] : outer[0] + outer[1] - 2 * c[0]) * weights.of[1];
        }
    }
    double t = climb(0, c[1], 2 * c[2], c[0], low, high);
    const double slope = c[1] + t * (2 * c[2] + t * (3 * c[3] + t * (4 * c[4] + t * 5 * c[5])));
    t = climb(t, slope, 2 * c[2] + t * (6 * c[3] + t * 12 * c[4]), c[0], low, high);
    double value = 0;
#pragma unroll
    for (int p = 2 * STENCIL; p >= 0; --p) value = value * t + c[p];
    return value * value;
}

// The largest square within `reach` of the middle. Only peaks that could pass the grid's best and
// `to_beat` are refined. They are listed first, so that a warp refines together though its peaks
// lie at different rates. The upper halves of the doubles are enough to find them.
template <int STARTS>
__device__ inline double highest_peak(const double* z, double reach, const double* stencil, double sst,
                                      double to_beat) {
    const auto square = [&](int r) { return z[r * STARTS] * z[r * STARTS]; };
    const auto size = [&](int r) { return unsigned(__double2hiint(z[r * STARTS])) << 1; };
    unsigned rising = 0;
#pragma unroll
    for (int r = 1 - RATE_REACH; r <= RATE_REACH; ++r)
        if (size(r - 1) <= size(r)) rising |= 1u << (r + RATE_REACH);
    const int edge = ceil(smaller(reach, double(RATE_REACH)));
    const unsigned lowest = 1u << (RATE_REACH - edge), highest = 1u << (RATE_REACH + edge);
    const unsigned peaks = (rising | lowest) & (~rising >> 1 | highest) & (2 * highest - lowest);

    double top = 0;
    for (unsigned rest = peaks; rest && edge; rest &= rest - 1) {
        const int r = __ffs(rest) - 1 - RATE_REACH;
        top = larger(top, square(r - (r == edge) + (r == -edge)));
    }
    const double goal = larger(top, to_beat) + sst * 1e-9;
    unsigned promising = 0;
    for (unsigned rest = peaks; rest; rest &= rest - 1) {
        const int r = __ffs(rest) - 1 - RATE_REACH;
        const double here = square(r);
        if (here > goal || 1.5 * here - 0.25 * (square(r - 1) + square(r + 1)) > goal) promising |= rest & -rest;
    }
    for (; promising; promising &= promising - 1) {
        const int r = __ffs(promising) - 1 - RATE_REACH;
        const double height = peak<STARTS>(z + r * STARTS, stencil, larger(-reach - r, -1.0), smaller(reach - r, 1.0));
        top = larger(height, top);
    }
    return top;
}
