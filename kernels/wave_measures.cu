// Measures of wavelet coefficients, pooled over cells. A thread is one row of one series, and a
// warp's threads are neighbouring series. All is float32.
#include "common.cuh"

struct alignas(8) Pair {
    float real, imaginary;
};

__device__ inline float modulus(Pair w) { return sqrtf(w.real * w.real + w.imaginary * w.imaginary); }

// a times the conjugate of b
__device__ inline Pair against(Pair a, Pair b) {
    return {a.real * b.real + a.imaginary * b.imaginary, a.imaginary * b.real - a.real * b.imaginary};
}

KERNEL(wave_measures, 64, 1)
(const float* __restrict__ coefficients, const float* __restrict__ floors, const Index* __restrict__ edges,
 const float* __restrict__ thresholds, float* __restrict__ out, Index rows, Index times, Index count,
 Index width, Index cells, Index start, Index voices) {
    const Index thread = Index(blockIdx.x) * blockDim.x + threadIdx.x;
    const Index b = thread % count, row = thread / count, n = edges[cells];
    if (row >= rows) return;
    const float least = floors[b];
    const auto at = [&](Index r, Index t) {
        return reinterpret_cast<const Pair*>(coefficients)[(lesser(r, rows - 1) * times + start + t) * count + b];
    };
    const auto turn = [&](Pair w) {
        const float factor = 1 / (modulus(w) + least);
        return Pair{w.real * factor, w.imaginary * factor};
    };

    float typical[2] = {};
    for (Index t = 0; t < n; ++t) {
        const Pair w = at(row, t);
        typical[0] += w.real * w.real, typical[1] += w.imaginary * w.imaginary;
    }
    typical[0] = sqrtf(typical[0] / n) + least, typical[1] = sqrtf(typical[1] / n) + least;

    for (Index cell = 0; cell < cells; ++cell) {
        float slots[WAVE_SLOTS] = {};
        slots[CREST] = slots[SLOPE] = -infinity_f(), slots[CREST + 1] = slots[SLOPE + 1] = infinity_f();
        for (Index t = edges[cell]; t < edges[cell + 1]; ++t) {
            const Pair w = at(row, t), octave = at(row + voices, t);
#pragma unroll
            for (int part = 0; part < 2; ++part) {
                const int slot = part ? SLOPE : CREST;
                const float value = part ? -w.imaginary : w.real;
                slots[slot] = fmaxf(slots[slot], value), slots[slot + 1] = fminf(slots[slot + 1], value);
#pragma unroll
                for (int k = 0; k < THRESHOLD_COUNT; ++k) slots[slot + 2 + k] += value > typical[part] * thresholds[k];
            }
            // A phase against twice the next octave's tells sawtooth from spike from sine.
            const Pair own = turn(w), slow = turn(octave);
            const Pair coupling = against(own, against(slow, {slow.real, -slow.imaginary}));
            const Pair neighbours = against(own, turn(at(row + 1, t)));
            const float strength = sqrtf(modulus(w) * modulus(octave));
            slots[AMPLITUDE] += modulus(w);
            slots[SPIKINESS] += coupling.real, slots[WEIGHTED_SPIKINESS] += coupling.real * strength;
            slots[SKEW] += coupling.imaginary, slots[WEIGHTED_SKEW] += coupling.imaginary * strength;
            slots[AGREEMENT] += neighbours.real, slots[LEAD] += neighbours.imaginary;
        }
        for (Index t = edges[cells + 1 + cell]; t < edges[cells + 2 + cell]; ++t)
            slots[PACE] += against(turn(at(row, lesser(t + 1, n - 1))), turn(at(row, t))).imaginary;
#pragma unroll
        for (int slot = 0; slot < WAVE_SLOTS; ++slot) out[((row * WAVE_SLOTS + slot) * cells + cell) * width + b] = slots[slot];
    }
}
