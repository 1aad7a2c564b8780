// One thread's view of one segment at any times, and the search for its knot.
// gpufx/backend/cpu/shape_fit.py is the twin.
#include "shape_math.cuh"

// Samples are measured from their mean, and times from the first sample's.
struct Segment {
    const double *samples, *times, *weights;  // the last two may be null: even, and all 1
    Index m;
    double origin, shift;

    __device__ double operator[](Index k) const { return (samples[k] - origin) - shift; }
    __device__ double time(Index k) const { return times ? times[k] - times[0] : double(k); }
    __device__ double weight(Index k) const { return weights ? weights[k] : 1.0; }
    __device__ double span() const { return m > 1 ? time(m - 1) : 1.0; }
};

struct Knot {
    double explained, time;  // of the apex, or that a slope takes
};

// The regressor is |t - knot| / 2, or the knot's lead over a sample's distance from the nearer end.
// Moving the knot adds a multiple of a step, which holds the samples that it has passed.
__device__ inline Knot best_knot(int shape, const Segment y) {
    const double span = y.span(), faint = FAINT_KNOT * span * span;
    double mass = 0, product = 0, norm = 0, mean = 0, slope = 0, overlap = 0, passed = 0, knot = 0;
    for (Index k = 0; k < y.m; ++k) {
        const double w = y.weight(k), g = shape == TRIANGULAR ? 0.5 * y.time(k) : 0.0;
        mass += w, product += w * g * y[k], norm += w * g * g, mean += w * g;
    }
    const double share = mass > 0 ? 1 / mass : 0.0, rounding = fmax(faint, norm * 4e-13);
    mean *= share;
    norm -= mean * mean * mass;
    Knot best = {norm > rounding ? product * product / norm : 0.0, 0.0};
    for (Index left = 0, right = y.m - 1; left < right;) {
        const bool from_left = shape == TRIANGULAR || y.time(left) <= span - y.time(right);
        const Index k = from_left ? left++ : right--;
        passed += y.weight(k), slope += y.weight(k) * y[k], overlap -= y.weight(k) * mean;
        const double width = (shape == TRIANGULAR ? y.time(left) : fmin(y.time(left), span - y.time(right))) - knot;
        const double step_norm = passed * (mass - passed) * share;
        if (width <= 0 || step_norm <= 1e-12 * passed) {
            if (mass - passed <= 1e-12 * mass) break;
            knot += fmax(width, 0.0);
            mean -= shape == TRIANGULAR ? 0.5 * fmax(width, 0.0) : 0.0;
            continue;
        }
        const double p = slope * norm - product * overlap, q = product * step_norm - slope * overlap;
        const double determinant = norm * step_norm - overlap * overlap;
        if (p * q > 0 && p * q < width * q * q && determinant > PARALLEL * norm * step_norm && norm > rounding) {
            const double explained = (product * q + slope * p) / determinant;
            if (explained > best.explained * (1 + 1e-13)) best = {explained, knot + p / q};
        }
        knot += width;
        product += slope * width;
        norm += width * (2 * overlap + step_norm * width);
        overlap += step_norm * width;
        mean += width * (passed * share - (shape == TRIANGULAR ? 0.5 : 0.0));
        if (norm > rounding && product * product > best.explained * (1 + 1e-13) * norm)
            best = {product * product / norm, knot};
    }
    best.time = fmin(best.time, shape == TRIANGULAR ? span : 0.5 * span);
    return best;
}
