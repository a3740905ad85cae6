// Max pooling: a thread for each number of the result.

KERNEL max_pool(Index count, const T* x, Index F, const Index* ranges, T* tops, Index* winners) {
    ONE_OF(count);
    const Index* range = ranges + n / F * 2;
    const Index f = n % F;
    T top = 0;
    Index winner = -1;
    for (Index row = range[0]; row < range[1] && top == top; row++) {  // a NaN wins, to be noticed
        const T value = x[row * F + f];
        if (winner < 0 || !(value <= top)) top = value, winner = row;
    }
    tops[n] = top, winners[n] = winner;
}

KERNEL max_pool_backward(
    Index count, const T* grad, Index F, const Index* winners, const Range* ranges, Index N, T* dx
) {
    ONE_OF(count);
    const Index row = n / F, f = n % F;
    T total = 0;
    visit_ranges_over(row, ranges, N, [&](const Range& range) {
        if (winners[range.tag * F + f] == row) total += grad[range.tag * F + f];
    });
    dx[n] = total;
}
