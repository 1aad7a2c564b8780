// Wrapped phase variance. A block is 64 x 64 pairs at one scale, and a thread 4 x 4 of them.
// Phases are int32 turns, so a difference wraps by overflow. Sums are float32 within a run of
// PHASE_RUN samples, staged in shared memory, and float64 across runs.
#include "common.cuh"

constexpr int TILE = PHASE_TILE, EACH = 4, SIDE = TILE / EACH;

struct alignas(16) Phases {
    unsigned of[EACH];
};

KERNEL(phase_variance, 16, 16)
(const int* __restrict__ rows, const int* __restrict__ columns, float* __restrict__ out,
 Index row_count, Index column_count, Index scales, Index n) {
    // The padding spreads neighbouring samples over the banks as a tile is stored.
    __shared__ Phases row_tile[PHASE_RUN][SIDE + 1], column_tile[PHASE_RUN][SIDE + 1];

    unsigned block = blockIdx.x;
    const Index left = take(block, parts(column_count, TILE)) * TILE;
    const Index top = take(block, parts(row_count, TILE)) * TILE, s = block;
    const int x = threadIdx.x, y = threadIdx.y;

    // Threads along x read neighbouring samples of four series. The last series stands in past the end.
    const auto fetch = [&](const int* phases, Index first, Index count, Index t) {
        Phases four;
#pragma unroll
        for (int i = 0; i < EACH; ++i)
            four.of[i] = phases[(lesser(first + y * EACH + i, count - 1) * scales + s) * n + t];
        return four;
    };

    double sums[EACH][EACH] = {}, squares[EACH][EACH] = {};
    for (Index begin = 0; begin < n; begin += PHASE_RUN) {
        const int span = lesser(PHASE_RUN, n - begin);
#pragma unroll 1
        for (int t = x; t < span; t += SIDE) {
            row_tile[t][y] = fetch(rows, top, row_count, begin + t);
            column_tile[t][y] = fetch(columns, left, column_count, begin + t);
        }
        __syncthreads();
        float run_sums[EACH][EACH] = {}, run_squares[EACH][EACH] = {};
#pragma unroll 4
        for (int t = 0; t < span; ++t) {
            const Phases a = row_tile[t][y], b = column_tile[t][x];
#pragma unroll
            for (int i = 0; i < EACH; ++i)
#pragma unroll
                for (int j = 0; j < EACH; ++j) {
                    const float d = int(a.of[i] - b.of[j]);
                    run_sums[i][j] += d;
                    run_squares[i][j] += d * d;
                }
        }
#pragma unroll
        for (int i = 0; i < EACH; ++i)
#pragma unroll
            for (int j = 0; j < EACH; ++j) {
                sums[i][j] += run_sums[i][j];
                squares[i][j] += run_squares[i][j];
            }
        __syncthreads();
    }

    const double per_sample = 1.0 / n, factor = RADIANS_PER_UNIT * RADIANS_PER_UNIT / (n - 1);
#pragma unroll
    for (int i = 0; i < EACH; ++i)
#pragma unroll
        for (int j = 0; j < EACH; ++j) {
            const Index row = top + y * EACH + i, column = left + x * EACH + j;
            const double spread = squares[i][j] - sums[i][j] * sums[i][j] * per_sample;
            if (row < row_count && column < column_count)
                out[(row * column_count + column) * scales + s] = fmax(spread, 0.0) * factor;
        }
}
