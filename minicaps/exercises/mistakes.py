"""The mistakes that the checker knows, and what it says about each. answers.py can make every one."""

from enum import Enum, auto


class Mistake(Enum):
    SQUASH_OVER_BATCH = auto()
    SQUASH_OVER_CAPSULES = auto()
    SQUASH_OVER_EVERYTHING = auto()
    SQUASH_OF_EACH_NUMBER = auto()
    SQUASH_WITHOUT_UNIT_VECTOR = auto()
    SQUASH_WITHOUT_ROOT = auto()
    SQUASH_WITHOUT_SQUARES = auto()
    SQUASH_IGNORES_K = auto()
    SQUASH_FACTOR_CONSTANT = auto()
    SQUASH_DIAGONAL = auto()
    LENGTH_SQUARED = auto()
    SOFTMAX_OVER_CHILDREN = auto()
    SOFTMAX_OVER_BATCH = auto()
    SOFTMAX_OVER_EVERYTHING = auto()
    SOFTMAX_DIAGONAL = auto()
    SOFTMAX_SUM_CONSTANT = auto()
    LOGITS_SUMMED_OVER_BATCH = auto()
    LOGITS_AVERAGED_OVER_BATCH = auto()
    LOGITS_PASSED_ALONG_BATCH = auto()
    LOGITS_REPLACED = auto()
    LOGITS_NEVER_UPDATED = auto()
    AGREEMENT_BEFORE_SQUASH = auto()
    MEAN_OF_VOTES = auto()
    NO_SQUASH = auto()
    ONE_ITERATION_MORE = auto()
    ONE_ITERATION_LESS = auto()
    ALWAYS_THREE_ITERATIONS = auto()
    COUPLINGS_CONSTANT = auto()
    AGREEMENT_OUTPUT_CONSTANT = auto()
    AGREEMENT_VOTES_CONSTANT = auto()
    EARLIER_LOGITS_CONSTANT = auto()
    PADDING_VOTES = auto()
    KERNEL_FLIPPED = auto()
    NO_BIAS = auto()
    BIAS_FOR_EACH_TAP = auto()
    LAST_TAP_ONLY = auto()
    LAST_WINDOW_MISSING = auto()
    LAST_WINDOW_EMPTY = auto()
    LAST_WINDOW_EMPTY_OF_BIAS = auto()
    PADDED = auto()
    RELU = auto()
    DX_OVERWRITTEN_BY_WINDOW = auto()
    DX_OVERWRITTEN_BY_TAP = auto()
    DX_FLIPPED = auto()
    DWEIGHT_OVERWRITTEN = auto()
    BATCH_AVERAGED = auto()
    MARGIN_WITHOUT_SQUARES = auto()
    MARGIN_AFTER_SOFTMAX = auto()
    MARGIN_WITHOUT_MAX = auto()
    MARGIN_WITHOUT_LAMBDA = auto()
    MARGINS_SWAPPED = auto()
    LOSS_SUMMED_OVER_BATCH = auto()
    LOSS_AVERAGED_OVER_CLASSES = auto()
    LOSS_OF_EACH_EXAMPLE = auto()
    NOT_CALIBRATED = auto()
    CALIBRATED_ON_OLD_OUTPUTS = auto()
    CALIBRATED_ON_FIRST_INPUT = auto()
    CALIBRATED_AFTER_SQUASH = auto()
    CALIBRATED_BY_MEAN = auto()
    CALIBRATED_WITH_PADDING = auto()


_WRONG_AXIS = "your squash runs over the wrong axis, {}: a capsule's length is taken over the last axis alone"
_SHARED = "your logits are shared over the batch: each example needs its own b [I, J], starting from zero"
_OVERWRITTEN = "your dx is overwritten: a position lies in several windows, so their gradients add up (+=)"
_STOPS_EARLY = "your loop stops before the last window: there are L − K + 1"
_VANISH = "so lengths vanish through the stacked layers"

ADVICE = {
    Mistake.SQUASH_OVER_BATCH: _WRONG_AXIS.format("the batch"),
    Mistake.SQUASH_OVER_CAPSULES: _WRONG_AXIS.format("across the capsules"),
    Mistake.SQUASH_OVER_EVERYTHING: _WRONG_AXIS.format("the whole array at once"),
    Mistake.SQUASH_OF_EACH_NUMBER: _WRONG_AXIS.format("each number by itself"),
    Mistake.SQUASH_WITHOUT_UNIT_VECTOR: "n² / (k + n²) is the new length, so it multiplies s / n, not s",
    Mistake.SQUASH_WITHOUT_ROOT: "your n is the sum of squares: the length is its square root",
    Mistake.SQUASH_WITHOUT_SQUARES: "your new length is n / (k + n): it should be n² / (k + n²)",
    Mistake.SQUASH_IGNORES_K: "your squash constant is always 1: use k, and pass it on to squash",
    Mistake.SQUASH_FACTOR_CONSTANT: (
        "you treat squash's factor n / (k + n²) as a constant: n depends on s, which gives a second term"
    ),
    Mistake.SQUASH_DIAGONAL: (
        "you keep only the diagonal of squash's Jacobian: through n, each s moves every v, so sum s·dv"
    ),
    Mistake.LENGTH_SQUARED: "that is the gradient of the squared length, 2v: the length's own is v / n",
    Mistake.SOFTMAX_OVER_CHILDREN: "your softmax runs over the children: each child's couplings should sum to 1",
    Mistake.SOFTMAX_OVER_BATCH: "your softmax runs over the batch: it should run over the parents, the last axis",
    Mistake.SOFTMAX_OVER_EVERYTHING: "your softmax runs over the whole array: each child's couplings should sum to 1",
    Mistake.SOFTMAX_DIAGONAL: (
        "c·(1 − c) is only the diagonal of softmax's Jacobian: a logit also lowers the child's other couplings"
    ),
    Mistake.SOFTMAX_SUM_CONSTANT: "you treat softmax's denominator as a constant: the term − c·Σ c·dc is missing",
    Mistake.LOGITS_SUMMED_OVER_BATCH: _SHARED,
    Mistake.LOGITS_AVERAGED_OVER_BATCH: _SHARED,
    Mistake.LOGITS_PASSED_ALONG_BATCH: _SHARED,
    Mistake.LOGITS_REPLACED: "your logits are replaced instead of added to: b = b + agreement",
    Mistake.LOGITS_NEVER_UPDATED: "your logits are never updated, so routing is silently off: add the agreement to b",
    Mistake.AGREEMENT_BEFORE_SQUASH: "your agreement is vote·s: it should be vote·v, after the squash",
    Mistake.MEAN_OF_VOTES: "you average over the children: s is the sum of couplings times votes",
    Mistake.NO_SQUASH: "your parents are never squashed: v = squash(s, k)",
    Mistake.ONE_ITERATION_MORE: "you run one iteration too many: the one with uniform couplings is the first",
    Mistake.ONE_ITERATION_LESS: "you run one iteration too few",
    Mistake.ALWAYS_THREE_ITERATIONS: "you always run three iterations: use the argument",
    Mistake.COUPLINGS_CONSTANT: (
        "you treat the couplings as constants: they depend on the votes, so go back through every iteration"
    ),
    Mistake.AGREEMENT_OUTPUT_CONSTANT: "the agreement vote·v has two factors: you send no gradient to the earlier v",
    Mistake.AGREEMENT_VOTES_CONSTANT: "the agreement vote·v has two factors: you send no gradient to the votes",
    Mistake.EARLIER_LOGITS_CONSTANT: "b feeds both the softmax and the next b, so its two gradients add up: db += ...",
    Mistake.PADDING_VOTES: (
        "your padding votes: zero those votes or their couplings. A mask on the logits does nothing, "
        "as the softmax runs over the parents"
    ),
    Mistake.KERNEL_FLIPPED: "your kernel is flipped, as in np.convolve: weight[k] meets x[t + k]",
    Mistake.NO_BIAS: "the bias is missing",
    Mistake.BIAS_FOR_EACH_TAP: "you add the bias once for each tap: add it once for each window",
    Mistake.LAST_TAP_ONLY: "each tap overwrites the one before: add them up (+=)",
    Mistake.LAST_WINDOW_MISSING: "the last window is missing: there are L − K + 1",
    Mistake.LAST_WINDOW_EMPTY: _STOPS_EARLY,
    Mistake.LAST_WINDOW_EMPTY_OF_BIAS: _STOPS_EARLY,
    Mistake.PADDED: "you pad the text: use only the L − K + 1 windows that fit",
    Mistake.RELU: "you apply a ReLU: that is a step of its own, after conv1d",
    Mistake.DX_OVERWRITTEN_BY_WINDOW: _OVERWRITTEN,
    Mistake.DX_OVERWRITTEN_BY_TAP: _OVERWRITTEN,
    Mistake.DX_FLIPPED: "your dx takes the taps in reverse: dy[t] reaches x[t + k] through weight[k]",
    Mistake.DWEIGHT_OVERWRITTEN: "your dweight is overwritten: every window uses the weight, so add them up (+=)",
    Mistake.BATCH_AVERAGED: "you average over the batch: a shared weight gets the sum, as dy holds any 1 / B",
    Mistake.MARGIN_WITHOUT_SQUARES: "your margin loss is without its squares: each max(0, ...) is squared",
    Mistake.MARGIN_AFTER_SOFTMAX: "your margin loss is taken after a softmax: use the lengths as they are",
    Mistake.MARGIN_WITHOUT_MAX: "max(0, ...) is missing: a length beyond its margin costs nothing",
    Mistake.MARGIN_WITHOUT_LAMBDA: "the absent classes should count half: λ = 0.5 is missing",
    Mistake.MARGINS_SWAPPED: "your margins are swapped: the true class should pass 0.9, the others stay below 0.1",
    Mistake.LOSS_SUMMED_OVER_BATCH: "you sum over the batch: the loss is the mean over its B examples",
    Mistake.LOSS_AVERAGED_OVER_CLASSES: "you average over the classes: sum over them, and average over the batch",
    Mistake.LOSS_OF_EACH_EXAMPLE: "you return each example's loss: return their mean, one number",
    Mistake.NOT_CALIBRATED: f"the weights are not scaled, {_VANISH}: squash squares a short length",
    Mistake.CALIBRATED_ON_OLD_OUTPUTS: (
        "you measure each layer on the outputs of unscaled ones, whose lengths vanish: scale a layer, then run it"
    ),
    Mistake.CALIBRATED_ON_FIRST_INPUT: (
        f"you measure every layer on the first input, {_VANISH}: give each the squashed output of the one before"
    ),
    Mistake.CALIBRATED_AFTER_SQUASH: "you measure lengths after the squash: measure s, before it",
    Mistake.CALIBRATED_BY_MEAN: "you use the mean length: use the root of the mean square",
    Mistake.CALIBRATED_WITH_PADDING: "you count the zero capsules: they are padding, so leave them out of the mean",
}

# These are recognised by how a function behaves, not by the values that it gives.
NAN_AT_ZERO = (
    "a NaN at the zero vector, from dividing by its length: the answer there is 0. "
    "Cancel n, or divide by np.where(n > 0, n, 1)"
)
NAN_FROM_MASK = (
    "a NaN from the padding: a mask of −∞ on the logits cannot silence a child, as the softmax runs over "
    "the parents. Zero the padding's votes instead"
)
ONLY_FOR_ONES = (
    "your backward pass is right only for an all-ones upstream gradient, so a check that sums the output "
    "would miss it: every term must be weighted by {}"
)
KEPT_LOGITS = "your logits are kept between calls: b must start from zero in each one"
KEPT_STATE = "something is kept between calls, or is random or never filled in (np.empty)"
CHANGED_INPUT = (
    "your function changes its input {0}, which the caller still needs: avoid {0} += ... and {0}[...] = ..."
)
BROADCASTING = "the shapes do not line up: did a sum or a norm lose its axis? keepdims=True keeps it"
