// Dynamic time warping. float64, or float32 on request.
// A thread is a pair. It keeps a strip of STRIP rows in registers, so the row above the strip,
// which lies in global memory with threads side by side, is touched once for STRIP cells.
// Threads of a warp share their column series where they can, so that its loads are broadcasts.
#include "common.cuh"

template <typename Real, int STRIP>
struct Strip {
    Real x[STRIP];         // channel 0 of the strip's rows
    Real left[STRIP + 1];  // the previous column, from the row above the strip

    // Only rows first..last of the strip lie in the band. Returns the bottom cell.
    template <bool EDGE, typename More>
    __device__ Real advance(Real above, Real y, int first, int last, More other_channels) {
#pragma unroll
        for (int r = 0; r < STRIP; ++r) {
            const Real gap = x[r] - y;
            Real total = other_channels(r, gap * gap + smaller(smaller(left[r], left[r + 1]), above));
            if (EDGE && (r < first || r > last)) total = infinity();
            left[r] = above;
            above = total;
        }
        return left[STRIP] = above;
    }
};

template <int STRIP, typename Real>
__device__ inline void warp_pairs(
    const Real* __restrict__ rows, const Index* row_lengths, const Real* __restrict__ columns,
    const Index* column_lengths, const Index* partners, Index partner_stride, Index count, Index each,
    int channels, Index height, Index width, Index window, Index threads, Real* __restrict__ scratch,
    double* __restrict__ out) {
    const Real far = infinity();
    const Index thread = Index(blockIdx.x) * blockDim.x + threadIdx.x;
    Real* totals = scratch + thread;
    for (Index pair = thread; pair < count * each; pair += threads) {
        const Index row = pair % count, k = pair / count, partner = partners[row * partner_stride + k];
        const Real *x = rows + row * channels * height, *y = columns + partner * channels * width;
        const int n = row_lengths[row], m = column_lengths[partner];
        const int low = lesser(m - n, 0) - window, high = m - n - low;  // bounds on j - i
        Real total = 0;
        if (low == high) {
            for (int c = 0; c < channels; ++c)
                for (int t = 0; t < n; ++t) {
                    const Real gap = x[c * height + t] - y[c * width + t];
                    total += gap * gap;
                }
            out[row * each + k] = total;
            continue;
        }

        for (int j = 0; j <= m; ++j) totals[j * threads] = far;
        // The first strip reaches above the table, so that the last ends on its last row.
        for (int top = (n - 1) % STRIP + 1 - STRIP; top < n; top += STRIP) {
            const int begin = greater(top + low, 0), end = lesser(top + STRIP + high, m);
            Strip<Real, STRIP> strip;
#pragma unroll
            for (int r = 0; r <= STRIP; ++r) {
                if (r < STRIP) strip.x[r] = x[greater(top + r, 0)];
                strip.left[r] = top + r == 0 ? Real(0) : far;
            }
            if (begin > 0) strip.left[0] = totals[(begin - 1) * threads];
            const auto none = [](int, Real sum) { return sum; };
            for (int j = begin; j < end; ++j) {
                // Columns that lie in the band for every row of the strip need no tests.
                if (channels == 1 && top >= 0 && j >= top + STRIP - 1 + low) {
                    const int stop = lesser(top + high + 1, end);
                    Real *cell = totals + j * threads, above = *cell, sample = y[j];
#pragma unroll 2
                    for (; j < stop; ++j, cell += threads) {
                        // The next column's loads start early, as few warps are there to hide them.
                        const Real next_above = cell[threads], next_sample = y[j + 1 < m ? j + 1 : j];
                        *cell = total = strip.template advance<false>(above, sample, 0, 0, none);
                        above = next_above, sample = next_sample;
                    }
                    if (j == end) break;
                }
                const auto others = [&](int r, Real sum) {
#pragma unroll 1
                    for (int c = 1; c < channels; ++c) {
                        const Real gap = x[c * height + greater(top + r, 0)] - y[c * width + j];
                        sum += gap * gap;
                    }
                    return sum;
                };
                const int first = greater(j - high, 0) - top, last = j - low - top;
                Real& above = totals[j * threads];
                if (channels == 1) total = strip.template advance<true>(above, y[j], first, last, none);
                else total = strip.template advance<true>(above, y[j], first, last, others);
                above = total;
            }
        }
        out[row * each + k] = total;
    }
}

KERNEL(dtw_float64, 128, 1)
(const double* __restrict__ rows, const Index* row_lengths, const double* __restrict__ columns,
 const Index* column_lengths, const Index* partners, Index partner_stride, Index count, Index each,
 int channels, Index height, Index width, Index window, Index threads, double* __restrict__ scratch,
 double* __restrict__ out) {
    warp_pairs<12>(rows, row_lengths, columns, column_lengths, partners, partner_stride, count, each,
                   channels, height, width, window, threads, scratch, out);
}

KERNEL(dtw_float32, 128, 1)
(const float* __restrict__ rows, const Index* row_lengths, const float* __restrict__ columns,
 const Index* column_lengths, const Index* partners, Index partner_stride, Index count, Index each,
 int channels, Index height, Index width, Index window, Index threads, float* __restrict__ scratch,
 double* __restrict__ out) {
    warp_pairs<32>(rows, row_lengths, columns, column_lengths, partners, partner_stride, count, each,
                   channels, height, width, window, threads, scratch, out);
}
