"""Texts in, labels out."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from minicaps import nn
from minicaps.classifier.inputs import as_labels, as_sample_weights, as_texts, training_rows
from minicaps.classifier.predictor import Predictor
from minicaps.classifier.probabilities import fit_probabilities
from minicaps.classifier.word_rows import WordRows
from minicaps.data.split import split
from minicaps.data.writing import PathLike
from minicaps.errors import MinicapsError
from minicaps.kernels import Array, backend_name, check_backend
from minicaps.kernels.runtime import memory
from minicaps.models import Model
from minicaps.models.catalogue import DEFAULT_MODEL, build_model, describe, find_model
from minicaps.nn.routers import Function, Router
from minicaps.recipes import WORD2VEC_METHODS, Recipe, find_recipe
from minicaps.text.pretraining import starting_vectors
from minicaps.text.tokens import Tokenizer
from minicaps.text.vocabulary import Vocabulary
from minicaps.training.examples import Examples
from minicaps.training.trainer import Trainer

HELD_OUT_SHARE, MAX_HELD_OUT = 0.1, 1000  # of the rows, when `fit` is given no validation texts


class TextClassifier(Predictor, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A network with its tokeniser and vocabulary, as a scikit-learn estimator.

    model          "shallow", or one of the paper's: "cnn", "lstm", "capsnet", "zhao" or "improved"
    recipe         "default", "paper", "best", or a `Recipe`
    epochs, learning_rate, batch_size
                   override the recipe's
    architecture   the model's sizes and options, as in {"iterations": 1}: the fields of its class
    router, squash your own functions, for the capsule models; a router may also be named
    tokenizer      a `Tokenizer`; by default words, and the first 512 of them
    max_words, selection
                   keep only this many words, by "frequency" or "chi2"
    vectors        start the embedding from word2vec on the training texts ("skip-gram" or "cbow"), a file, or a
                   Hugging Face model ("hf:NAME")
    freeze_vectors do not train the embedding
    class_weight   "balanced", or {label: weight}
    backend        "numba", "numpy" or "cupy"; by default the one in use
    """

    def __init__(
        self,
        model: str = DEFAULT_MODEL,
        *,
        recipe: Recipe | str = "default",
        epochs: int | None = None,
        learning_rate: float | None = None,
        batch_size: int | None = None,
        architecture: Mapping[str, Any] | None = None,
        router: Router | str | None = None,
        squash: Function | None = None,
        tokenizer: Tokenizer | None = None,
        max_words: int | None = None,
        selection: Any = "frequency",
        vectors: PathLike | None = None,
        freeze_vectors: bool = False,
        class_weight: Mapping[Any, float] | str | None = None,
        seed: int = 0,
        backend: str | None = None,
        verbose: bool = False,
    ) -> None:
        self.model, self.architecture, self.router, self.squash = model, architecture, router, squash
        self.recipe, self.epochs = recipe, epochs
        self.learning_rate, self.batch_size = learning_rate, batch_size
        self.tokenizer, self.max_words, self.selection = tokenizer, max_words, selection
        self.vectors, self.freeze_vectors, self.class_weight = vectors, freeze_vectors, class_weight
        self.seed, self.backend, self.verbose = seed, backend, verbose

    def fit(
        self,
        X: Iterable[str],
        y: Iterable[Any],
        validation: tuple[Iterable[str], Iterable[Any]] | None = None,
        sample_weight: Iterable[float] | None = None,
    ) -> Self:
        """Learn from every text of X. y has one label a text, a list of labels a text, or is a 0/1 matrix.

        Some rows are held out at first, to measure the model and fit its probabilities, and are learned last.
        If `validation` gives other texts and labels for that, the epoch that does best on them is kept.
        Once an epoch has finished, Ctrl-C leaves the estimator fitted.
        """
        recipe = self.full_recipe()
        check_backend(self.backend or backend_name())
        if not isinstance(self.seed, int | np.integer) or self.seed < 0:
            raise MinicapsError(f"seed must be a whole number of at least 0, got {self.seed!r}")
        texts, labels, weights = training_rows(X, y, self.class_weight, sample_weight)
        held_texts = as_texts(validation[0] if validation else [])
        held_labels = as_labels(validation[1] if validation else [], len(held_texts), labels.form)

        tokenizer = (self.tokenizer or Tokenizer()).fitted_to(texts)
        tokens, cut = tokenizer.tokenize_all(texts + held_texts)
        tokens, held_tokens = tokens[: len(texts)], tokens[len(texts) :]
        vocabulary = Vocabulary.build(
            tokens,
            labels.rows,
            max_words=self.max_words,
            min_count=recipe.min_count,
            selection=self.selection,
        )
        if len(vocabulary) < 2:
            raise MinicapsError("the training texts hold no words; try characters as the unit")
        training = Examples(vocabulary.encode_all(tokens), labels.numbered(labels.classes), weights)
        network, word_rows = self._network(recipe, vocabulary, len(labels.classes), training.texts)
        new_words = word_rows.new_words(held_tokens)
        if word_rows.needed:
            network.embedding = word_rows.for_training(network.embedding.table.data, new_words)
        if validation:
            ids = vocabulary.encode_all(held_tokens, new_words)
            held_out = Examples(ids, held_labels.numbered(labels.classes))
        else:
            share = min(HELD_OUT_SHARE, MAX_HELD_OUT / len(texts))
            parts = split([" ".join(text) for text in tokens], labels.rows, (1 - share, share), self.seed)
            training, held_out = map(training.take, parts)
        del tokens, held_tokens
        self._say(
            f"Training on {len(training):,} texts, validating on {len(held_out):,}; {len(vocabulary):,} words"
        )
        if cut:
            self._say(
                f"Cut {cut:,} of these texts to {tokenizer.max_tokens:,} tokens, keeping the {tokenizer.keep}"
            )

        def finish() -> None:
            """It changes nothing that it reads, so it can be started again."""
            if trainer.kept is None:
                return
            trainer.restore()
            self.model_, self.recipe_, self.history_ = self.model, recipe, trainer.history
            self.tokenizer_, self.settings_, self.source_ = tokenizer, self._settings(), {}
            self.classes_, self.label_form_ = np.array(labels.classes), labels.form
            self.always_labelled_, self.temperature_, self.threshold_ = all(labels.rows), 1.0, 0.5
            self.network_, self.vocabulary_ = word_rows.after_training(network)
            self.temperature_, self.threshold_ = fit_probabilities(
                trainer.kept.validation_scores, held_out.labels, self.network_, training
            )
            self.network_.to("numpy")
            memory.release()

        with self._running(network):
            trainer = Trainer(network, recipe, self.seed, self.freeze_vectors)
            try:
                trainer.fit(training, held_out, self.verbose, catch_up=not validation)
                finish()
            except BaseException:  # such as Ctrl-C, in either step
                finish()
                raise
        return self

    def score(
        self, X: Iterable[str], y: Iterable[Any], sample_weight: Iterable[float] | None = None
    ) -> float:
        """Accuracy. With several labels a text, as in scikit-learn, a text is right only if all of them are."""
        predicted = [set(self.classes_[row].tolist()) for row in self.present_in(self.predict_proba(X))]
        labels = as_labels(y, len(predicted), self.label_form_)
        rows: list[Any] = labels.rows
        if labels.form == "matrix":  # its columns are the model's classes, whatever it calls them
            rows = [self.classes_[row].tolist() for row in labels.numbered(labels.classes)]
        right = [set(wanted) == found for wanted, found in zip(rows, predicted, strict=True)]
        return float(np.average(right, weights=as_sample_weights(sample_weight, len(right))))

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn. `tokenizer__max_tokens`, `architecture__dim` or `recipe__dropout` sets one field."""
        super().set_params(**{name: value for name, value in params.items() if "__" not in name})
        for name, value in params.items():
            whole, _, field = name.partition("__")
            if field and whole == "architecture":
                self.architecture = {**(self.architecture or {}), field: value}
            elif field:
                old = {"tokenizer": self.tokenizer or Tokenizer(), "recipe": find_recipe(self.recipe)}.get(
                    whole
                )
                if not hasattr(old, field):
                    raise MinicapsError(f"TextClassifier has no parameter {name!r}")
                setattr(self, whole, replace(old, **{field: value}))  # type: ignore[type-var]
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, True, False
        tags.classifier_tags.multi_label = True
        return tags

    def full_recipe(self) -> Recipe:
        """The recipe with this estimator's overrides."""
        changes = {name: getattr(self, name) for name in ("epochs", "learning_rate", "batch_size")}
        if self.epochs is not None:
            changes["min_steps"] = 0  # exactly as many as were asked for
        if self.batch_size is not None:
            changes["min_batch_size"] = self.batch_size
        return replace(find_recipe(self.recipe), **{name: x for name, x in changes.items() if x is not None})

    def _network(
        self, recipe: Recipe, vocabulary: Vocabulary, classes: int, texts: Sequence[Array]
    ) -> tuple[Model, WordRows]:
        kind = find_model(self.model)
        options = kind.options_for(nn.Batch.of(texts), recipe.head, recipe.sharpness)
        given = {"seed": self.seed, "router": self.router, "squash": self.squash}
        options |= {name: value for name, value in given.items() if value is not None}
        options |= {**(self.architecture or {}), "words": len(vocabulary), "classes": classes}
        ids, vectors, pretrained = np.zeros(0, int), np.zeros((0, 1)), None
        if source := self.vectors or recipe.vectors:
            self._say(f"Starting from word vectors: {source}")
            size = options.get("embedding_size", kind.embedding_size)
            ids, vectors, pretrained = starting_vectors(
                source, vocabulary, texts, size, self.seed, recipe.vector_deviation
            )
            self._say(f"{len(ids):,} of the words have one")
            options["embedding_size"] = vectors.shape[1]
        elif self.freeze_vectors:
            raise MinicapsError(
                "only given vectors can be frozen: say where they come from, such as skip-gram"
            )
        network = build_model(self.model, options)
        table = network.embedding.table.data
        table *= recipe.embedding_scale
        table[ids] = vectors
        table[0] = 0  # training may never meet the unknown word, so it starts silent
        if self.max_words is not None or recipe.min_count > 1:  # a word that was left out stays out
            return network, WordRows(vocabulary, None, with_ngrams=False)
        return network, WordRows(
            vocabulary, pretrained, with_ngrams=recipe.pieces and not self.freeze_vectors
        )

    def _settings(self) -> dict[str, Any]:
        """As JSON data. A path to vectors would mean nothing on another machine."""
        settings = {
            name: getattr(self, name) for name in ("seed", "max_words", "selection", "freeze_vectors")
        }
        weights = (
            list(self.class_weight.items()) if isinstance(self.class_weight, Mapping) else self.class_weight
        )
        return settings | {
            "class_weight": weights,
            "vectors": self.vectors if self.vectors in WORD2VEC_METHODS else None,
        }

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)

    def _say(self, line: str) -> None:
        if self.verbose:
            print(line, file=sys.stderr)


def load(
    path: PathLike,
    *,
    router: Router | None = None,
    squash: Function | None = None,
    backend: str | None = None,
) -> TextClassifier:
    """Open a saved model. A file holds no code, so a router or squash of your own must be passed again."""
    model = TextClassifier.open(path, router, squash, backend)
    options = {name: getattr(model.network_, name) for name in describe(model.network_)}
    own = {name: options.pop(name, None) for name in ("router", "squash")}
    from_texts = ["words", "classes", *(name for name, x in options.items() if isinstance(x, np.ndarray))]
    sizes = {name: value for name, value in options.items() if name not in ("seed", *from_texts)}
    model.set_params(model=model.model_, recipe=model.recipe_, tokenizer=model.tokenizer_, architecture=sizes)
    model.set_params(**own, **model.settings_)
    if isinstance(model.class_weight, list):
        model.class_weight = dict(model.class_weight)
    return model
