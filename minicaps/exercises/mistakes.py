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
    QUOTIENT_RULE_PLUS = auto()
    QUOTIENT_RULE_REVERSED = auto()
    LENGTH_NOT_DIVIDED = auto()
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
    WALK_OVERWRITES = auto()
    WALK_WITHOUT_CHAIN_RULE = auto()
    WALK_BY_NUMBER = auto()
    WALK_BY_EDGE = auto()
    WALK_AS_FOUND = auto()
    GRADIENT_KEPT = auto()
    STEP_UPHILL = auto()
    STEP_WITHOUT_RATE = auto()
    NO_STEP = auto()
    LOSS_AFTER_STEP = auto()
    TEMPERATURE_IGNORED = auto()
    TEMPERATURE_MULTIPLIES = auto()


def _(text: str) -> str:
    """Marks a text for the catalogue. It is translated later, when it is said."""
    return text


_SHARED = _("your logits are shared over the batch: each example needs its own b [I, J], starting from zero")
_OVERWRITTEN = _("your dx is overwritten: a position lies in several windows, so their gradients add up (+=)")
_STOPS_EARLY = _("your loop stops before the last window: there are L − K + 1")
_TOO_EARLY = _(
    "a gradient is passed on before it is complete: visit a node only after all the nodes that use it"
)

ADVICE = {
    Mistake.SQUASH_OVER_BATCH: _(
        "your squash runs over the wrong axis, the batch: a capsule's length is taken over the last axis alone"
    ),
    Mistake.SQUASH_OVER_CAPSULES: _(
        "your squash runs over the wrong axis, across the capsules: a capsule's length is taken over the last "
        "axis alone"
    ),
    Mistake.SQUASH_OVER_EVERYTHING: _(
        "your squash runs over the wrong axis, the whole array at once: a capsule's length is taken over the last"
        " axis alone"
    ),
    Mistake.SQUASH_OF_EACH_NUMBER: _(
        "your squash runs over the wrong axis, each number by itself: a capsule's length is taken over the last "
        "axis alone"
    ),
    Mistake.SQUASH_WITHOUT_UNIT_VECTOR: _("n² / (k + n²) is the new length, so it multiplies s / n, not s"),
    Mistake.SQUASH_WITHOUT_ROOT: _("your n is the sum of squares: the length is its square root"),
    Mistake.SQUASH_WITHOUT_SQUARES: _("your new length is n / (k + n): it should be n² / (k + n²)"),
    Mistake.SQUASH_IGNORES_K: _("your squash constant is always 1: use k, and pass it on to squash"),
    Mistake.SQUASH_FACTOR_CONSTANT: _(
        "you treat squash's factor n / (k + n²) as a constant: n depends on s, which gives a second term"
    ),
    Mistake.SQUASH_DIAGONAL: _(
        "you keep only the diagonal of squash's Jacobian: through n, each s moves every v, so sum s·dv"
    ),
    Mistake.QUOTIENT_RULE_PLUS: _(
        "your quotient rule adds its two terms: (u / w)′ = (u′w − uw′) / w², so f′ has k − n² on top"
    ),
    Mistake.QUOTIENT_RULE_REVERSED: _(
        "your quotient rule has the wrong sign: (u / w)′ = (u′w − uw′) / w², so f′ has k − n² on top"
    ),
    Mistake.LENGTH_NOT_DIVIDED: _(
        "a factor 1 / n is lost: the gradient of a length n is the vector divided by n"
    ),
    Mistake.LENGTH_SQUARED: _("that is the gradient of the squared length, 2v: the length's own is v / n"),
    Mistake.SOFTMAX_OVER_CHILDREN: _(
        "your softmax runs over the children: each child's couplings should sum to 1"
    ),
    Mistake.SOFTMAX_OVER_BATCH: _(
        "your softmax runs over the batch: it should run over the parents, the last axis"
    ),
    Mistake.SOFTMAX_OVER_EVERYTHING: _(
        "your softmax runs over the whole array: each child's couplings should sum to 1"
    ),
    Mistake.SOFTMAX_DIAGONAL: _(
        "c·(1 − c) is only the diagonal of softmax's Jacobian: a logit also lowers the child's other couplings"
    ),
    Mistake.SOFTMAX_SUM_CONSTANT: _(
        "you treat softmax's denominator as a constant: the term − c·Σ c·dc is missing"
    ),
    Mistake.LOGITS_SUMMED_OVER_BATCH: _SHARED,
    Mistake.LOGITS_AVERAGED_OVER_BATCH: _SHARED,
    Mistake.LOGITS_PASSED_ALONG_BATCH: _SHARED,
    Mistake.LOGITS_REPLACED: _("your logits are replaced instead of added to: b = b + agreement"),
    Mistake.LOGITS_NEVER_UPDATED: _(
        "your logits are never updated, so routing is silently off: add the agreement to b"
    ),
    Mistake.AGREEMENT_BEFORE_SQUASH: _("your agreement is vote·s: it should be vote·v, after the squash"),
    Mistake.MEAN_OF_VOTES: _("you average over the children: s is the sum of couplings times votes"),
    Mistake.NO_SQUASH: _("your parents are never squashed: v = squash(s, k)"),
    Mistake.ONE_ITERATION_MORE: _(
        "you run one iteration too many: the one with uniform couplings is the first"
    ),
    Mistake.ONE_ITERATION_LESS: _("you run one iteration too few"),
    Mistake.ALWAYS_THREE_ITERATIONS: _("you always run three iterations: use the argument"),
    Mistake.COUPLINGS_CONSTANT: _(
        "you treat the couplings as constants: they depend on the votes, so go back through every iteration"
    ),
    Mistake.AGREEMENT_OUTPUT_CONSTANT: _(
        "the agreement vote·v has two factors: you send no gradient to the earlier v"
    ),
    Mistake.AGREEMENT_VOTES_CONSTANT: _(
        "the agreement vote·v has two factors: you send no gradient to the votes"
    ),
    Mistake.EARLIER_LOGITS_CONSTANT: _(
        "b feeds both the softmax and the next b, so its two gradients add up: db += ..."
    ),
    Mistake.PADDING_VOTES: _(
        "your padding votes: zero those votes or their couplings. A mask on the logits does nothing, as the "
        "softmax runs over the parents"
    ),
    Mistake.KERNEL_FLIPPED: _("your kernel is flipped, as in np.convolve: weight[k] meets x[t + k]"),
    Mistake.NO_BIAS: _("the bias is missing"),
    Mistake.BIAS_FOR_EACH_TAP: _("you add the bias once for each tap: add it once for each window"),
    Mistake.LAST_TAP_ONLY: _("each tap overwrites the one before: add them up (+=)"),
    Mistake.LAST_WINDOW_MISSING: _("the last window is missing: there are L − K + 1"),
    Mistake.LAST_WINDOW_EMPTY: _STOPS_EARLY,
    Mistake.LAST_WINDOW_EMPTY_OF_BIAS: _STOPS_EARLY,
    Mistake.PADDED: _("you pad the text: use only the L − K + 1 windows that fit"),
    Mistake.RELU: _("you apply a ReLU: that is a step of its own, after conv1d"),
    Mistake.DX_OVERWRITTEN_BY_WINDOW: _OVERWRITTEN,
    Mistake.DX_OVERWRITTEN_BY_TAP: _OVERWRITTEN,
    Mistake.DX_FLIPPED: _("your dx takes the taps in reverse: dy[t] reaches x[t + k] through weight[k]"),
    Mistake.DWEIGHT_OVERWRITTEN: _(
        "your dweight is overwritten: every window uses the weight, so add them up (+=)"
    ),
    Mistake.BATCH_AVERAGED: _(
        "you average over the batch: a shared weight gets the sum, as dy holds any 1 / B"
    ),
    Mistake.MARGIN_WITHOUT_SQUARES: _("your margin loss is without its squares: each max(0, ...) is squared"),
    Mistake.MARGIN_AFTER_SOFTMAX: _("your margin loss is taken after a softmax: use the lengths as they are"),
    Mistake.MARGIN_WITHOUT_MAX: _("max(0, ...) is missing: a length beyond its margin costs nothing"),
    Mistake.MARGIN_WITHOUT_LAMBDA: _("the absent classes should count half: λ = 0.5 is missing"),
    Mistake.MARGINS_SWAPPED: _(
        "your margins are swapped: the true class should pass 0.9, the others stay below 0.1"
    ),
    Mistake.LOSS_SUMMED_OVER_BATCH: _("you sum over the batch: the loss is the mean over its B examples"),
    Mistake.LOSS_AVERAGED_OVER_CLASSES: _(
        "you average over the classes: sum over them, and average over the batch"
    ),
    Mistake.LOSS_OF_EACH_EXAMPLE: _("you return each example's loss: return their mean, one number"),
    Mistake.NOT_CALIBRATED: _(
        "the weights are not scaled, so lengths vanish through the stacked layers: squash squares a short length"
    ),
    Mistake.CALIBRATED_ON_OLD_OUTPUTS: _(
        "you measure each layer on the outputs of unscaled ones, whose lengths vanish: scale a layer, then run it"
    ),
    Mistake.CALIBRATED_ON_FIRST_INPUT: _(
        "you measure every layer on the first input, so lengths vanish through the stacked layers: give each the "
        "squashed output of the one before"
    ),
    Mistake.CALIBRATED_AFTER_SQUASH: _("you measure lengths after the squash: measure s, before it"),
    Mistake.CALIBRATED_BY_MEAN: _("you use the mean length: use the root of the mean square"),
    Mistake.CALIBRATED_WITH_PADDING: _(
        "you count the zero capsules: they are padding, so leave them out of the mean"
    ),
    Mistake.WALK_OVERWRITES: _(
        "a gradient is overwritten: a node that is used twice gets the sum of two gradients (+=)"
    ),
    Mistake.WALK_WITHOUT_CHAIN_RULE: _(
        "you add the slope alone: by the chain rule, multiply it by the result's gradient"
    ),
    Mistake.WALK_BY_NUMBER: _TOO_EARLY,
    Mistake.WALK_BY_EDGE: _TOO_EARLY,
    Mistake.WALK_AS_FOUND: _TOO_EARLY,
    Mistake.GRADIENT_KEPT: _(
        "the last step's gradient is still there, and backward() adds to it: first set weight.grad = None"
    ),
    Mistake.STEP_UPHILL: _("you add the gradient, which makes the loss larger: subtract it"),
    Mistake.STEP_WITHOUT_RATE: _("your step is the whole gradient: multiply it by the rate"),
    Mistake.NO_STEP: _(
        "the weight never changes: `weight = ...` makes a new tensor, so assign to weight.data"
    ),
    Mistake.LOSS_AFTER_STEP: _("you return the loss after the step: return the one from before it"),
    Mistake.TEMPERATURE_IGNORED: _("the temperature is not used: the couplings are softmax(b / temperature)"),
    Mistake.TEMPERATURE_MULTIPLIES: _("you multiply the logits by the temperature: divide them by it"),
}

# These are recognised by how a function behaves, not by the values that it gives.
NAN_AT_ZERO = _(
    "a NaN at the zero vector, from dividing by its length: the answer there is 0. Cancel n, or divide by "
    "np.where(n > 0, n, 1)"
)
NAN_FROM_MASK = _(
    "a NaN from the padding: a mask of −∞ on the logits cannot silence a child, as the softmax runs over the "
    "parents. Zero the padding's votes instead"
)
ONLY_FOR_ONES = _(
    "your backward pass is right only for an all-ones upstream gradient, so a check that sums the output "
    "would miss it: every term must be weighted by {name}"
)
KEPT_LOGITS = _("your logits are kept between calls: b must start from zero in each one")
KEPT_STATE = _("something is kept between calls, or is random or never filled in (np.empty)")
CHANGED_INPUT = _(
    "your function changes its input {name}, which the caller still needs: avoid {name} += ... and "
    "{name}[...] = ..."
)
BORROWED = _("minicaps or its solutions do the work here: write the steps yourself")
BROADCASTING = _("the shapes do not line up: did a sum or a norm lose its axis? keepdims=True keeps it")
