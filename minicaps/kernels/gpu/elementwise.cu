// ReLU and dropout: a thread for each element.

KERNEL keep_where_positive(Index count, const T* values, const T* gate, T* out) {
    ONE_OF(count);
    out[n] = gate[n] <= 0 ? 0 : values[n];
}

KERNEL dropout(Index count, const T* x, Index threshold, double scale, Index seed, T* out) {
    ONE_OF(count);
    unsigned bits = n + seed;  // the reference's hash
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6Bu;
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35u;
    out[n] = bits >= threshold ? x[n] * (T)scale : 0;
}
