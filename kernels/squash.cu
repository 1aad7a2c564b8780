// From features to coordinates. A thread is one coordinate of one series. All is float32.
#include "common.cuh"

KERNEL(squash, 256, 1)
(const float* __restrict__ table, const Index* __restrict__ columns, const float* __restrict__ numbers,
 float* __restrict__ out, Index count, Index features, Index width) {
    const Index thread = Index(blockIdx.x) * blockDim.x + threadIdx.x, k = thread % width, b = thread / width;
    if (b >= count) return;
    const float value = tanhf((table[b * features + columns[k]] - numbers[k]) * numbers[width + k]);
    out[thread] = (value - numbers[2 * width + k]) * numbers[3 * width + k];
}
