// Just enough of CUDA to run the kernels' own source on a CPU. A block's threads are coroutines, which take
// turns from one __syncthreads() to the next.

#include <algorithm>
#include <cmath>
#include <csetjmp>
#include <cstring>
#include <functional>
#include <type_traits>
#include <ucontext.h>
#include <vector>

#define __device__
#define __global__
using std::exp, std::fmax, std::log, std::min, std::sqrt, std::tanh;

static struct { unsigned x; } threadIdx, blockIdx, blockDim, gridDim;
static void* shared_memory;

struct Thread {
    jmp_buf place;
    bool finished;
    std::vector<char> stack = std::vector<char>(1 << 16);
};
static Thread threads[1024];
static jmp_buf scheduler;
static std::function<void()> kernel;

static void __syncthreads() {
    if (!_setjmp(threads[threadIdx.x].place)) _longjmp(scheduler, 1);
}

static void thread_main() {
    for (;;) {
        threads[threadIdx.x].finished = true;
        __syncthreads();
        threads[threadIdx.x].finished = false;
        kernel();
    }
}

static void start_threads(unsigned count) {
    for (static unsigned started = 0; started < count;) {
        static ucontext_t context;
        getcontext(&context);
        threadIdx.x = started++;
        context.uc_stack = {};
        context.uc_stack.ss_sp = threads[threadIdx.x].stack.data();
        context.uc_stack.ss_size = threads[threadIdx.x].stack.size();
        makecontext(&context, thread_main, 0);
        if (!_setjmp(scheduler)) setcontext(&context);
    }
}

static bool run_to_next_barrier(unsigned thread) {
    threadIdx.x = thread;
    if (!_setjmp(scheduler)) _longjmp(threads[threadIdx.x].place, 1);
    return threads[threadIdx.x].finished;
}

// Blocks and threads go first to last, or `backwards`: a race shows as a difference between the two.
// Returns false if some threads of a block ended while others waited for them.
extern "C" bool run(unsigned blocks, unsigned size, void* shared, size_t shared_bytes, bool backwards) {
    gridDim.x = blocks, blockDim.x = size, shared_memory = shared;
    start_threads(size);
    for (unsigned block = 0; block < blocks; block++) {
        blockIdx.x = backwards ? blocks - 1 - block : block;
        memset(shared, 0xFF, shared_bytes);  // NaN
        unsigned finished = 0;
        while (!finished)
            for (unsigned n = 0; n < size; n++) finished += run_to_next_barrier(backwards ? size - 1 - n : n);
        if (finished < size) return false;
    }
    return true;
}
