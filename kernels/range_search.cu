// The range search: a (min, x) matrix product for each query. float32.
// A block is 128 x 64 cells for a share of the queries, and a thread 8 x 4 cells. It keeps the
// nearest product of the query's class and of the others, so no index is tracked unless they tie.
#include "common.cuh"

constexpr int TILE_ROWS = RANGE_TILE_ROWS, TILE_COLUMNS = RANGE_TILE_COLUMNS;
constexpr int SIDE = 16, ROWS = TILE_ROWS / SIDE, COLUMNS = TILE_COLUMNS / SIDE, DEPTH = 32;

struct alignas(16) Four {
    float of[4];
};

// Whether the nearest candidate is of another class; among equals the lowest index counts.
template <typename Distance>
__device__ inline bool misses(const int* roles, Index candidates, Distance distance) {
    float nearest = infinity_f();
    bool missed = true;
    for (Index j = 0; j < candidates; ++j) {
        const float d = distance(j);
        if (roles[j] != EXCLUDED && d < nearest) nearest = d, missed = roles[j] == OTHER_CLASS;
    }
    return missed;
}

__device__ inline void lower(float (&nearest)[ROWS][COLUMNS], Four upper, Four under, Four across) {
#pragma unroll
    for (int i = 0; i < ROWS; ++i)
#pragma unroll
        for (int j = 0; j < COLUMNS; ++j)
            nearest[i][j] = fminf(nearest[i][j], (i < 4 ? upper : under).of[i % 4] * across.of[j]);
}

KERNEL(range_search, 16, 16)
(const float* __restrict__ cwpv, const float* __restrict__ cwed, const int* __restrict__ roles,
 Index queries, Index candidates, Index ranges, Index shares, float offset, float* joint) {
    __shared__ Four row_tile[DEPTH][TILE_ROWS / 4], column_tile[DEPTH][TILE_COLUMNS / 4];
    __shared__ int role_tile[DEPTH];

    unsigned share = blockIdx.x;
    const Index left = take(share, parts(ranges, TILE_COLUMNS)) * TILE_COLUMNS;
    const Index top = take(share, parts(ranges, TILE_ROWS)) * TILE_ROWS;
    const int x = threadIdx.x, y = threadIdx.y;
    const Index row = top + y * ROWS, column = left + x * COLUMNS;
    const bool inside = row < ranges && column < ranges;  // ranges come in multiples of 16
    const auto fetch = [&](const float* table, Index k) {
        Four four = *reinterpret_cast<const Four*>(table + lesser(k, ranges - 4));
#pragma unroll
        for (int i = 0; i < 4; ++i) four.of[i] += offset;
        return four;
    };

    int errors[ROWS][COLUMNS] = {};
    for (Index query = share; query < queries; query += shares) {
        const float* phase = cwpv + query * candidates * ranges;
        const float* amplitude = cwed + query * candidates * ranges;
        const int* role = roles + query * candidates;
        float own[ROWS][COLUMNS], other[ROWS][COLUMNS];
#pragma unroll
        for (int cell = 0; cell < ROWS * COLUMNS; ++cell)
            own[cell / COLUMNS][cell % COLUMNS] = other[cell / COLUMNS][cell % COLUMNS] = infinity_f();

        for (Index begin = 0; begin < candidates; begin += DEPTH) {
            const int span = lesser(DEPTH, candidates - begin);
#pragma unroll 1
            for (int j = y; j < span; j += SIDE) {
                const Index at = (begin + j) * ranges;
                row_tile[j][x] = fetch(phase + at, top + 4 * x);
                row_tile[j][SIDE + x] = fetch(phase + at, top + 4 * (SIDE + x));
                column_tile[j][x] = fetch(amplitude + at, column);
                if (x == 0) role_tile[j] = role[begin + j];
            }
            __syncthreads();
            for (int j = 0; inside && j < span; ++j) {
                const Four upper = row_tile[j][2 * y], under = row_tile[j][2 * y + 1];
                const Four across = column_tile[j][x];
                if (role_tile[j] == OTHER_CLASS) lower(other, upper, under, across);
                else if (role_tile[j] == SAME_CLASS) lower(own, upper, under, across);
            }
            __syncthreads();
        }
        if (!inside) continue;

        unsigned missed = 0, ties = 0;
#pragma unroll
        for (int cell = 0; cell < ROWS * COLUMNS; ++cell) {
            const int i = cell / COLUMNS, j = cell % COLUMNS;
            missed |= unsigned(other[i][j] < own[i][j]) << cell;
            ties |= unsigned(other[i][j] == own[i][j]) << cell;
        }
        for (; ties; ties &= ties - 1) {
            const int cell = __ffs(ties) - 1;
            const auto product = [&](Index j) {
                return (phase[j * ranges + row + cell / COLUMNS] + offset) *
                       (amplitude[j * ranges + column + cell % COLUMNS] + offset);
            };
            missed |= unsigned(misses(role, candidates, product)) << cell;
        }
#pragma unroll
        for (int cell = 0; cell < ROWS * COLUMNS; ++cell)
            errors[cell / COLUMNS][cell % COLUMNS] += missed >> cell & 1;
    }

#pragma unroll
    for (int cell = 0; cell < ROWS * COLUMNS; ++cell) {
        const int i = cell / COLUMNS, j = cell % COLUMNS;
        const Index at = (column / RANGE_BLOCK * ranges + row + i) * RANGE_BLOCK + column % RANGE_BLOCK;
        if (errors[i][j]) atomicAdd(joint + at + j, float(errors[i][j]));
    }
}

// Each term alone. A thread is one range of one term for one query.
KERNEL(term_search, 128, 1)
(const float* __restrict__ cwpv, const float* __restrict__ cwed, const int* __restrict__ roles,
 Index queries, Index candidates, Index ranges, float* alone) {
    unsigned query = blockIdx.x;
    const Index k = take(query, parts(2 * ranges, blockDim.x)) * blockDim.x + threadIdx.x;
    if (k >= 2 * ranges || query >= queries) return;
    const float* table = (k < ranges ? cwpv : cwed) + query * candidates * ranges + k % ranges;
    if (misses(roles + query * candidates, candidates, [&](Index j) { return table[j * ranges]; }))
        atomicAdd(alone + k, 1.0f);
}
