// Runs a CUDA kernel on the CPU: blocks one after another, a block's threads as fibers.
// A fiber runs until it must wait, which exposes missing barriers in one order or the other.
#include <math.h>
#include <string.h>
#include <ucontext.h>

#include <utility>
#include <vector>

#define __global__
#define __device__
#define __launch_bounds__(threads, blocks)
#ifdef __SANITIZE_ADDRESS__  // it guards no variable that has a section of its own
#define __shared__ static
#else
#define __shared__ static __attribute__((section("emulated_shared")))
#endif
extern "C" char __start_emulated_shared[] __attribute__((weak, visibility("hidden")));
extern "C" char __stop_emulated_shared[] __attribute__((weak, visibility("hidden")));

struct Coordinates {
    unsigned x, y;
};
static Coordinates threadIdx, blockIdx, blockDim;

namespace emulator {

enum State { READY, AT_BARRIER, AT_SHUFFLE, DONE };
constexpr int STACK = 1 << 16, LANES = 32;

struct Fiber {
    ucontext_t context;
    State state;
    double offered, received;
    int source;
};

static std::vector<Fiber> fibers;
static ucontext_t scheduler;
static int current;
static void (*body)(void**);
static void** arguments;

static void wait_in(State state) {
    fibers[current].state = state;
    swapcontext(&fibers[current].context, &scheduler);
}

static void start() {
    body(arguments);
    wait_in(DONE);
}

// A shuffle completes when all lanes of the warp have reached it.
static bool finish_shuffle(int first) {
    for (int t = first; t < first + LANES; ++t)
        if (t >= int(fibers.size()) || fibers[t].state != AT_SHUFFLE) return false;
    for (int t = first; t < first + LANES; ++t) {
        fibers[t].received = fibers[first + fibers[t].source].offered;
        fibers[t].state = READY;
    }
    return true;
}

static bool run_block(bool reverse) {
    const int threads = fibers.size(), warps = (threads + LANES - 1) / LANES;
    for (char* byte = __start_emulated_shared; byte != __stop_emulated_shared; ++byte) *byte = -1;  // NaN
    for (;;) {
        for (int w = 0; w < warps; ++w) {
            const int first = (reverse ? warps - 1 - w : w) * LANES;
            do {
                for (int lane = 0; lane < LANES; ++lane) {
                    current = first + (reverse ? LANES - 1 - lane : lane);
                    if (current >= threads || fibers[current].state != READY) continue;
                    threadIdx = {current % blockDim.x, current / blockDim.x};
                    swapcontext(&scheduler, &fibers[current].context);
                }
            } while (finish_shuffle(first));
        }
        int waiting = 0;
        for (Fiber& fiber : fibers) {
            if (fiber.state == AT_SHUFFLE) return false;
            if (fiber.state == AT_BARRIER) fiber.state = READY, ++waiting;
        }
        if (waiting != threads) return waiting == 0;
    }
}

// False if only part of a warp reached a shuffle, or only part of a block a barrier.
static bool launch(void (*kernel)(void**), void** values, unsigned blocks, Coordinates block, bool reverse) {
    static std::vector<char> stacks;
    body = kernel, arguments = values, blockDim = block;
#ifdef NEVER_WAITS  // so its threads need no fibers, whose switches are most of the time
    for (size_t count = size_t(blocks) * block.x * block.y, k = 0; k < count; ++k) {
        const size_t t = reverse ? count - 1 - k : k;
        threadIdx = {unsigned(t % block.x), unsigned(t / block.x % block.y)};
        blockIdx = {unsigned(t / block.x / block.y), 0};
        kernel(values);
    }
    return true;
#endif
    fibers.resize(block.x * block.y);
    if (stacks.size() < fibers.size() * STACK) stacks.resize(fibers.size() * STACK);
    for (Fiber& fiber : fibers) getcontext(&fiber.context);
    for (unsigned b = 0; b < blocks; ++b) {
        blockIdx = {reverse ? blocks - 1 - b : b, 0};
        for (size_t t = 0; t < fibers.size(); ++t) {
            fibers[t].context.uc_stack = {&stacks[t * STACK], 0, STACK};
            fibers[t].state = READY;
            makecontext(&fibers[t].context, start, 0);
        }
        if (!run_block(reverse)) return false;
    }
    return true;
}

// As the driver does, read each argument's bytes as the parameter's type, with no conversion.
template <typename... Types, size_t... I>
void unpack(void (*kernel)(Types...), void** values, std::index_sequence<I...>) {
    kernel(*static_cast<Types*>(values[I])...);
}

template <typename... Types>
void call(void (*kernel)(Types...), void** values) {
    unpack(kernel, values, std::index_sequence_for<Types...>{});
}

template <typename To, typename From>
To bits_as(From value) {
    To result;
    memcpy(&result, &value, sizeof result);
    return result;
}

}  // namespace emulator

#define EMULATE(kernel)                                                                        \
    extern "C" bool emulate_##kernel(void** values, unsigned blocks, unsigned x, unsigned y,   \
                                     bool reverse) {                                           \
        return emulator::launch([](void** v) { emulator::call(kernel, v); }, values, blocks,   \
                                {x, y}, reverse);                                              \
    }

static inline void __syncthreads() { emulator::wait_in(emulator::AT_BARRIER); }

static inline double __shfl_sync(unsigned, double value, int lane) {
    emulator::Fiber& fiber = emulator::fibers[emulator::current];
    fiber.offered = value, fiber.source = lane % emulator::LANES;
    emulator::wait_in(emulator::AT_SHUFFLE);
    return fiber.received;
}

static inline double __shfl_xor_sync(unsigned mask, double value, int gap) {
    return __shfl_sync(mask, value, emulator::current ^ gap);
}

static inline void atomicAdd(float* target, float value) { *target += value; }
static inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
static inline double __longlong_as_double(long long bits) { return emulator::bits_as<double>(bits); }
static inline float __int_as_float(int bits) { return emulator::bits_as<float>(bits); }
static inline int __double2hiint(double x) { return emulator::bits_as<long long>(x) >> 32; }
#define cospi(x) cos(M_PI * (x))
#define sinpi(x) sin(M_PI * (x))
