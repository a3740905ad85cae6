"""word2vec with negative sampling (Mikolov et al. 2013), one window at a time.

Every word has two vectors: an input for when it stands in the context, and an output for when it is a target.
The context must tell the true target, the word at its centre, from a few words drawn at random.
"""

import numpy as np

from minicaps.kernels import Array


def negative_sampling(h: Array, o: Array) -> tuple[float, Array, Array]:
    """The loss of predictors h [I, E] on targets o [K, E], of which the first is true; and dh and do.

    loss = −Σ_i (log σ(h_i·o_0) + Σ_{k>0} log σ(−h_i·o_k))
    """
    scores = h @ o.T  # [I, K]
    minus_log_no = np.logaddexp(0, scores)  # −log σ(−score)
    loss = minus_log_no.sum() - scores[:, 0].sum()  # as σ(s) = e^s · σ(−s)
    error = np.exp(scores - minus_log_no)  # σ(score) − truth
    error[:, 0] -= 1
    return float(loss), error @ o, error.T @ h


def word2vec_steps(
    inputs: Array, outputs: Array, ids: Array, windows: Array, targets: Array, rate: float, cbow: bool
) -> None:
    """One step of gradient descent for each window, in place on `inputs` and `outputs` [words, E].

    A row of `windows` [N, 3] is a start, a centre and an end in `ids`. A row of `targets` [N, K] is the word
    at the centre and then the negatives. Skip-gram predicts from each context word, CBOW from their mean.
    """
    for (start, centre, end), target in zip(windows, targets, strict=True):
        context = np.delete(ids[start:end], centre - start)
        if len(context) == 0:
            continue
        h = inputs[context].mean(axis=0, keepdims=True) if cbow else inputs[context]
        _, dh, do = negative_sampling(h, outputs[target])
        # As in the original, each word of a mean takes the whole of dh, not just its share.
        np.subtract.at(inputs, context, rate * dh)  # `at`, because a word may stand there twice
        np.subtract.at(outputs, target, rate * do)
