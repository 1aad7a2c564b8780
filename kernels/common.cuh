// Definitions for every kernel. Upper-case numbers that no source defines are in
// gpufx/backend/constants.py. Bare NVRTC has no standard headers.

using Index = long long;

// Declares a kernel and its block shape, which the launcher reads from here.
#define KERNEL(name, x, y) extern "C" __global__ void __launch_bounds__((x) * (y), 1) name

[[maybe_unused]] constexpr int WARP = 32;
[[maybe_unused]] constexpr unsigned ALL_LANES = 0xffffffffu;
[[maybe_unused]] constexpr double PI = 3.141592653589793;

__device__ inline double infinity() { return __longlong_as_double(0x7ff0000000000000LL); }
__device__ inline float infinity_f() { return __int_as_float(0x7f800000); }
// Unlike fmin, it spends no instructions on NaN.
__device__ inline double smaller(double a, double b) { return a < b ? a : b; }
__device__ inline double larger(double a, double b) { return a > b ? a : b; }
__device__ inline float smaller(float a, float b) { return fminf(a, b); }
__device__ inline Index lesser(Index a, Index b) { return a < b ? a : b; }
__device__ inline Index greater(Index a, Index b) { return a > b ? a : b; }
__device__ inline Index parts(Index count, Index size) { return (count + size - 1) / size; }

// Takes the next coordinate, fastest first, from a flat block index.
__device__ inline Index take(unsigned& index, Index extent) {
    const unsigned coordinate = index % unsigned(extent);
    index /= unsigned(extent);
    return coordinate;
}
