// Adam's update: a thread for each weight.

KERNEL adam_step(
    Index count, T* weight, const T* grad, T* mean, T* square, double rate, double beta1, double beta2, double eps
) {
    ONE_OF(count);
    mean[n] = (T)beta1 * mean[n] + (T)(1 - beta1) * grad[n];
    square[n] = (T)beta2 * square[n] + (T)(1 - beta2) * grad[n] * grad[n];
    weight[n] -= (T)rate * mean[n] / (sqrt(square[n]) + (T)eps);
}

KERNEL adam_step_rows(
    Index count, T* weight, Index E, const Index* rows, const T* grad, T* square, const T* decay,
    double rate, double beta2, double eps
) {
    ONE_OF(count);
    const Index at = rows[n / E] * E + n % E;
    square[at] = decay[n / E] * square[at] + (T)(1 - beta2) * grad[n] * grad[n];
    weight[at] -= (T)rate * grad[n] / (sqrt(square[at]) + (T)eps);
}
