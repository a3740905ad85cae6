// The LSTM's gates: a thread for each unit of each text. A text's four gates lie H apart.

__device__ T sigmoid(T x) { return (T)0.5 + (T)0.5 * tanh((T)0.5 * x); }

KERNEL lstm_step(
    Index count, T* gates, Index H, const T* inputs, const Index* words, const T* c_before, T* c, T* h
) {
    ONE_OF(count);
    T* gate = gates + n / H * 4 * H + n % H;
    const T* input = inputs + words[n / H] * 4 * H + n % H;
    const T i = sigmoid(gate[0] + input[0]), f = sigmoid(gate[H] + input[H]);
    const T g = tanh(gate[2 * H] + input[2 * H]), o = sigmoid(gate[3 * H] + input[3 * H]);
    c[n] = f * c_before[n] + i * g;
    h[n] = o * tanh(c[n]);
    gate[0] = i, gate[H] = f, gate[2 * H] = g, gate[3 * H] = o;
}

KERNEL lstm_step_backward(
    Index count, const T* gates, Index H, const T* c_before, const T* c, const T* dh, T* dc, T* dgates
) {
    ONE_OF(count);
    const Index at = n / H * 4 * H + n % H;
    const T i = gates[at], f = gates[at + H], g = gates[at + 2 * H], o = gates[at + 3 * H];
    const T squeezed = tanh(c[n]), dcell = dc[n] + dh[n] * o * (1 - squeezed * squeezed);
    dgates[at] = dcell * g * i * (1 - i);
    dgates[at + H] = dcell * c_before[n] * f * (1 - f);
    dgates[at + 2 * H] = dcell * i * (1 - g * g);
    dgates[at + 3 * H] = dh[n] * squeezed * o * (1 - o);
    dc[n] = dcell * f;
}
