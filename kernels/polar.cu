// Phases and mean moduli of wavelet coefficients. A warp is a row.
// Moduli are float64; the angle is float32, which resolves 2e-7 radians.
#include "common.cuh"

struct alignas(16) Complex {
    double real, imaginary;
};

KERNEL(polar, 32, 4)
(const Complex* __restrict__ coefficients, int* __restrict__ phases, double* moduli, Index count,
 Index n) {
    const Index row = Index(blockIdx.x) * blockDim.y + threadIdx.y;
    if (row >= count) return;
    double total = 0;
    for (Index t = threadIdx.x; t < n; t += WARP) {
        const Complex w = coefficients[row * n + t];
        const double modulus = sqrt(w.real * w.real + w.imaginary * w.imaginary);
        unsigned turn = 0;
        if (modulus > NOISE_FLOOR) {
            // Unfolding in integers puts w and -w exactly half a turn apart.
            turn = atan2f(fabs(w.imaginary), fabs(w.real)) * float(1 / RADIANS_PER_UNIT);
            if (w.real < 0) turn = 0x80000000u - turn;
            if (w.imaginary < 0) turn = 0u - turn;
            total += modulus;
        }
        phases[row * n + t] = turn;
    }
    for (int gap = WARP / 2; gap > 0; gap /= 2) total += __shfl_xor_sync(ALL_LANES, total, gap);
    if (threadIdx.x == 0) moduli[row] = total / n;
}
