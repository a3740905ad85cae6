"""An explanation as a page. The numbers are made here; web/viewer.js only draws them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from minicaps.errors import MinicapsError
from minicaps.kernels import Array
from minicaps.visual.explanation_text import caution
from minicaps.visual.page import build_page

if TYPE_CHECKING:
    from minicaps.visual.explanation import Explanation

# For the words, and as many again for their single capsules. Past this, unlikely classes go without them.
MAX_NUMBERS = 1_000_000  # about 8 MB of page


def viewer_page(explanation: Explanation) -> str:
    iterations, tokens, _ = explanation.sent.shape
    room = MAX_NUMBERS // (2 * tokens * (iterations + 1))  # for this many classes
    if room < 2:
        raise MinicapsError(f"{tokens:,} tokens over {iterations:,} iterations are too many for one page")
    capsules = np.concatenate([tower.couplings for tower in explanation.towers], axis=2)  # [R, T, C, J]
    room_for_capsules = MAX_NUMBERS // capsules[..., 0].size
    predicted = set(explanation.prediction)
    classes = [
        {
            "label": explanation.labels[j],
            "probability": float(explanation.probabilities[j]),
            "predicted": j in predicted,
            "lengths": explanation.lengths[:, j].tolist(),
            **(_words_of_class(explanation, j) if place < room else {}),
            **({"capsules": _rounded(capsules[..., j])} if place < room_for_capsules else {}),
        }
        for place, j in enumerate(explanation.ranking)
    ]
    data = {
        "model": explanation.model,
        "tokens": explanation.tokens,
        "known": explanation.known.tolist(),
        "cut": explanation.cut,
        "summary": explanation.summary,
        "caution": caution(explanation),
        "notes": explanation.notes,
        "entropy": explanation.entropy.mean(axis=1).tolist(),
        "classes": classes,
    }
    return build_page("viewer", data, scripts=["viewer_pictures.js"])


def _words_of_class(explanation: Explanation, j: int) -> dict[str, Any]:
    votes = np.sum([tower.votes[:, :, j].sum(axis=1) for tower in explanation.towers], axis=0)  # [T, O]
    plane = plane_around(explanation.directions[-1, j], votes)
    points = votes @ plane
    # One factor brings all votes to the output's scale: under uniform couplings it is then their centre.
    along = np.abs(points[:, 0]).mean()
    factor = np.abs(explanation.sent[-1, :, j]).sum() / along if along > 0 else 1.0
    return {
        "sent": _rounded(explanation.sent[:, :, j]),
        "couplings": _rounded(explanation.couplings[:, :, j]),
        "votes": _rounded(factor * points),
        "outputs": _rounded(explanation.outputs[:, j] @ plane),
    }


def plane_around(direction: Array, votes: Array) -> Array:
    """[O, 2]: the output's direction, and at right angles to it the one along which the votes stray most."""
    astray = votes - np.outer(votes @ direction, direction)
    _, spread, axes = np.linalg.svd(astray, full_matrices=False)
    across = axes[0] * (spread[0] > 1e-6 * np.abs(votes).max())  # none, if all votes lie along the output
    return np.stack([direction, across], axis=1)


def _rounded(values: Array) -> Any:
    """Five figures of the largest value: more than the page shows, at a third of the size."""
    top = float(np.abs(values).max()) or 1.0
    return np.round(values.astype(np.float64), min(4 - int(np.floor(np.log10(top))), 30)).tolist()
