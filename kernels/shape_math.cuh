// Closed forms that the cost tables and the refit share.
// gpufx/backend/cpu/shape_math.py is the twin, and explains the knot terms.
#include "common.cuh"

// Where a thread's entry of row 0 lies in a band's table; rows are WARP apart.
__device__ inline Index band_entry(Index b, Index g, Index groups, Index rows) {
    return (b * groups + g) * rows * WARP + threadIdx.x;
}

__device__ inline double residual(double sst, double explained, double exact_fit) {
    const double cost = sst - explained;
    return cost < sst * exact_fit ? 0.0 : cost;
}

__device__ inline double line_weight(double m) { return m > 1 ? 12 / (m * (m * m - 1)) : 0.0; }

__device__ inline double cosine_weight(double m) {
    return m > 3 ? 1 / (0.5 * (m + 1) - 1 / m) : m == 3 ? 0.375 : 0.0;
}

__device__ inline double sine_weight(double m) { return m > 3 ? 2 / (m - 1) : 0.0; }

__device__ inline Index last_knot(int shape, Index m) {
    return shape == TRIANGULAR ? m - 1 : (m - 1) / 2;
}

struct alignas(16) KnotTerms {
    double weight, alpha, beta, kappa;
};

__device__ inline KnotTerms knot_terms(int shape, double m, double h) {
    const double left = h * (h + 1), per_sample = 1 / m;
    double total = left, squares = left * (2 * h + 1) * (1.0 / 3);
    double raised = 2 * h, raised_total = left;
    if (shape == TRIANGULAR) {
        const double rest = m - 1 - h, right = rest * (rest + 1);
        total = 0.25 * (left + right);
        squares = (left * (2 * h + 1) + right * (2 * rest + 1)) * (1.0 / 24);
        raised = h;
        raised_total = 0.25 * left;
    }
    const double norm = squares - total * total * per_sample;
    const double step_norm = raised * (m - raised) * per_sample;
    const double overlap = raised_total - total * raised * per_sample;
    const double weight = 1 / norm;
    const double new_part = step_norm - overlap * overlap * weight;
    if (new_part < 1e-9 * step_norm) return {weight, 0, 0, 0};
    const double beta = (norm - overlap) / (norm - 2 * overlap + step_norm);
    return {weight, 1 - overlap * weight, beta, 1 / new_part};
}

// A centred cosine and sine made orthogonal; a direction that hardly varies gets weight 0.
struct Directions {
    double cosine_weight, share, rest_weight;
};

__device__ inline Directions sinusoid_directions(double cc, double cs, double ss, double count) {
    const double faint = count * FAINT_CURVE, cosine_weight = cc > faint ? 1 / cc : 0.0;
    const double share = cs * cosine_weight, rest = ss - share * cs;
    return {cosine_weight, share, rest > faint ? 1 / rest : 0.0};
}
