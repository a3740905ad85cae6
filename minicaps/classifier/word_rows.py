"""How the embedding's rows are made for training, and what is left of that afterwards."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from minicaps import nn
from minicaps.kernels import Array
from minicaps.kernels.runtime.devices import to_host
from minicaps.models import Model
from minicaps.tensor import no_grad
from minicaps.text.pieces import Pieces, ngrams
from minicaps.text.vocabulary import Vocabulary


class WordRows:
    """A word learns through a row of its own and those of its pieces. In the end it has one row: their sum."""

    def __init__(self, vocabulary: Vocabulary, pretrained: Pieces | None, with_ngrams: bool) -> None:
        self.words = vocabulary.words
        names = sorted({piece for word in self.words[1:] for piece in ngrams(word)}) if with_ngrams else []
        self.ngrams = Pieces("ngrams", names, np.zeros((len(names), 0)))  # the vectors are yet to be learned
        self.pretrained = [] if pretrained is None else [pretrained]
        self.needed = bool(names or self.pretrained)  # or else a plain table does the same

    def new_words(self, token_lists: Sequence[Sequence[str]]) -> list[str]:
        return Vocabulary(self.words, [self.ngrams, *self.pretrained]).new_words(token_lists)

    def for_training(self, start: Array, new_words: Sequence[str]) -> nn.PieceEmbedding:
        """The validation texts' `new_words` get no row of their own, just as in prediction."""
        new_start = np.zeros((len(new_words), start.shape[1]), start.dtype)
        for pieces in self.pretrained:
            new_start += pieces.vectors_of(new_words)
        own = np.append(np.arange(len(self.words)), np.full(len(new_words), -1))
        rows = self.ngrams.spell(["", *self.words[1:], *new_words])  # the unknown word has no pieces
        spelling = np.column_stack([own, np.where(rows >= 0, rows + len(self.words), -1)]).astype(np.int32)
        rows_in_all = len(self.words) + len(self.ngrams.names)
        return nn.PieceEmbedding(np.concatenate([start, new_start]), spelling, rows_in_all)

    def after_training(self, network: Model) -> tuple[Model, Vocabulary]:
        """A network with a plain table, and a vocabulary that can give new words their vectors."""
        trained, count = network.embedding, len(self.words)
        if not isinstance(trained, nn.PieceEmbedding):
            return network, Vocabulary(self.words)
        network = copy(network)
        network.embedding = nn.Embedding(np.random.default_rng(), 0, network.embedding_size)
        with no_grad():
            network.embedding.table.data = trained.vectors_of(np.arange(count)).data
        learned = Pieces("ngrams", self.ngrams.names, to_host(trained.table.data[count:]).copy())
        return network, Vocabulary(self.words, ([learned] if learned.names else []) + self.pretrained)
