// Sinusoid costs at uneven times; cpu/uneven_sinusoid_costs.py explains the sums. float64.
// A thread is a start and walks its lengths, with the sums of powers in registers.
#include "shape_math.cuh"

KERNEL(uneven_sinusoid_costs, 32, 1)
(const double* __restrict__ series, const double* __restrict__ times,
 const double* __restrict__ weights, Index stride, const Index* lengths, const double* charges,
 Index first, Index groups, Index rows, const double* waves, double* cost, const double* ssts,
 const double* means) {
    unsigned b = blockIdx.x;
    const Index g = take(b, groups), start = first + g * WARP + threadIdx.x, from = b * stride + start;
    double powers[SQUARED_WAVE_DEGREE + 1] = {}, products[WAVE_DEGREE + 1] = {}, span = 0;
    Index at = band_entry(b, g, groups, rows);
    for (Index row = 0; row < lesser(rows, lengths[b] - start); ++row, at += WARP) {
        const double w = weights[from + row], wy = w * (series[from + row] - series[from]), before = span;
        span = times[from + row] - times[from];
        const double ratio = row ? before / span : 0.0;
        double power = 1, c = 0, s = 0, c2 = 0, s2 = 0, yc = 0, ys = 0;
#pragma unroll
        for (int p = 0; p <= SQUARED_WAVE_DEGREE; ++p, power *= ratio) {
            powers[p] = powers[p] * power + w;
            c2 += powers[p] * waves[4 * p + 2], s2 += powers[p] * waves[4 * p + 3];
            if (p > WAVE_DEGREE) continue;
            products[p] = products[p] * power + wy;
            c += powers[p] * waves[4 * p], s += powers[p] * waves[4 * p + 1];
            yc += products[p] * waves[4 * p], ys += products[p] * waves[4 * p + 1];
        }
        const double mass = powers[0], share = mass > 0 ? 1 / mass : 0.0, mean = means[at] - series[from];
        const Directions d = sinusoid_directions(0.5 * (mass + c2) - c * c * share, 0.5 * s2 - c * s * share,
                                                 0.5 * (mass - c2) - s * s * share, mass);
        yc -= mean * c;
        ys -= mean * s + d.share * yc;
        const double explained = yc * yc * d.cosine_weight + ys * ys * d.rest_weight;
        cost[at] = fmin(cost[at], residual(ssts[at], explained, EXACT_FIT) + charges[Index(b) * SHAPE_COUNT + SINUSOIDAL]);
    }
}
