// Triangle and trapezoid costs, the cubic part. float64.
// A block is 128 starts by SIZES lengths, and a thread one start. Knots go by in tiles: the block
// computes a tile's coefficients once and stages its samples in shared memory.
#include "shape_math.cuh"

constexpr int SIZES = KNOT_SIZES, STARTS = 128, TILE = STARTS / SIZES;

struct Walk {
    double mean, slope, w, explained;

    __device__ void step(double y, const KnotTerms terms) {
        slope += y - mean;
        const double before = w;
        w += slope;
        const double p = before - w * terms.alpha, q = w - before * terms.beta;
        double here = w * terms.weight * w;
        if ((__double2hiint(p) ^ __double2hiint(q)) >= 0) here += p * terms.kappa * p;
        if (here > explained) explained = here;
    }
};

KERNEL(knot_costs, 32, 4)
(const double* __restrict__ series, Index stride, const Index* lengths, const double* charges,
 Index first, Index groups, Index rows, int shape, Index shortest, Index stop,
 double* __restrict__ cost, const double* __restrict__ ssts, const double* __restrict__ means,
 const double* __restrict__ tilts, const int* __restrict__ wanted, int all_wanted) {
    __shared__ KnotTerms terms[TILE][SIZES];
    __shared__ double heads[STARTS + TILE], tails[STARTS + TILE + SIZES];

    unsigned b = blockIdx.x;
    const Index m = shortest + take(b, parts(stop - shortest, SIZES)) * SIZES;
    const Index first_group = take(b, parts(groups, blockDim.y)) * blockDim.y;
    const Index n = lengths[b], origin = first + first_group * WARP, g = first_group + threadIdx.y;
    const auto marked = [&](Index group, int s) {
        return group < groups && m + s < stop && (all_wanted || wanted[(b * groups + group) * rows + m + s - 1]);
    };
    bool any = false;
    for (int k = 0; k < SIZES * STARTS / WARP; ++k) any |= marked(first_group + k / SIZES, k % SIZES);
    if (!any || origin + m > n) return;
    const int thread = threadIdx.y * WARP + threadIdx.x;
    const double* y = series + b * stride;
    const auto sample = [&](Index i) { return i >= 0 && i < n ? y[i] : 0.0; };
    const bool own[SIZES] = {marked(g, 0) && origin + thread + m <= n, marked(g, 1) && origin + thread + m < n};
    const Index at = band_entry(b, g, groups, rows) + (m - 1) * WARP;

    Walk walks[SIZES] = {};
#pragma unroll
    for (int s = 0; s < SIZES; ++s) {
        if (!own[s]) continue;
        walks[s].mean = means[at + s * WARP] * (shape == TRIANGULAR ? 1 : 2);
        if (shape == TRIANGULAR) {
            const double tilt = tilts[at + s * WARP];
            walks[s].w = 0.5 * tilt;
            walks[s].explained = tilt * tilt * line_weight(m + s);
        }
    }

    const Index knots = last_knot(shape, m + SIZES - 1);
    for (Index base = 0; base < knots; base += TILE) {
        // Knots past a length's last one get zero terms, and explain nothing.
        const Index h = base + thread / SIZES + 1, size = m + thread % SIZES;
        terms[thread / SIZES][thread % SIZES] =
            h <= last_knot(shape, size) ? knot_terms(shape, size, h) : KnotTerms{};
        for (int i = thread; i < STARTS + TILE + SIZES; i += STARTS) {
            if (i < STARTS + TILE) heads[i] = sample(origin + base + i);
            if (shape != TRIANGULAR) tails[i] = sample(origin + m - 1 - base - TILE + i);
        }
        __syncthreads();
        const int count = own[0] || own[1] ? lesser(TILE, knots - base) : 0;
        if (shape == TRIANGULAR) {
#pragma unroll 4
            for (int k = 0; k < count; ++k)
#pragma unroll
                for (int s = 0; s < SIZES; ++s) walks[s].step(heads[thread + k], terms[k][s]);
        } else {
#pragma unroll 4
            for (int k = 0; k < count; ++k)
#pragma unroll
                for (int s = 0; s < SIZES; ++s)
                    walks[s].step(heads[thread + k] + tails[thread + TILE + s - k], terms[k][s]);
        }
        __syncthreads();
    }

#pragma unroll
    for (int s = 0; s < SIZES; ++s) {
        if (!own[s]) continue;
        const double fit = residual(ssts[at + s * WARP], walks[s].explained, EXACT_FIT);
        cost[at + s * WARP] = fmin(cost[at + s * WARP], fit + charges[Index(b) * SHAPE_COUNT + shape]);
    }
}
