// Full-precision fits of the chosen segments. float64. A thread is a segment: the work is linear
// in the data, and so a small part of any call.
#include "shape_math.cuh"

// A segment's samples, measured from their mean.
struct Segment {
    const double* samples;
    Index m;
    double origin, shift;

    __device__ double operator[](Index k) const { return (samples[k] - origin) - shift; }
    __device__ double step() const { return 1.0 / greater(m - 1, 1); }
};

struct Fit {
    double a, b, c;
};

struct Correlation {
    double explained, slope;
};

__device__ inline double tent(int shape, double c, double u) {
    return shape == TRIANGULAR ? c - fabs(u - c) : fmin(fmin(u, 1 - u), 0.5 * (1 - c));
}

__device__ inline double tilt(const Segment y) {
    double sum = 0;
    for (Index k = 0; k < y.m; ++k) sum += (k - 0.5 * (y.m - 1)) * y[k];
    return sum;
}

__device__ inline Fit fit_sinusoid(const Segment y) {
    double even = 0, odd = 0;
    for (Index k = 0; k < y.m; ++k) {
        even += y[k] * cospi(2 * k * y.step());
        odd += y[k] * sinpi(2 * k * y.step());
    }
    even *= cosine_weight(y.m);
    odd *= sine_weight(y.m);
    const double amplitude = sqrt(even * even + odd * odd);
    const double phase = amplitude > 0 ? atan2(even, odd) : 0.0;
    // Rounding must not flip a phase of pi to the far end of (-pi, pi].
    return {amplitude, phase < 1e-12 - PI ? PI : phase, -even / y.m};
}

// The parameter c of the best triangle or trapezoid.
__device__ inline double best_knot(int shape, const Segment y) {
    double slope = 0, w = shape == TRIANGULAR ? 0.5 * tilt(y) : 0.0;
    double most = 4 * w * w * line_weight(y.m), knot = 0;
    for (Index k = 0; k < last_knot(shape, y.m); ++k) {
        const KnotTerms terms = knot_terms(shape, y.m, k + 1.0);
        slope += shape == TRIANGULAR ? y[k] : y[k] + y[y.m - 1 - k];
        const double before = w;
        w += slope;
        const double p = before - w * terms.alpha, q = w - before * terms.beta;
        const double share = p * q > 0 ? terms.kappa * p : 0.0;  // of g_(h-1) in the fit
        const double explained = terms.weight * w * w + share * p;
        if (explained > most * (1 + 1e-14)) {
            most = explained;
            knot = k + 1.0;
            if (share != 0) knot -= fmin(share / (terms.weight * w + share * (1 - terms.alpha)), 1.0);
        }
    }
    const double position = knot / greater(y.m - 1, 1);
    return shape == TRIANGULAR ? position : 1 - 2 * position;
}

// What the exponential with ln b = rate explains, and a multiple of its derivative.
__device__ inline Correlation correlate(const Segment y, double rate) {
    const double ratio = exp(rate * y.step());
    // g is a geometric sum, which needs no special case at rate 0, and d its derivative.
    double g = 0, d = 0, g_sum = 0, d_sum = 0, gg = 0, gd = 0, yg = 0, yd = 0;
    for (Index k = 1; k < y.m; ++k) {
        d = d * ratio + g;
        g = g * ratio + 1;
        g_sum += g, d_sum += d, gg += g * g, gd += g * d, yg += y[k] * g, yd += y[k] * d;
    }
    const double gain = yg / (gg - g_sum * g_sum / y.m);
    return {gain * yg, gain * (yd - gain * (gd - g_sum * d_sum / y.m)) * ratio};
}

// The Illinois method: secant steps that keep the root bracketed.
__device__ inline double root(const Segment y, double old, double old_slope, double rate, double slope) {
    for (int pass = 0; pass < 40; ++pass) {
        const double step = slope * (old - rate) / (slope - old_slope);
        if (fabs(step) < 1e-12) break;
        const double next = correlate(y, rate + step).slope;
        if ((next > 0) == (slope > 0)) old_slope *= 0.5;
        else old = rate, old_slope = slope;
        rate += step, slope = next;
    }
    return rate;
}

// The ln b of the best exponential: a bound of the domain, or a root of the derivative.
__device__ inline double best_rate(const Segment y) {
    double best = 1, most = 0, left = 0, left_slope = 0;
    if (y.m < 3) return best;
    for (int cell = 0; cell <= REFIT_CELLS; ++cell) {
        const double side = 2.0 * cell / REFIT_CELLS - 1;
        const double right = fabs(side) == 1 ? side * MAX_RATE : 2 * sinh(side * asinh(MAX_RATE / 2));
        const Correlation here = correlate(y, right);
        double rate = right, explained = here.explained;
        if (left_slope > 0 && here.slope <= 0) {
            rate = root(y, left, left_slope, right, here.slope);
            explained = correlate(y, rate).explained;
        }
        if (explained > most) most = explained, best = rate;
        left = right, left_slope = here.slope;
    }
    return fabs(best) >= MIN_RATE ? best : copysign(MIN_RATE, best);
}

__device__ inline Fit fit_shape(int shape, const Segment y) {
    if (shape == CONSTANT) return {};
    if (shape == STRAIGHT) {
        const double rise = tilt(y) * line_weight(y.m) * (y.m - 1);
        return {-0.5 * rise, rise, 0};
    }
    if (shape == SINUSOIDAL) return fit_sinusoid(y);
    const double bend = shape == EXPONENTIAL ? best_rate(y) : best_knot(shape, y);
    // With the rate or knot fixed, one regression remains.
    double total = 0, squares = 0, product = 0;
    for (Index k = 0; k < y.m; ++k) {
        const double u = k * y.step(), g = shape == EXPONENTIAL ? expm1(bend * u) : tent(shape, bend, u);
        total += g, squares += g * g, product += g * y[k];
    }
    const double norm = squares - total * total / y.m;
    const double gain = norm > 0 ? product / norm : 0.0, base = -gain * total / y.m;
    return shape == EXPONENTIAL ? Fit{gain, exp(bend), base - gain} : Fit{base, gain, bend};
}

__device__ inline double fit_error(int shape, const Segment y, const Fit fit) {
    const double rate = shape == EXPONENTIAL ? log(fit.b) : 0.0;
    double error = 0;
    for (Index k = 0; k < y.m; ++k) {
        const double u = k * y.step();
        double curve;
        if (shape == EXPONENTIAL) curve = fit.a * exp(rate * u) + fit.c;
        else if (shape == SINUSOIDAL) curve = fit.a * sinpi(2 * u + fit.b * (1 / PI)) + fit.c;
        else curve = fit.a + fit.b * (shape <= STRAIGHT ? u : tent(shape, fit.c, u));
        error += (y[k] - curve) * (y[k] - curve);
    }
    return error;
}

KERNEL(refit, 64, 1)
(const double* __restrict__ series, Index stride, const Index* ends, const double* charges,
 Index* shapes, double* fits, Index count, Index segments) {
    const Index s = Index(blockIdx.x) * blockDim.x + threadIdx.x;
    if (s >= count * segments) return;
    const Index start = s % segments ? ends[s - 1] : 0;
    Segment y = {series + s / segments * stride + start, ends[s] - start, 0, 0};
    y.origin = y.samples[0];
    double total = 0, sst = 0, least = infinity();
    for (Index k = 0; k < y.m; ++k) total += y[k];
    y.shift = total / y.m;
    for (Index k = 0; k < y.m; ++k) sst += y[k] * y[k];

    // Going down the codes, the last shape to tie with the least so far is the lowest that ties.
#pragma unroll 1
    for (int shape = SHAPE_COUNT - 1; shape >= 0; --shape) {
        const double charge = charges[s * SHAPE_COUNT + shape];
        if (charge == infinity()) continue;
        const Fit fit = fit_shape(shape, y);
        const double error = fit_error(shape, y, fit), mean = y.origin + y.shift;
        least = fmin(least, error + charge);
        if (error + charge > least + SHAPE_TIE * sst) continue;
        const bool level_is_c = shape == EXPONENTIAL || shape == SINUSOIDAL;
        shapes[s] = shape + 1;
        fits[4 * s] = fit.a + (level_is_c ? 0.0 : mean);
        fits[4 * s + 1] = fit.b;
        fits[4 * s + 2] = fit.c + (level_is_c ? mean : 0.0);
        fits[4 * s + 3] = error;
    }
}
