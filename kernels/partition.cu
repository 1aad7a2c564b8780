// The partition step for one level, or with a free count for all. float64.
// A block is a group of 32 starts, and its warps share out the lengths. With a free count
// (top == 0) starts build on later ones, so one block takes all groups of a level, last first.
#include "shape_math.cuh"

constexpr int WARPS = 8;

KERNEL(partition, 32, 8)
(const double* __restrict__ cost, const Index* lengths, Index first, Index groups, Index rows,
 double* best, int* choice, const double* prices, Index stride, Index levels, Index top,
 Index level, Index max_size) {
    __shared__ double minima[WARPS][WARP];
    __shared__ int sizes[WARPS][WARP];

    unsigned b = blockIdx.x;
    const Index last_group = top ? take(b, groups) : groups - 1;
    if (!top) level = take(b, levels);
    const Index n = lengths[b], here = (b * levels + level) * stride;
    const double price = top ? 0.0 : prices[b * levels + level];
    const int lane = threadIdx.x, warp = threadIdx.y;

    for (Index g = last_group; g >= (top ? last_group : 0); --g) {
        const Index origin = first + g * WARP, start = origin + lane, room = n - origin;
        if (room <= 0 || (top && origin > (top - level) * max_size)) continue;
        const double* costs = cost + band_entry(b, g, groups, rows);
        const double* rest = best + here - (top ? stride : 0) + start + 1;

        // The rows that leave a rest which the level's other segments can cover.
        const Index low = top ? greater(room - WARP - (level - 1) * max_size, 0) : 0;
        const Index high = lesser(rows, room - (top ? level - 1 : 0));
        const Index share = parts(greater(high - low, 0), WARPS);
        const Index begin = low + warp * share, end = lesser(begin + share, high);
        double own = infinity();
#pragma unroll 4
        for (Index row = begin; row < end; ++row) own = smaller(own, costs[row * WARP] + rest[row]);
        minima[warp][lane] = own;
        __syncthreads();

        double least = infinity();
        for (int other = 0; other < WARPS; ++other) least = smaller(least, minima[other][lane]);
        if (!top) {
            for (int settled = WARP - 1; settled > 0; --settled) {
                const double total = __shfl_sync(ALL_LANES, least, settled) + price;
                const int row = settled - lane - 1;
                if (row >= 0 && row < high) least = smaller(least, costs[row * WARP] + total);
            }
        }
        if (warp == 0 && start < n) best[here + start] = least + price;
        __syncthreads();

        // The earliest break whose total ties with the least.
        const double limit = least * (1 + TOTAL_TIE);
        int size = 0;
        if (least < infinity() && (own <= limit || (!top && begin < WARP)))
            for (Index row = begin; row < end && !size; ++row)
                if (costs[row * WARP] + rest[row] <= limit) size = row + 1;
        sizes[warp][lane] = size;
        __syncthreads();
        if (warp == 0 && start < n) {
            for (int other = 1; other < WARPS && !size; ++other) size = sizes[other][lane];
            choice[here + start] = size;
        }
    }
}

// A thread follows one series' choices from its first sample.
KERNEL(trace_ends, 64, 1)
(const int* choice, const Index* lengths, Index* ends, Index count, Index levels, Index stride,
 Index segments) {
    const Index b = Index(blockIdx.x) * blockDim.x + threadIdx.x;
    if (b >= count) return;
    Index end = 0;
    for (Index k = 0; k < segments && end < lengths[b]; ++k) {
        end += choice[(b * levels + lesser(segments - k, levels - 1)) * stride + end];
        ends[b * segments + k] = end;
    }
}
