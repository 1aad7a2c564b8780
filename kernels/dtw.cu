// Dynamic time warping. float64.
// A thread is a pair. It keeps a strip of STRIP rows in registers, so the row above the strip,
// which lies in global memory with threads side by side, is touched once for STRIP cells.
// Threads of a warp share their column series where they can, so that its loads are broadcasts.
#include "common.cuh"

constexpr int STRIP = 12;

struct Strip {
    double x[STRIP];         // channel 0 of the strip's rows
    double left[STRIP + 1];  // the previous column, from the row above the strip

    // Only rows first..last of the strip lie in the band. Returns the bottom cell.
    template <bool EDGE, typename More>
    __device__ double advance(double above, double y, int first, int last, More other_channels) {
#pragma unroll
        for (int r = 0; r < STRIP; ++r) {
            const double gap = x[r] - y;
            double total = other_channels(r, gap * gap + smaller(smaller(left[r], left[r + 1]), above));
            if (EDGE && (r < first || r > last)) total = infinity();
            left[r] = above;
            above = total;
        }
        return left[STRIP] = above;
    }
};

KERNEL(dtw, 128, 1)
(const double* __restrict__ rows, const Index* row_lengths, const double* __restrict__ columns,
 const Index* column_lengths, const Index* partners, Index partner_stride, Index count, Index each,
 int channels, Index height, Index width, Index window, Index threads, double* __restrict__ scratch,
 double* __restrict__ out) {
    const Index thread = Index(blockIdx.x) * blockDim.x + threadIdx.x;
    double* totals = scratch + thread;
    for (Index pair = thread; pair < count * each; pair += threads) {
        const Index row = pair % count, k = pair / count, partner = partners[row * partner_stride + k];
        const double *x = rows + row * channels * height, *y = columns + partner * channels * width;
        const int n = row_lengths[row], m = column_lengths[partner];
        const int low = lesser(m - n, 0) - window, high = m - n - low;  // bounds on j - i
        double total = 0;
        if (low == high) {
            for (int c = 0; c < channels; ++c)
                for (int t = 0; t < n; ++t) {
                    const double gap = x[c * height + t] - y[c * width + t];
                    total += gap * gap;
                }
            out[row * each + k] = total;
            continue;
        }

        for (int j = 0; j < m; ++j) totals[j * threads] = infinity();
        // The first strip reaches above the table, so that the last ends on its last row.
        for (int top = (n - 1) % STRIP + 1 - STRIP; top < n; top += STRIP) {
            const int begin = greater(top + low, 0), end = lesser(top + STRIP + high, m);
            Strip strip;
#pragma unroll
            for (int r = 0; r <= STRIP; ++r) {
                if (r < STRIP) strip.x[r] = x[greater(top + r, 0)];
                strip.left[r] = top + r == 0 ? 0.0 : infinity();
            }
            if (begin > 0) strip.left[0] = totals[(begin - 1) * threads];
            const auto none = [](int, double sum) { return sum; };
            for (int j = begin; j < end; ++j) {
                // Columns that lie in the band for every row of the strip need no tests.
                if (channels == 1 && top >= 0 && j >= top + STRIP - 1 + low) {
                    const int stop = lesser(top + high + 1, end);
#pragma unroll 1
                    for (double* above = totals + j * threads; j < stop; ++j, above += threads)
                        *above = total = strip.advance<false>(*above, y[j], 0, 0, none);
                    if (j == end) break;
                }
                const auto others = [&](int r, double sum) {
#pragma unroll 1
                    for (int c = 1; c < channels; ++c) {
                        const double gap = x[c * height + greater(top + r, 0)] - y[c * width + j];
                        sum += gap * gap;
                    }
                    return sum;
                };
                const int first = greater(j - high, 0) - top, last = j - low - top;
                double& above = totals[j * threads];
                above = total = channels == 1 ? strip.advance<true>(above, y[j], first, last, none)
                                              : strip.advance<true>(above, y[j], first, last, others);
            }
        }
        out[row * each + k] = total;
    }
}
