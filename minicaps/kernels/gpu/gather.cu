// Sums of a table's rows, and the way back: a thread for each number of the result.

KERNEL gather_sum(Index count, const T* table, Index F, const Index* rows, Index K, const T* bias, T* y) {
    ONE_OF(count);
    const Index t = n / F, f = n % F;
    T total = 0;
    for (Index k = 0; k < K; k++) {
        const Index row = rows[t * K + k];
        if (row >= 0) total += table[row * F + f];
    }
    y[n] = bias[f] + total;
}

// Each use of a row by output t is the number row * outputs + t. Sorted, a row's uses lie side by side.
KERNEL scatter_add(
    Index count, const T* values, Index outputs, Index F, const Index* uses, Index use_count, T* table
) {
    ONE_OF(count);
    const Index first = n / F * outputs, f = n % F;
    Index at = first_to_reach(first, use_count, [&](Index place) { return uses[place]; });
    T total = 0;
    for (; at < use_count && uses[at] < first + outputs; at++) total += values[(uses[at] - first) * F + f];
    table[n] = total;
}
