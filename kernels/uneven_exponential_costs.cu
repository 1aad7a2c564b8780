// Exponential costs at uneven times. float64.
// A thread is a start and walks its lengths, with three sums for each rate in shared memory. It
// starts them anew whenever the segment's duration enters another octave.
#include "rate_peaks.cuh"

KERNEL(uneven_exponential_costs, 32, 1)
(const double* __restrict__ series, const double* __restrict__ times,
 const double* __restrict__ weights, Index stride, const Index* lengths, const double* charges,
 Index first, Index groups, Index rows, Index longest, double exact_fit,
 const double* __restrict__ rates, const double* __restrict__ reach,
 const double* __restrict__ stencil, double* __restrict__ cost, const double* __restrict__ ssts,
 const double* __restrict__ means) {
    __shared__ double sums[RATE_COUNT][3][WARP], correlations[RATE_COUNT][WARP];

    unsigned b = blockIdx.x;
    const int lane = threadIdx.x;
    const Index g = take(b, groups), start = first + g * WARP + lane, from = b * stride + start;
    const double charge = charges[Index(b) * SHAPE_COUNT + EXPONENTIAL];
    double octave = 0, mass = 0;
    Index at = band_entry(b, g, groups, rows), present = 0, summed = 0;
    for (Index row = 0; row < lesser(longest, lengths[b] - start); ++row, at += WARP) {
        // The curve starts at the first sample that counts, or its sums would cancel.
        if (mass == 0) present = row;
        mass += weights[from + row];
        const double span = times[from + row] - times[from], sst = ssts[at], least = cost[at];
        if (row == present) {
            cost[at] = fmin(least, sst + charge);
            continue;
        }
        if (span > octave) {
            octave = exp2(ceil(log2(span)));
            summed = present;
            for (int r = 0; r < RATE_COUNT; ++r) sums[r][0][lane] = sums[r][1][lane] = sums[r][2][lane] = 0;
        }
        while (summed < row) {
            ++summed;
            const double u = (times[from + summed] - times[from + present]) / octave;
            const double w = weights[from + summed], y = series[from + summed] - series[from];
            for (int r = 0; r < RATE_COUNT; ++r) {
                const double curve = expm1(rates[r] * u);
                sums[r][0][lane] += w * curve, sums[r][1][lane] += w * curve * curve, sums[r][2][lane] += w * curve * y;
            }
        }
        if (sst == infinity()) continue;

        double limit = 0;
        for (int term = REACH_TERMS - 1; term >= 0; --term) limit = limit * (span / octave - 0.75) + reach[term];
        limit = fmin(limit, double(RATE_REACH));
        for (int r = 0; r < RATE_COUNT; ++r) {
            const double total = sums[r][0][lane], norm = sqrt(fmax(sums[r][1][lane] - total * total / mass, 1e-300));
            correlations[r][lane] = (sums[r][2][lane] - (means[at] - series[from]) * total) / (r < MIDDLE ? -norm : norm);
        }
        const double top = highest_peak<WARP>(&correlations[MIDDLE][lane], limit, stencil, sst, sst + charge - least);
        cost[at] = fmin(least, residual(sst, top, exact_fit) + charge);
    }
}
