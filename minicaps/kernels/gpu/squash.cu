// Squash: a thread for each capsule.

KERNEL squash(Index count, const T* s, Index D, double k, T* v) {
    ONE_OF(count);
    squash_one(s + n * D, D, k, v + n * D);
}

KERNEL squash_backward(Index count, const T* s, Index D, double k, const T* dv, T* ds, double* dk) {
    ONE_OF(count);
    dk[n] = squash_one_backward(s + n * D, D, k, dv + n * D, ds + n * D);
}
