// Dynamic routing, all iterations in one launch: reference/route.py, line by line.
//
// A block takes one range of children at a time, and goes through it in tiles, so only a tile's couplings ever
// exist. Routing from given votes is the same with no weights, each parent seeing its own vote as the child.
// Axes: i child, j parent, d the child's dimension, o the parent's.

// The block's threads share out the elements, and then wait for each other.
template <class Body>
__device__ void each(int rows, int columns, Body body) {
    for (int n = threadIdx.x; n < rows * columns; n += blockDim.x) body(n / columns, n % columns);
    __syncthreads();
}

template <class Term>
__device__ T sum(int count, Term term) {
    T total = 0;
    for (int n = 0; n < count; n++) total += term(n);
    return total;
}

struct Matrix {
    T* data;
    int stride;  // odd, so that a column's elements lie in different banks of shared memory
    __device__ T& operator()(int row, int column) const { return data[row * stride + column]; }
    __device__ Matrix from(int column) const { return {data + column, stride}; }
};

// The arguments that both directions start with
#define ROUTING_ARGUMENTS                                                                                  \
    Index N, const T *children, const T *weight, const T *weight_transposed, Index given_votes,            \
    const Index *ranges, Index parent_count, Index child_dim, Index parent_dim, Index iterations, double k, \
    Index tile, Index overflow_size, T *overflow

// What a block works on. It lies in shared memory, or in the block's part of `overflow` if it is too large.
#define ROUTING_STATE                                                                                      \
    extern __shared__ T shared[];                                                                          \
    T* const room = overflow_size ? overflow + blockIdx.x * overflow_size : shared;                        \
    const int J = parent_count, D = child_dim, O = parent_dim, saved = 2 * D + O;                          \
    const Matrix q = {room, (3 * D + 3 * O) | 1}, pooled = q.from(D), s = pooled.from(D), v = s.from(O);   \
    const Matrix c = {room + J * q.stride, J | 1};                                                         \
    const Layer layer = {children, weight, weight_transposed, given_votes != 0, J, D, O}

struct Layer {
    const T *children, *weight, *weight_transposed;
    bool given_votes;
    int J, D, O;

    // Child i, as parent j sees it
    __device__ const T* child(Index i, int j) const { return children + (given_votes ? i * J + j : i) * D; }

    // (x_j W_j)_o and (W_j y_j)_d. With both layouts of W, neighbouring threads read neighbouring weights.
    __device__ T to_parent(Matrix x, int j, int o) const {
        return given_votes ? x(j, o) : sum(D, [&](int d) { return x(j, d) * weight[(j * D + d) * O + o]; });
    }
    __device__ T to_child(Matrix y, int j, int d) const {
        return given_votes ? y(j, d) : sum(O, [&](int o) { return y(j, o) * weight_transposed[(j * O + o) * D + d]; });
    }

    // out_ij = u_i . x_j for a tile of children; or 0, which costs nothing, if not `wanted`
    __device__ void agree(Index first, int count, Matrix x, bool wanted, Matrix out) const {
        each(count, J, [&](int i, int j) {
            const T* u = child(first + i, j);
            out(i, j) = sum(wanted ? D : 0, [&](int d) { return u[d] * x(j, d); });
        });
    }

    // out_j += the sum over a tile of weights_ij u_i
    __device__ void pool(Index first, int count, Matrix weights, Matrix out) const {
        each(J, D, [&](int j, int d) {
            out(j, d) += sum(count, [&](int i) { return weights(i, j) * child(first + i, j)[d]; });
        });
    }

    // c_i = softmax over the parents of u_i . q_j. In iteration 0, q is 0.
    __device__ void couple(Index first, int count, Matrix q, Index iteration, Matrix c) const {
        agree(first, count, q, iteration > 0, c);
        each(count, 1, [&](int i, int) {
            T top = c(i, 0);
            for (int j = 1; j < J; j++) top = fmax(top, c(i, j));
            const T scale = 1 / sum(J, [&](int j) { return c(i, j) = exp(c(i, j) - top); });
            for (int j = 0; j < J; j++) c(i, j) *= scale;
        });
    }
};

// history [N, iterations, J, 2D + O] keeps q, pooled and s. It has no rows if no backward pass will follow.
KERNEL route(ROUTING_ARGUMENTS, T* history, Index history_rows, T* parents) {
    ROUTING_STATE;
    for (Index n = blockIdx.x; n < N; n += gridDim.x) {
        const Index start = ranges[2 * n], end = ranges[2 * n + 1];
        for (Index r = 0; r < iterations; r++) {
            each(J, D, [&](int j, int d) {
                q(j, d) = r == 0 ? 0 : q(j, d) + layer.to_child(v, j, d);
                pooled(j, d) = 0;
            });
            for (Index first = start; first < end; first += tile) {
                const int count = min(tile, end - first);
                layer.couple(first, count, q, r, c);
                layer.pool(first, count, c, pooled);
            }
            each(J, O, [&](int j, int o) { s(j, o) = layer.to_parent(pooled, j, o); });
            each(J, 1, [&](int j, int) { squash_one(&s(j, 0), O, k, &v(j, 0)); });
            if (!history_rows) continue;
            T* const kept = history + (n * iterations + r) * J * saved;
            each(J, saved, [&](int j, int x) { kept[j * saved + x] = q(j, x); });
        }
        each(J, O, [&](int j, int o) { parents[(n * J + j) * O + o] = v(j, o); });
    }
}

// Range n leaves its children's gradient in du from row slots[n] on. Each block has its own dweight and dk.
KERNEL route_backward(
    ROUTING_ARGUMENTS, const T* history, const T* grad, const Index* slots, T* du, T* dweights, double* dks
) {
    ROUTING_STATE;
    const Matrix ds = v.from(O), dq = ds.from(O), db = {&c(tile, 0), c.stride};
    const Matrix dv = ds, dpooled = pooled;  // dv becomes ds, and pooled dpooled, in place
    const int weight_rows = given_votes ? 0 : J * D;
    T* const dweight = dweights + (Index)blockIdx.x * weight_rows * O;
    double* const dk = dks + (Index)blockIdx.x * J;
    each(weight_rows, O, [&](int row, int o) { dweight[row * O + o] = 0; });
    each(J, 1, [&](int j, int) { dk[j] = 0; });

    for (Index n = blockIdx.x; n < N; n += gridDim.x) {
        const Index start = ranges[2 * n], end = ranges[2 * n + 1];
        each(J, D, [&](int j, int d) { dq(j, d) = 0; });
        for (Index r = iterations - 1; r >= 0; r--) {
            const bool last = r == iterations - 1;
            const T* const kept = history + (n * iterations + r) * J * saved;
            each(J, saved, [&](int j, int x) { q(j, x) = kept[j * saved + x]; });

            // q = q + W v, v = squash(s), s = pooled W
            each(J, O, [&](int j, int o) { dv(j, o) = last ? grad[(n * J + j) * O + o] : layer.to_parent(dq, j, o); });
            each(J, 1, [&](int j, int) {
                squash_one(&s(j, 0), O, k, &v(j, 0));
                dk[j] += squash_one_backward(&s(j, 0), O, k, &dv(j, 0), &ds(j, 0));
            });
            each(weight_rows, O, [&](int row, int o) {
                const int j = row / D, d = row % D;
                dweight[row * O + o] += dq(j, d) * v(j, o) + pooled(j, d) * ds(j, o);
            });
            each(J, D, [&](int j, int d) { dpooled(j, d) = layer.to_child(ds, j, d); });

            // pooled = c u, c = softmax(b), b = q . u
            for (Index first = start; first < end; first += tile) {
                const int count = min(tile, end - first), width = given_votes ? J * D : D;
                layer.couple(first, count, q, r, c);
                layer.agree(first, count, dpooled, r > 0, db);
                each(count, 1, [&](int i, int) {
                    const T average = sum(J, [&](int j) { return c(i, j) * db(i, j); });
                    for (int j = 0; j < J; j++) db(i, j) = c(i, j) * (db(i, j) - average);
                });
                T* const out = du + (slots[n] + first - start) * width;
                each(count, width, [&](int i, int x) {
                    const int d = x % D;
                    const auto through = [&](int j) { return c(i, j) * dpooled(j, d) + db(i, j) * q(j, d); };
                    out[i * width + x] = (last ? 0 : out[i * width + x]) + (given_votes ? through(x / D) : sum(J, through));
                });
                if (r > 0) layer.pool(first, count, db, dq);
            }
        }
    }
}

// A child's gradient is the sum of those that its ranges left in du.
KERNEL collect_children(Index count, const T* du, Index D, const Range* ranges, Index N, T* dchildren) {
    ONE_OF(count);
    const Index row = n / D, d = n % D;
    T total = 0;
    visit_ranges_over(row, ranges, N, [&](const Range& range) { total += du[(range.tag + row - range.start) * D + d]; });
    dchildren[n] = total;
}
