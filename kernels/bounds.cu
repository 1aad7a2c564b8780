// Lower bounds on a band's costs, and the segments that they leave in the running. float64.
#include "common.cuh"

// A thread is an entry of the band.
KERNEL(lower_bounds, 32, 8)
(const double* __restrict__ cost, Index first, Index groups, Index rows, const double* __restrict__ known,
 Index stride, const Index* __restrict__ sources, double* __restrict__ out) {
    unsigned b = blockIdx.x;
    const Index row = take(b, parts(rows, blockDim.y)) * blockDim.y + threadIdx.y, g = take(b, groups);
    if (row >= rows) return;
    const Index at = ((b * groups + g) * rows + row) * WARP + threadIdx.x;
    out[at] = smaller(known[b * stride + sources[row] + first + g * WARP + threadIdx.x], cost[at]);
}

// A block is a series, or with a free count one of its levels. It visits the starts in order, and
// its threads share out the lengths from those few that a good partition can reach.
KERNEL(mark_wanted, 128, 1)
(const double* __restrict__ cost, Index first, Index groups, Index rows, double* before,
 const double* __restrict__ after, const double* prices, const double* limits, Index levels,
 Index stride, int below, int* wanted) {
    unsigned b = blockIdx.x;
    const Index lowest = below ? 1 : take(b, levels);
    for (Index q = below ? levels - 1 : lowest; q >= lowest; --q) {
        const Index level = (b * levels + q) * stride + first, next = level - below * stride + 1;
        const double price = below ? 0.0 : prices[b * levels + q], limit = limits[b * levels + q];
        for (Index i = 0; i < lesser(groups * WARP, stride - WARP - first); ++i) {
            const double here = before[level + i];
            if (!(here + after[level + i] <= limit)) continue;
            const Index entries = (b * groups + i / WARP) * rows;
            for (Index row = threadIdx.x; row < lesser(rows, stride - WARP - first - i); row += blockDim.x) {
                const double total = here + price + cost[(entries + row) * WARP + i % WARP];
                if (!(total + after[next + i + row] <= limit)) continue;
                wanted[entries + row] = 1;
                before[next + i + row] = smaller(before[next + i + row], total);
            }
            __syncthreads();
        }
    }
}
