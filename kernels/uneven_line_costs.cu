// Moments, and constant and straight costs, at uneven times. float64.
// A thread is a start and walks its lengths. No kernel at uneven times needs the band's tilts.
#include "shape_math.cuh"

KERNEL(uneven_line_costs, 32, 1)
(const double* __restrict__ series, const double* __restrict__ times,
 const double* __restrict__ weights, Index stride, const Index* lengths, const double* charges,
 Index first, Index groups, Index rows, Index min_size, int keep_moments, double* __restrict__ cost,
 double* __restrict__ ssts, double* __restrict__ means) {
    unsigned b = blockIdx.x;
    const Index g = take(b, groups), start = first + g * WARP + threadIdx.x, room = lengths[b] - start;
    if (lengths[b] == 0) return;
    const Index from = b * stride + (room > 0 ? start : 0);
    const double* charge = charges + Index(b) * SHAPE_COUNT;
    double mass = 0, total = 0, squares = 0, time = 0, time_squares = 0, moment = 0;
    Index at = band_entry(b, g, groups, rows);
    for (Index row = 0; row < rows; ++row, at += WARP) {
        if (row < room) {
            const double w = weights[from + row];
            const double y = series[from + row] - series[from], t = times[from + row] - times[from];
            mass += w, total += w * y, squares += w * y * y;
            time += w * t, time_squares += w * t * t, moment += w * y * t;
        }
        const double share = mass > 0 ? 1 / mass : 0.0, mean = total * share;
        const double spread = time_squares - time * time * share, tilt = moment - time * mean;
        const double sst = row < room && row + 1 >= min_size ? fmax(squares - total * mean, 0.0) : infinity();
        const double explained = spread > time_squares * 1e-13 ? tilt * tilt / spread : 0.0;
        cost[at] = smaller(sst + charge[CONSTANT], residual(sst, explained, EXACT_FIT) + charge[STRAIGHT]);
        if (keep_moments) ssts[at] = sst, means[at] = series[from] + mean;
    }
}
