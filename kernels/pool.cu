// Features from runs of cells. A thread is one feature of one series, and a warp's threads are
// neighbouring series. All is float32.
#include "common.cuh"

KERNEL(pool, 256, 1)
(const float* __restrict__ cells, const Index* __restrict__ recipes, float* __restrict__ out, Index count,
 Index width, Index features) {
    const Index thread = Index(blockIdx.x) * blockDim.x + threadIdx.x;
    const Index b = thread % count, feature = thread / count;
    if (feature >= features) return;
    const Index* recipe = recipes + 4 * feature;
    float value = cells[recipe[1] * width + b];
    for (Index row = recipe[1] + 1; row < recipe[1] + recipe[2]; ++row) {
        const float other = cells[row * width + b];
        value = recipe[0] == POOL_MEAN ? value + other : recipe[0] == POOL_MAX ? fmaxf(value, other) : fminf(value, other);
    }
    out[b * features + feature] = value / recipe[3];
}
