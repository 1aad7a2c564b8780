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
constexpr int STACK = (1 << 16) + 320, LANES = 32;  // the odd size spreads stacks over the cache

struct Fiber {
    ucontext_t context;  // only to start it on its own stack
    void* resume[5];
    bool started;
    State state;
    double offered, received;
    int source;
};

static std::vector<Fiber> fibers;
static void* scheduler[5];
static int current;
static void (*body)(void**);
static void** arguments;

// GCC's own jumps, since swapcontext makes a system call at each switch.
#define SWITCHES static __attribute__((noipa, no_sanitize_address)) void
SWITCHES jump(void** to) { __builtin_longjmp(to, 1); }

SWITCHES wait_in(State state) {
    fibers[current].state = state;
    if (!__builtin_setjmp(fibers[current].resume)) jump(scheduler);
}

SWITCHES run_current() {
    if (__builtin_setjmp(scheduler)) return;
    if (fibers[current].started) jump(fibers[current].resume);
    fibers[current].started = true;
    setcontext(&fibers[current].context);
}

// A fiber is the same thread of each block in turn.
static void start() {
    for (;;) body(arguments), wait_in(DONE);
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
                    run_current();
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
    fibers.resize(block.x * block.y);
    if (stacks.size() < fibers.size() * STACK) stacks.resize(fibers.size() * STACK);
    for (size_t t = 0; t < fibers.size(); ++t) {
        getcontext(&fibers[t].context);
        fibers[t].context.uc_stack = {&stacks[t * STACK], 0, STACK};
        fibers[t].started = false;
        makecontext(&fibers[t].context, start, 0);
    }
    for (unsigned b = 0; b < blocks; ++b) {
        blockIdx = {reverse ? blocks - 1 - b : b, 0};
        for (Fiber& fiber : fibers) fiber.state = READY;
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
