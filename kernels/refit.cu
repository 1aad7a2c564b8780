// Full-precision fits of the chosen segments. float64. A thread is a segment: the work is linear
// in the data, and so a small part of any call. Weights are 0 or 1.
#include "segment_walk.cuh"

struct Fit {
    double a, b, c;
};

struct Correlation {
    double explained, slope;
};

// The samples that count.
struct Present {
    Index first;
    double count;
};

__device__ inline double tent(int shape, double c, double u) {
    if (shape == STRAIGHT) return u;
    return shape == TRIANGULAR ? c - fabs(u - c) : fmin(fmin(u, 1 - u), 0.5 * (1 - c));
}

__device__ inline Fit fit_sinusoid(const Segment y, double count) {
    double c_sum = 0, s_sum = 0, cc = 0, cs = 0, yc = 0, ys = 0;
    for (Index k = 0; k < y.m; ++k) {
        const double turns = 2 * y.time(k) / y.span();
        const double c = y.weight(k) * cospi(turns), s = y.weight(k) * sinpi(turns);
        c_sum += c, s_sum += s, cc += c * c, cs += c * s, yc += y[k] * c, ys += y[k] * s;
    }
    const Directions d = sinusoid_directions(cc - c_sum * c_sum / count, cs - c_sum * s_sum / count,
                                             count - cc - s_sum * s_sum / count, count);
    const double odd = (ys - d.share * yc) * d.rest_weight, even = yc * d.cosine_weight - d.share * odd;
    const double amplitude = sqrt(even * even + odd * odd);
    const double phase = amplitude > 0 ? atan2(even, odd) : 0.0;
    // Rounding must not flip a phase of pi to the far end of (-pi, pi].
    return {amplitude, phase < 1e-12 - PI ? PI : phase, -(even * c_sum + odd * s_sum) / count};
}

// What the exponential with ln b = rate explains, and a multiple of its derivative.
__device__ inline Correlation correlate(const Segment y, const Present present, double rate) {
    double gap = 0, growth = 0, g = 0, g_sum = 0, d_sum = 0, gg = 0, gd = 0, yg = 0, yd = 0;
    for (Index k = present.first + 1; k < y.m; ++k) {
        if (y.time(k) - y.time(k - 1) != gap) {
            gap = y.time(k) - y.time(k - 1);
            growth = expm1(rate * gap / y.span());
        }
        g = g * (1 + growth) + growth;
        if (y.weight(k) == 0) continue;
        const double d = (g + 1) * (y.time(k) - y.time(present.first));
        g_sum += g, d_sum += d, gg += g * g, gd += g * d, yg += y[k] * g, yd += y[k] * d;
    }
    const double gain = yg / (gg - g_sum * g_sum / present.count);
    return {gain * yg, gain * (yd - gain * (gd - g_sum * d_sum / present.count))};
}

// The ln b of the best exponential: a bound of the domain, or a root of the derivative. Roots come
// from the Anderson-Bjorck method: secant steps that keep them bracketed.
__device__ inline double best_rate(const Segment y, const Present present) {
    double best = 1, most = 0, left = 0, left_slope = 0;
    if (present.count < 3) return best;
    for (int cell = 0; cell < 2 * REFIT_RATES; ++cell) {
        const int place = cell < REFIT_RATES ? REFIT_RATES - 1 - cell : cell - REFIT_RATES;
        double right = 2 * sinh(place * (asinh(MAX_RATE / 2) / (REFIT_RATES - 1)));
        right = place == 0 ? MIN_RATE : place == REFIT_RATES - 1 ? MAX_RATE : right;
        right = cell < REFIT_RATES ? -right : right;
        const Correlation edge = correlate(y, present, right);
        Correlation here = edge;
        double rate = right;
        const bool peaks = left_slope > 0 && edge.slope <= 0 && cell != REFIT_RATES;
        for (int pass = 0; peaks && pass < 40; ++pass) {
            const double move = here.slope * (left - rate) / (here.slope - left_slope);
            if (!(fabs(move) > 1e-11)) break;
            const Correlation next = correlate(y, present, rate + move);
            if ((next.slope > 0) != (here.slope > 0)) left = rate, left_slope = here.slope;
            else left_slope *= fabs(next.slope) < fabs(here.slope) ? 1 - next.slope / here.slope : 0.5;
            rate += move, here = next;
        }
        if (here.explained > most * (1 + 1e-13)) most = here.explained, best = rate;
        left = right, left_slope = edge.slope;
    }
    return best;
}

__device__ inline Fit fit_shape(int shape, const Segment y, const Present present) {
    if (shape == CONSTANT) return {};
    if (shape == SINUSOIDAL) return fit_sinusoid(y, present.count);
    const double step = 1 / y.span(), began = y.time(present.first) * step;
    double bend = 0;
    if (shape == EXPONENTIAL) bend = best_rate(y, present);
    if (shape >= TRIANGULAR) bend = best_knot(shape, y).time * step;
    if (shape == TRAPEZOIDAL) bend = 1 - 2 * bend;
    // With the rate or knot fixed, one regression remains.
    double mean = 0, norm = 0, product = 0;
    const auto regressor = [&](Index k) {
        const double u = y.time(k) * step;
        return shape == EXPONENTIAL ? expm1(bend * (u - began)) : tent(shape, bend, u);
    };
    for (Index k = present.first; k < y.m; ++k) mean += y.weight(k) * regressor(k);
    mean /= present.count;
    for (Index k = present.first; k < y.m; ++k) {
        const double g = y.weight(k) * (regressor(k) - mean);
        norm += g * g, product += g * y[k];
    }
    const double gain = norm > 1e-28 * present.count ? product / norm : 0.0;
    if (shape == EXPONENTIAL) return {gain * exp(-bend * began), exp(bend), -gain * mean - gain};
    return {-gain * mean, gain, bend};
}

__device__ inline double fit_error(int shape, const Segment y, const Fit fit) {
    const double rate = shape == EXPONENTIAL ? log(fit.b) : 0.0, step = 1 / y.span();
    double error = 0;
    for (Index k = 0; k < y.m; ++k) {
        const double u = y.time(k) * step;
        double curve;
        if (shape == EXPONENTIAL) curve = fit.a * exp(rate * u) + fit.c;
        else if (shape == SINUSOIDAL) curve = fit.a * sinpi(2 * u + fit.b * (1 / PI)) + fit.c;
        else curve = fit.a + fit.b * tent(shape, fit.c, u);
        error += y.weight(k) * (y[k] - curve) * (y[k] - curve);
    }
    return error;
}

KERNEL(refit, 64, 1)
(const double* __restrict__ series, const double* times, const double* weights, int timed,
 int weighted, Index stride, const Index* ends, const double* charges, Index* shapes, double* fits,
 Index count, Index segments) {
    const Index s = Index(blockIdx.x) * blockDim.x + threadIdx.x;
    if (s >= count * segments) return;
    const Index start = s % segments ? ends[s - 1] : 0, at = s / segments * stride + start;
    Segment y = {series + at, timed ? times + at : nullptr, weighted ? weights + at : nullptr, ends[s] - start, 0, 0};
    Present present = {0, 0};
    while (present.first < y.m && y.weight(present.first) == 0) ++present.first;
    shapes[s] = 0;
    for (int slot = 0; slot < 4; ++slot) fits[4 * s + slot] = 0;
    if (present.first == y.m) return;
    y.origin = y.samples[present.first];
    double total = 0, sst = 0, least = infinity();
    for (Index k = 0; k < y.m; ++k) total += y.weight(k) * y[k], present.count += y.weight(k);
    y.shift = total / present.count;
    for (Index k = 0; k < y.m; ++k) sst += y.weight(k) * y[k] * y[k];

    // Going down the codes, the last shape to tie with the least so far is the lowest that ties.
#pragma unroll 1
    for (int shape = SHAPE_COUNT - 1; shape >= 0; --shape) {
        const double charge = charges[s * SHAPE_COUNT + shape];
        if (charge == infinity()) continue;
        const Fit fit = fit_shape(shape, y, present);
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
