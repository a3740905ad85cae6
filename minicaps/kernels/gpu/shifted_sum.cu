// The shifted sum of a convolution: a thread for each number of the result.

KERNEL shifted_sum(Index count, const T* products, Index F, const Index* taps, Index K, const T* bias, T* y) {
    ONE_OF(count);
    const Index t = n / F, f = n % F;
    T total = 0;
    for (Index k = 0; k < K; k++) {
        const Index row = taps[t * K + k];
        if (row >= 0) total += products[row * F + f];
    }
    y[n] = bias[f] + total;
}

// Each use of a row by output t is the number row * outputs + t. Sorted, a row's uses lie side by side.
KERNEL shifted_sum_backward(
    Index count, const T* grad, Index outputs, Index F, const Index* uses, Index use_count, T* dproducts
) {
    ONE_OF(count);
    const Index first = n / F * outputs, f = n % F;
    Index at = first_to_reach(first, use_count, [&](Index place) { return uses[place]; });
    T total = 0;
    for (; at < use_count && uses[at] < first + outputs; at++) total += grad[(uses[at] - first) * F + f];
    dproducts[n] = total;
}
