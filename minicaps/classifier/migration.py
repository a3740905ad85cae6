"""A file of an earlier format becomes the data that this release would have written for the same model."""

from dataclasses import fields
from typing import Any

from minicaps.data import limits
from minicaps.kernels import Array
from minicaps.models import MODELS


def from_format_1(
    weights: dict[str, Array], description: dict[str, Any]
) -> tuple[dict[str, Array], dict[str, Any]]:
    """Format 1 had whole words, one label a text, routing logits as they came, and one router for all layers."""
    description = {"source": {}, "fingerprint": None} | description
    description |= {"pieces": [], "label_form": "one", "threshold": 0.0, "always_labelled": True}
    description["settings"]["class_weight"] = None
    description["recipe"].pop("adversarial", None)
    description["recipe"]["sharpness"] = limits.CLASSES  # at least the number of parents, so β is 1
    if description["model"] in MODELS and "sharpness" in {
        x.name for x in fields(MODELS[description["model"]])
    }:
        options = description["architecture"]
        options["sharpness"] = max(limits.CLASSES, options.get("window_capsules", 0))

    routed = ("window.weight", "class_capsules.weight")
    layers = [name.removesuffix("weight") for name in weights if name.endswith(routed)]
    copies = {
        layer + name: x for name, x in weights.items() if name.startswith("router.") for layer in layers
    }
    shared = ("router.", "squash.") if layers else ()
    return {name: x for name, x in weights.items() if not name.startswith(shared)} | copies, description
