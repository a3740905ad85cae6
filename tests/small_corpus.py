"""A model-written corpus that any model can learn in a moment, and small models to learn it."""

from itertools import product

from minicaps import TextClassifier
from minicaps.recipes import Recipe

PHRASES = {
    "food": (
        ["the soup", "fresh bread", "a cake", "roast chicken", "红烧排骨"],
        ["tastes of garlic", "needs salt", "bakes in the oven", "味道鲜美"],
    ),
    "sport": (
        ["the team", "our captain", "a striker", "the keeper", "主队前锋"],
        ["won the match", "scored a goal", "lost the final", "赢得比赛"],
    ),
    "天气": (
        ["heavy rain", "thick fog", "a storm", "cold wind", "沿海台风"],
        ["is forecast", "brings clouds", "hits the coast", "明天到来"],
    ),
}
ROWS = [(f"{a} {b}", label) for label, halves in PHRASES.items() for a, b in product(*halves)]
TEXTS, LABELS = (list(column) for column in zip(*ROWS, strict=True))

SIZES = {
    "cnn": {"filters": 16, "hidden_size": 16},
    "lstm": {"hidden_size": 16},
    "capsnet": {"filters": 16, "dim": 8},
    "zhao": {"filters": 16, "dim": 8, "primary_capsules": 4, "window_capsules": 4},
    "improved": {"filters": 16, "dim": 8, "primary_capsules": 4, "window_capsules": 4, "conv_capsules": 4},
    "shallow": {"dim": 8, "pair_size": 4},
}
RECIPE = Recipe(learning_rate=0.01, batch_size=16, min_steps=60, dropout=0.0)


def small(model="capsnet", architecture=None, **settings):
    sizes = {"embedding_size": 16, **SIZES[model], **(architecture or {})}
    return TextClassifier(model, architecture=sizes, **{"recipe": RECIPE, **settings})


def write_tsv(path, rows=ROWS):
    path.write_text("label\ttext\n" + "".join(f"{label}\t{text}\n" for text, label in rows), encoding="utf-8")
    return str(path)
