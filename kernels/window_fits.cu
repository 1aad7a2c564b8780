// Fits of curves to sliding windows, pooled over cells. A thread is one cell of one bank in one
// series, and a warp's threads are neighbouring series. All is float32.
#include "common.cuh"

struct Extent {
    float sum = 0, high = -infinity_f(), low = infinity_f();
    __device__ void note(float value) { sum += value, high = fmaxf(high, value), low = fminf(low, value); }
};

KERNEL(window_fits, 128, 1)
(const float* __restrict__ sources, const float* __restrict__ means, const float* __restrict__ floors,
 const Index* __restrict__ banks, const Index* __restrict__ edges, const float* __restrict__ templates,
 const Index* __restrict__ families, float* __restrict__ out, Index bank_count, Index cells, Index n,
 Index count, Index width, Index tried, float tie, float faint) {
    const Index thread = Index(blockIdx.x) * blockDim.x + threadIdx.x;
    const Index b = thread % count, cell = thread / count % cells, bank = thread / count / cells;
    if (bank >= bank_count) return;
    const Index* own = banks + 5 * bank;
    const int size = own[1], last = n - 1;
    const float *series = sources + own[0] * n * width + b, *curves = templates + own[4] * tried;
    const float least = floors[b], least_winner = sqrtf(least * faint), mean = means[own[0] * width + b];

    float fit_sum[DIRECTIONS] = {}, fit_max[DIRECTIONS] = {}, size_max[DIRECTIONS] = {}, wins[DIRECTIONS] = {};
    Extent levels, spreads;
    for (Index j = edges[bank * (cells + 1) + cell]; j < edges[bank * (cells + 1) + cell + 1]; ++j) {
        const int first = own[3] + j * own[2];
        const auto sample = [&](int k) { return series[(first + k < 0 ? 0 : first + k > last ? last : first + k) * width]; };
        float level = 0, variance = 0;
        for (int k = 0; k < size; ++k) level += sample(k);
        level /= size;
        for (int k = 0; k < size; ++k) variance += (sample(k) - level) * (sample(k) - level);
        variance /= size;

        float sizes[DIRECTIONS] = {};
        for (int column = 0; column < tried; column += TEMPLATE_BLOCK) {
            float products[TEMPLATE_BLOCK] = {};
            for (int k = 0; k < size; ++k) {
                const float value = sample(k) - level;
#pragma unroll
                for (int i = 0; i < TEMPLATE_BLOCK; ++i) products[i] = fmaf(value, curves[k * tried + column + i], products[i]);
            }
            // Registers cannot be indexed, so each family looks for its own columns.
#pragma unroll
            for (int family = 0; family < FAMILY_COUNT; ++family) {
                const int begin = families[family] - column, end = families[family + 1] - column;
#pragma unroll
                for (int i = 0; i < TEMPLATE_BLOCK; ++i)
                    if (begin <= i && i < end) {
                        sizes[2 * family] = fmaxf(sizes[2 * family], products[i]);
                        sizes[2 * family + 1] = fmaxf(sizes[2 * family + 1], -products[i]);
                    }
            }
        }
        float best = 0;
#pragma unroll
        for (int k = 0; k < DIRECTIONS; ++k) best = fmaxf(best, sizes[k]);
        const float bar = fmaxf(best * (1 - tie), least_winner), per_variance = 1 / (variance + least);
#pragma unroll
        for (int k = 0; k < DIRECTIONS; ++k) {
            const float fit = sizes[k] * sizes[k] * per_variance;
            fit_sum[k] += fit;
            fit_max[k] = fmaxf(fit_max[k], fit);
            size_max[k] = fmaxf(size_max[k], sizes[k]);
            wins[k] += sizes[k] > bar;
        }
        levels.note(level + mean);
        spreads.note(sqrtf(variance));
    }

    const auto put = [&](int slot, float value) { out[((bank * WINDOW_SLOTS + slot) * cells + cell) * width + b] = value; };
#pragma unroll
    for (int k = 0; k < DIRECTIONS; ++k)
        put(FIT_SUM + k, fit_sum[k]), put(FIT_MAX + k, fit_max[k]), put(SIZE_MAX + k, size_max[k]), put(WIN_SUM + k, wins[k]);
    put(LEVEL, levels.sum), put(LEVEL + 1, levels.high), put(LEVEL + 2, levels.low);
    put(SPREAD, spreads.sum), put(SPREAD + 1, spreads.high), put(SPREAD + 2, spreads.low);
}
