// What all the kernels share. T is float or double, and every array is contiguous.

typedef long long Index;

#define KERNEL extern "C" __global__ void

// Give this thread its number n. The last block may have more threads than there is work.
#define ONE_OF(count)                                              \
    const Index n = blockIdx.x * (Index)blockDim.x + threadIdx.x;  \
    if (n >= (count)) return

// The first place in 0..count at which the rising value(place) reaches `wanted`.
template <class Value>
__device__ Index first_to_reach(Index wanted, Index count, Value value) {
    Index low = 0, high = count;
    while (low < high) {
        const Index middle = (low + high) / 2;
        if (value(middle) < wanted) low = middle + 1;
        else high = middle;
    }
    return low;
}
