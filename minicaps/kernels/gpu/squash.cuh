// Squash of one capsule. In double, where a long float vector's square still fits.

__device__ double dot(const T* a, const T* b, Index size) {
    double total = 0;
    for (Index d = 0; d < size; d++) total += (double)a[d] * b[d];
    return total;
}

__device__ void squash_one(const T* s, Index size, double k, T* v) {
    const double n = sqrt(dot(s, s, size)), f = n / (k + n * n);
    for (Index d = 0; d < size; d++) v[d] = s[d] * f;
}

// Returns dk. ds may be dv itself.
__device__ double squash_one_backward(const T* s, Index size, double k, const T* dv, T* ds) {
    const double n = sqrt(dot(s, s, size)), below = k + n * n, f = n / below, df = dot(s, dv, size);
    const double along = n > 0 ? df * ((k - n * n) / below / below) / n : 0;
    for (Index d = 0; d < size; d++) ds[d] = f * dv[d] + along * s[d];
    return -df * (f / below);
}
