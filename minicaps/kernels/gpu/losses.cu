// The losses: a thread for each example, which leaves its term of the mean, and its gradient.

KERNEL cross_entropy(Index B, const T* logits, const T* target, Index J, T* terms, T* slope) {
    ONE_OF(B);
    const Index first = n * J, end = first + J;
    T top = logits[first], total = 0, weight = 0, loss = 0;
    for (Index at = first; at < end; at++) top = fmax(top, logits[at]);
    for (Index at = first; at < end; at++) total += exp(logits[at] - top), weight += target[at];
    for (Index at = first; at < end; at++) {
        const T y = logits[at] - top - log(total);  // log softmax
        loss -= target[at] * y;
        slope[at] = (weight * exp(y) - target[at]) / B;
    }
    terms[n] = loss / B;
}

__device__ T at_least_0(T x) { return x < 0 ? 0 : x; }  // unlike fmax, it keeps a NaN

KERNEL margin_loss(
    Index B, const T* lengths, const T* present, Index J, double upper, double lower, double absent_weight,
    T* terms, T* slope
) {
    ONE_OF(B);
    T loss = 0;
    for (Index at = n * J; at < (n + 1) * J; at++) {
        const T too_short = at_least_0((T)upper - lengths[at]), too_long = at_least_0(lengths[at] - (T)lower);
        const T absent = (T)absent_weight * (1 - present[at]);
        loss += present[at] * too_short * too_short + absent * too_long * too_long;
        slope[at] = 2 * (absent * too_long - present[at] * too_short) / B;
    }
    terms[n] = loss / B;
}
