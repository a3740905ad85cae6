"""Recipes: how a model is trained, as opposed to what it is."""

from dataclasses import dataclass

from minicaps.errors import MinicapsError


@dataclass(frozen=True)
class Recipe:
    optimiser: str = "adam"  # or "rmsprop"
    learning_rate: float = 2e-3
    warm_up: float | None = (
        0.05  # the rate rises over this share of the steps, then falls to 0; None: constant
    )
    batch_size: int = 128
    epochs: int = 3
    min_steps: int = 200  # a small corpus gets more epochs, up to this many steps
    dropout: float = 0.3
    label_smoothing: float = 0.2
    head: str = "lengths"  # the improved net's


RECIPES = {
    "default": Recipe(),
    "paper": Recipe(
        "rmsprop", 1e-3, warm_up=None, min_steps=0, dropout=0.0, label_smoothing=0.0, head="dense"
    ),
}


def find_recipe(recipe: Recipe | str) -> Recipe:
    if isinstance(recipe, Recipe):
        return recipe
    if recipe not in RECIPES:
        raise MinicapsError(f"unknown recipe {recipe!r}: choose from {', '.join(RECIPES)}")
    return RECIPES[recipe]
