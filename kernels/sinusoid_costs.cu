// Sinusoid costs. float64.
// A block is one warp: 32 lengths by `span` groups of starts. A thread slides one length's Fourier
// sum along a group; a shared tile then turns threads into starts, so that the band's accesses coalesce.
#include "shape_math.cuh"

KERNEL(sinusoid_costs, 32, 1)
(const double* __restrict__ series, Index stride, const Index* lengths, const double* charges,
 Index first, Index groups, Index rows, Index span, double* __restrict__ cost,
 const double* __restrict__ ssts, const double* __restrict__ means) {
    __shared__ double even[WARP][WARP + 1], odd[WARP][WARP + 1];  // length, start
    __shared__ double even_weight[WARP], odd_weight[WARP];

    unsigned b = blockIdx.x;
    const Index low = take(b, parts(rows, WARP)) * WARP;
    const Index first_group = take(b, parts(groups, span)) * span;
    const double* y = series + b * stride;
    const double charge = charges[Index(b) * SHAPE_COUNT + SINUSOIDAL];
    const Index n = lengths[b], origin = first + first_group * WARP;
    const int lane = threadIdx.x;
    if (origin + low >= n) return;

    const Index period = low + lane;  // of a segment of period + 1 samples
    const double turn = 2.0 / greater(period, 1), cosine = cospi(turn), sine = sinpi(turn);
    even_weight[lane] = cosine_weight(period + 1.0);
    odd_weight[lane] = sine_weight(period + 1.0);
    double real = 0, imaginary = 0;
    const auto feed = [&](double change) {
        const double fed = real + change;
        real = fed * cosine + imaginary * sine;
        imaginary = imaginary * cosine - fed * sine;
    };
    for (Index k = 0; k < lesser(period, n - origin); ++k) feed(y[origin + k] - y[origin]);

    for (Index g = first_group; g < lesser(first_group + span, groups); ++g) {
        const Index start = first + g * WARP;
        for (int i = 0; i < lesser(WARP, n - start - period); ++i) {
            const double last = y[start + i + period];
            even[lane][i] = real + last;
            odd[lane][i] = imaginary;
            feed(last - y[start + i]);
        }
        __syncthreads();
        Index at = band_entry(b, g, groups, rows) + low * WARP;
        const int usable = lesser(WARP, lesser(rows, n - start - lane) - low);
        for (int j = 0; j < usable; ++j, at += WARP) {
            const double c = even[j][lane] - means[at], s = odd[j][lane];
            const double explained = c * c * even_weight[j] + s * s * odd_weight[j];
            cost[at] = fmin(cost[at], residual(ssts[at], explained, EXACT_FIT) + charge);
        }
        __syncthreads();
    }
}
