// The best matches of stretches among sliding windows. A thread holds TEMPLATE_BLOCK stretches in
// registers and slides them over one series; a warp's threads are neighbouring stretches.
// All is float32.
#include "common.cuh"

KERNEL(stretch_match, 128, 1)
(const float* __restrict__ means, const Index* __restrict__ banks, const float* __restrict__ stretches,
 float* __restrict__ out, Index rows, Index channels, Index bank_count, Index count, Index positions,
 float floor) {
    const Index thread = Index(blockIdx.x) * blockDim.x + threadIdx.x, blocks = count / TEMPLATE_BLOCK;
    const Index column = thread % blocks * TEMPLATE_BLOCK, row = thread / blocks / bank_count;
    if (row >= rows) return;
    const Index set = thread / blocks % (channels * bank_count), *bank = banks + 3 * (set % bank_count);
    const float* series = means + row * positions + bank[0];

    float templates[STRETCH_TAPS + 1][TEMPLATE_BLOCK], match[TEMPLATE_BLOCK], miss[TEMPLATE_BLOCK];
#pragma unroll
    for (int i = 0; i < TEMPLATE_BLOCK; ++i) {
        match[i] = -infinity_f(), miss[i] = infinity_f();
#pragma unroll
        for (int k = 0; k <= STRETCH_TAPS; ++k) templates[k][i] = stretches[(set * (STRETCH_TAPS + 1) + k) * count + column + i];
    }
    for (Index j = 0; j < bank[1]; ++j) {
        float window[STRETCH_TAPS], level = 0, variance = 0;
#pragma unroll
        for (int k = 0; k < STRETCH_TAPS; ++k) level += window[k] = series[j + k * bank[2]];
        level /= STRETCH_TAPS;
#pragma unroll
        for (int k = 0; k < STRETCH_TAPS; ++k) window[k] -= level, variance += window[k] * window[k];
        variance /= STRETCH_TAPS;
        const float per_deviation = 1 / (sqrtf(variance) + floor);
#pragma unroll
        for (int i = 0; i < TEMPLATE_BLOCK; ++i) {
            float product = 0;
#pragma unroll
            for (int k = 0; k < STRETCH_TAPS; ++k) product += window[k] * templates[k][i];
            match[i] = fmaxf(match[i], product * per_deviation);
            miss[i] = fminf(miss[i], variance - 2 * product * templates[STRETCH_TAPS][i]);
        }
    }
#pragma unroll
    for (int i = 0; i < TEMPLATE_BLOCK; ++i) {
        const float size = templates[STRETCH_TAPS][i];
        float* own = out + (row * bank_count + set % bank_count) * 2 * count + column + i;
        own[0] = sqrtf(fmaxf(1 - match[i], 0));
        own[count] = sqrtf(fmaxf(miss[i] + size * size, 0));
    }
}
