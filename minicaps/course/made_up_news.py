"""A tiny stand-in for Reuters, for lesson 18 without a network. No result on it means anything."""

import numpy as np

from minicaps.data.corpus import Corpus
from minicaps.experiments.several_topics import TOPICS

KEYWORDS = (
    "profit dividend quarter",
    "merger shares takeover",
    "dollar yen currency",
    "harvest wheat tonnes",
    "oil barrel refinery",
    "tariff exports deficit",
    "rate loan bank",
    "port vessel cargo",
)
COMMON = "the said of today company new"


def made_up_news() -> Corpus:
    """Each text is 20 words, drawn at random from those of its topics and some common ones."""
    rng, keywords = np.random.default_rng(0), dict(zip(TOPICS, KEYWORDS, strict=True))

    def part(labels: list[list[str]]) -> Corpus:
        choices = (" ".join(keywords.get(label, "") for label in some) + f" {COMMON}" for some in labels)
        return Corpus([" ".join(rng.choice(words.split(), 20)) for words in choices], labels)

    one, two = [[a] for a in TOPICS], [[a, b] for a in TOPICS for b in TOPICS if a < b]
    corpus = part(20 * one + two + [[*pair, "other"] for pair in two])
    corpus.test = part(4 * one)
    return corpus
