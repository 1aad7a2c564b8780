// Dynamic time warping. float64, or float32 on request.
// A thread is a pair. It keeps a strip of STRIP rows in registers, so the row above the strip,
// which lies in global memory with threads side by side, is touched once for STRIP cells.
// Threads of a warp share their column series where they can, so that its loads are broadcasts.
// For few long pairs a block is a pair, and its threads are strips that move as a wavefront.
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

    __device__ void start(const Real* rows, int top) {
#pragma unroll
        for (int r = 0; r <= STRIP; ++r) {
            if (r < STRIP) x[r] = rows[greater(top + r, 0)];
            left[r] = top + r == 0 ? Real(0) : Real(infinity());
        }
    }

    // Any column j of all channels, where low <= j - i <= high is the band.
    __device__ Real advance_anywhere(Real above, const Real* rows, const Real* columns, int channels,
                                     Index height, Index width, int top, int j, int low, int high) {
        const auto others = [&](int r, Real sum) {
#pragma unroll 1
            for (int c = 1; c < channels; ++c) {
                const Real gap = rows[c * height + greater(top + r, 0)] - columns[c * width + j];
                sum += gap * gap;
            }
            return sum;
        };
        const int first = greater(j - high, 0) - top, last = j - low - top;
        if (channels > 1) return advance<true>(above, columns[j], first, last, others);
        return advance<true>(above, columns[j], first, last, [](int, Real sum) { return sum; });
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
            strip.start(x, top);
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
                Real& above = totals[j * threads];
                above = total = strip.advance_anywhere(above, x, y, channels, height, width, top, j, low, high);
            }
        }
        out[row * each + k] = total;
    }
}


// Each strip is one column behind the strip above, whose bottom cell it takes from shared memory.
// The last strip leaves its cells in `scratch`, for the first strip of the next rows.
template <typename Real>
__device__ inline void wavefront(
    const Real* __restrict__ rows, const Index* row_lengths, const Real* __restrict__ columns,
    const Index* column_lengths, const Index* partners, Index partner_stride, Index count, Index each,
    int channels, Index height, Index width, Index window, Real* scratch, double* __restrict__ out) {
    __shared__ Real bottoms[2][FRONT];
    const Real far = infinity();
    const Index row = blockIdx.x % count, k = blockIdx.x / count, partner = partners[row * partner_stride + k];
    const Real *x = rows + row * channels * height, *y = columns + partner * channels * width;
    const int n = row_lengths[row], m = column_lengths[partner], thread = threadIdx.x;
    const int low = lesser(m - n, 0) - window, high = m - n - low, span = FRONT * FRONT_STRIP;
    Real *totals = scratch + blockIdx.x * width, total = 0;
    int written = 0;
    for (int upper = (n - 1) % span + 1 - span; upper < n; upper += span) {
        const int begin = greater(upper + low, 0), end = lesser(upper + span + high, m);
        const int top = upper + thread * FRONT_STRIP;
        Strip<Real, FRONT_STRIP> strip;
        strip.start(x, top);
        if (thread == 0 && begin > 0) strip.left[0] = totals[begin - 1];
        Real next = thread == 0 && begin < written ? totals[begin] : far;
        for (int lead = begin; lead < end + FRONT - 1; ++lead) {
            const int j = lead - thread;
            if (begin <= j && j < end) {
                const Real above = thread ? bottoms[~lead & 1][thread - 1] : next;
                if (thread == 0) next = j + 1 < written ? totals[j + 1] : far;
                if (channels == 1 && top >= 0 && top + FRONT_STRIP - 1 + low <= j && j <= top + high)
                    total = strip.template advance<false>(above, y[j], 0, 0, [](int, Real sum) { return sum; });
                else total = strip.advance_anywhere(above, x, y, channels, height, width, top, j, low, high);
                bottoms[lead & 1][thread] = total;
                if (thread == FRONT - 1) totals[j] = total;
            }
            __syncthreads();
        }
        written = end;
    }
    if (thread == FRONT - 1) out[row * each + k] = total;
}

KERNEL(wavefront_float64, 256, 1)
(const double* __restrict__ rows, const Index* row_lengths, const double* __restrict__ columns,
 const Index* column_lengths, const Index* partners, Index partner_stride, Index count, Index each,
 int channels, Index height, Index width, Index window, double* scratch, double* __restrict__ out) {
    wavefront(rows, row_lengths, columns, column_lengths, partners, partner_stride, count, each, channels,
              height, width, window, scratch, out);
}

KERNEL(wavefront_float32, 256, 1)
(const float* __restrict__ rows, const Index* row_lengths, const float* __restrict__ columns,
 const Index* column_lengths, const Index* partners, Index partner_stride, Index count, Index each,
 int channels, Index height, Index width, Index window, float* scratch, double* __restrict__ out) {
    wavefront(rows, row_lengths, columns, column_lengths, partners, partner_stride, count, each, channels,
              height, width, window, scratch, out);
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
