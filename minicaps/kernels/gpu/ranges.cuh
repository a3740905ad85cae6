// Ranges of rows may overlap. So in a backward pass no range adds to a row: each row collects from its ranges.

struct Range {
    Index start, end;
    Index reach;  // the largest end so far, in the order of the starts
    Index tag;    // where this range's gradient is
};

template <class Visit>
__device__ void visit_ranges_over(Index row, const Range* ranges, Index count, Visit visit) {
    Index at = first_to_reach(row + 1, count, [&](Index place) { return ranges[place].reach; });
    for (; at < count && ranges[at].start <= row; at++)
        if (row < ranges[at].end) visit(ranges[at]);
}
