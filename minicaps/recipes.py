"""Recipes: how a model is trained, as opposed to what it is."""

import math
from dataclasses import dataclass, replace

from minicaps.errors import MinicapsError
from minicaps.ops.checks import check_count

WORD2VEC_METHODS = ("skip-gram", "cbow")


@dataclass(frozen=True)
class Recipe:
    """The defaults here are plain Adam with dropout. The named recipes are below."""

    optimiser: str = "adam"  # or "rmsprop"
    learning_rate: float = 2e-3
    warm_up: float | None = 0.05  # the rate rises over this share of the steps, then falls; None: constant
    embedding_boost: float = 1.0  # with Adam, the embedding's rate is this many times the others'
    embedding_eps: float = 1e-8  # a larger one keeps Adam from blowing a rare word's tiny gradient up
    batch_size: int = 128
    min_batch_size: int = 128  # a small corpus gets smaller batches, down to this, for 64 steps an epoch
    epochs: int = 3
    min_steps: int = 200  # a small corpus gets more epochs, up to this many steps; more with over 16 classes
    dropout: float = 0.3
    label_smoothing: float = 0.2
    word_dropout: float = 0.0  # this share of the words of a long text is left out; less of a short one's
    vectors: str | None = None  # start the embedding from word2vec: "skip-gram" or "cbow"
    initial_length: float = 0.6  # of capsules before their squash: see nn/calibration.py
    min_count: int = 1  # rarer words are unknown
    head: str | None = None  # for a model that has a choice of heads; None: its own default
    vector_deviation: float = 0.03  # given vectors are scaled to this; 0.03 is that of the random ones
    distilled: float = 0.0  # this share of the texts is made up, for a linear teacher to judge
    pieces: bool = False  # words also learn through their pieces: see text/pieces.py
    embedding_scale: float = 1.0  # the embedding's random start is multiplied by this
    sharpness: float = 4.0  # of a capsule model's routing: see nn/routing_layers.py

    def __post_init__(self) -> None:
        for name in "batch_size", "min_batch_size", "epochs", "min_count":
            check_count("recipe", name, getattr(self, name))
        sizes = "initial_length", "vector_deviation", "embedding_scale", "sharpness"
        for name in "learning_rate", "embedding_boost", "embedding_eps", *sizes:
            if not 0 < getattr(self, name) < math.inf:
                raise MinicapsError(f"recipe: {name} must be positive, got {getattr(self, name)}")
        for name in "warm_up", "dropout", "label_smoothing", "word_dropout", "distilled":
            if not 0 <= (getattr(self, name) or 0) < 1:
                raise MinicapsError(
                    f"recipe: {name} must be at least 0 and below 1, got {getattr(self, name)}"
                )
        if self.optimiser not in ("adam", "rmsprop"):
            raise MinicapsError(f"recipe: optimiser must be 'adam' or 'rmsprop', got {self.optimiser!r}")


_DEFAULT = Recipe(
    embedding_boost=4,
    embedding_eps=1e-5,
    min_batch_size=32,
    epochs=4,
    dropout=0.5,
    word_dropout=0.5,
    initial_length=0.35,
    pieces=True,
    embedding_scale=0.15,
    vector_deviation=0.15,
)

RECIPES = {
    "default": _DEFAULT,
    "best": replace(
        _DEFAULT,
        distilled=0.9,
        vectors="skip-gram",
        vector_deviation=0.1,
        epochs=14,
        min_steps=800,
        dropout=0.1,
        label_smoothing=0.0,
        word_dropout=0.0,
    ),
    "paper": Recipe(
        "rmsprop",
        1e-3,
        warm_up=None,
        min_steps=0,
        dropout=0.0,
        label_smoothing=0.0,
        head="dense",
        sharpness=16,
    ),
}


def find_recipe(recipe: Recipe | str) -> Recipe:
    if isinstance(recipe, Recipe):
        return recipe
    if recipe not in RECIPES:
        raise MinicapsError(f"unknown recipe {recipe!r}: choose from {', '.join(RECIPES)}")
    return RECIPES[recipe]
