"""Texts in, labels out."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from minicaps import nn
from minicaps.classifier import model_file
from minicaps.classifier.fingerprint import check_fingerprint, fingerprint
from minicaps.classifier.inputs import as_labels, as_texts
from minicaps.classifier.probabilities import fit_temperature, probabilities
from minicaps.data import limits
from minicaps.data.split import split
from minicaps.data.writing import PathLike
from minicaps.errors import MinicapsError
from minicaps.kernels import Array, backend_name, check_backend, use_backend
from minicaps.kernels.runtime import memory
from minicaps.models import Model
from minicaps.models.catalogue import build_model, describe, find_model, restore
from minicaps.nn.routers import Function, Router
from minicaps.recipes import WORD2VEC_METHODS, Recipe, find_recipe
from minicaps.text.pretraining import starting_vectors
from minicaps.text.tokens import Tokenizer
from minicaps.text.vocabulary import Vocabulary
from minicaps.training.trainer import Epoch, Examples, Trainer


class TextClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """One of the five models, with its tokeniser and vocabulary, as a scikit-learn estimator.

    model          "cnn", "lstm", "capsnet", "zhao" or "improved"
    recipe         "default", "paper", "best", or a `Recipe`
    epochs, learning_rate, batch_size
                   override the recipe's
    architecture   the model's sizes and options, as in {"iterations": 1}: the fields of its class
    router, squash your own functions, for the capsule models; a router may also be named
    tokenizer      a `Tokenizer`; by default words, and the first 512 of them
    max_words, selection
                   keep only this many words, by "frequency" or "chi2"
    vectors        start the embedding from word2vec on the training texts ("skip-gram" or "cbow"), or a file
    freeze_vectors do not train the embedding
    backend        "numba", "numpy" or "cupy"; by default the one in use
    """

    def __init__(
        self,
        model: str = "improved",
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
        seed: int = 0,
        backend: str | None = None,
        verbose: bool = False,
    ) -> None:
        self.model, self.architecture, self.router, self.squash = model, architecture, router, squash
        self.recipe, self.epochs, self.learning_rate, self.batch_size = (
            recipe,
            epochs,
            learning_rate,
            batch_size,
        )
        self.tokenizer, self.max_words, self.selection = tokenizer, max_words, selection
        self.vectors, self.freeze_vectors = vectors, freeze_vectors
        self.seed, self.backend, self.verbose = seed, backend, verbose

    def fit(
        self,
        X: Iterable[str],
        y: Iterable[Any],
        validation: tuple[Iterable[str], Iterable[Any]] | None = None,
    ) -> Self:
        """Train on texts X and labels y. Unless `validation` gives texts and labels, a fifth is held out.

        The epoch with the best validation accuracy is kept, also when Ctrl-C ends a later one.
        """
        recipe = self.full_recipe()
        check_backend(self.backend or backend_name())
        if not isinstance(self.seed, int | np.integer) or self.seed < 0:
            raise MinicapsError(f"seed must be a whole number of at least 0, got {self.seed!r}")
        texts = as_texts(X)
        labels = as_labels(y, len(texts))
        classes = _classes_of(labels)
        if validation is None:
            rows, held = split(texts, labels, (4, 1), self.seed)
            validation = [texts[n] for n in held], [labels[n] for n in held]
            texts, labels = [texts[n] for n in rows], [labels[n] for n in rows]
        held_texts = as_texts(validation[0])
        held_labels = as_labels(validation[1], len(held_texts))

        tokenizer = (self.tokenizer or Tokenizer()).fitted_to(texts)
        tokens, cut = tokenizer.tokenize_all(texts + held_texts)
        vocabulary = Vocabulary.build(
            tokens[: len(texts)],
            labels,
            max_words=self.max_words,
            min_count=recipe.min_count,
            selection=self.selection,
        )
        if len(vocabulary) < 2:
            raise MinicapsError("the training texts hold no words; try characters as the unit")
        number = {label: n for n, label in enumerate(classes)}
        ids = [vocabulary.encode(text) for text in tokens]
        numbers = np.array([number.get(label, -1) for label in labels + held_labels])  # −1: never right
        training = Examples(ids[: len(texts)], numbers[: len(texts)])
        held_out = Examples(ids[len(texts) :], numbers[len(texts) :])
        del tokens
        self._say(
            f"Training on {len(texts):,} texts, validating on {len(held_texts):,}; {len(vocabulary):,} words"
        )
        if cut:
            self._say(
                f"Cut {cut:,} of these texts to {tokenizer.max_tokens:,} tokens, keeping the {tokenizer.keep}"
            )

        network = self._network(recipe, vocabulary, len(classes), training)
        with self._running(network):
            trainer = Trainer(network, recipe, self.seed, self.freeze_vectors)
            try:
                trainer.fit(training, held_out, self.verbose)
            finally:
                if trainer.best is not None:  # fitted from here on, even if Ctrl-C stops the last step
                    vectors = self.vectors if self.vectors in WORD2VEC_METHODS else None
                    self.settings_ = {name: getattr(self, name) for name in _PLAIN_SETTINGS} | {
                        "vectors": vectors
                    }
                    self.model_, self.recipe_, self.history_ = self.model, recipe, trainer.history
                    self.tokenizer_, self.vocabulary_, self.classes_ = (
                        tokenizer,
                        vocabulary,
                        np.array(classes),
                    )
                    self.source_: dict[str, Any] = {}  # how the training file was read, if there was one
                    self.temperature_, self.network_ = 1.0, network
                    self.temperature_ = _temperature(network, training, held_out)
                memory.release()
        network.to("numpy")
        return self

    def predict(self, X: Iterable[str]) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, X: Iterable[str]) -> Array:
        """[texts, classes], in the order of `classes_`. Calibrated on the validation texts; rows sum to 1."""
        return self.probabilities_of(self.encode(X)[0])

    def encode(self, X: Iterable[str]) -> tuple[nn.Batch, int]:
        """The texts as the network reads them, and how many were cut for being too long."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        tokens, cut = self.tokenizer_.tokenize_all(as_texts(X))
        return nn.Batch.of([self.vocabulary_.encode(text) for text in tokens]), cut

    def probabilities_of(self, batch: nn.Batch) -> Array:
        with self._running(self.network_):
            return probabilities(self.network_.scores(batch), self.temperature_)

    def save(self, path: PathLike) -> Self:
        """Write everything that `minicaps.load` needs to one safetensors file."""
        check_is_fitted(self)
        description = {
            "model": self.model_,
            "architecture": describe(self.network_),
            "tokenizer": asdict(self.tokenizer_),
            "vocabulary": self.vocabulary_.words,
            "labels": self.classes_.tolist(),
            "temperature": self.temperature_,
            "recipe": asdict(self.recipe_),
            "settings": self.settings_,
            "fingerprint": fingerprint(self.model_, self.network_),
            "source": self.source_,
            "history": [asdict(epoch) for epoch in self.history_],
        }
        model_file.write_model(path, self.network_.weights(), description)
        return self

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
        return tags

    def full_recipe(self) -> Recipe:
        """The recipe with this estimator's overrides."""
        changes = {name: getattr(self, name) for name in ("epochs", "learning_rate", "batch_size")}
        if self.epochs is not None:
            changes["min_steps"] = 0  # exactly as many as were asked for
        if self.batch_size is not None:
            changes["min_batch_size"] = self.batch_size
        return replace(find_recipe(self.recipe), **{name: x for name, x in changes.items() if x is not None})

    def _network(self, recipe: Recipe, vocabulary: Vocabulary, classes: int, training: Examples) -> Model:
        options = find_model(self.model).options_for(max(map(len, training.texts)), recipe.head)
        given = {"seed": self.seed, "router": self.router, "squash": self.squash}
        options |= {name: value for name, value in given.items() if value is not None}
        options |= {**(self.architecture or {}), "words": len(vocabulary), "classes": classes}
        if source := self.vectors or recipe.vectors:
            self._say(f"Starting from word vectors: {source}")
            size = options.get("embedding_size", Model.embedding_size)
            ids, vectors = starting_vectors(
                source, vocabulary, training.texts, size, self.seed, recipe.vector_deviation
            )
            self._say(f"{len(ids):,} of the words have one")
            network = build_model(self.model, options | {"embedding_size": vectors.shape[1]})
            network.embedding.table.data[ids] = vectors
        elif self.freeze_vectors:
            raise MinicapsError(
                "only given vectors can be frozen: say where they come from, such as skip-gram"
            )
        else:
            network = build_model(self.model, options)
        network.embedding.table.data[0] = 0  # training may never meet the unknown word, so it starts silent
        return network

    def _running(self, network: Model) -> AbstractContextManager[None]:
        """Move the network to where the backend runs, and choose that backend."""
        check_backend(name := self.backend or backend_name())
        network.to(name)
        return use_backend(name)

    def _say(self, line: str) -> None:
        if self.verbose:
            print(line, file=sys.stderr)


_PLAIN_SETTINGS = ("seed", "max_words", "selection", "freeze_vectors")


def _temperature(network: Model, training: Examples, validation: Examples) -> float:
    """For `probabilities`: fitted on the validation texts, or on the training texts if there are none."""
    examples = validation if (validation.labels >= 0).any() else training
    known = examples.labels >= 0
    return fit_temperature(network.scores(nn.Batch.of(examples.texts))[known], examples.labels[known])


def _classes_of(labels: Sequence[Any]) -> list[Any]:
    classes = sorted(set(labels))
    if len(classes) < 2:
        found = f"every label is {classes[0]!r}" if classes else "there are no texts"
        raise MinicapsError(f"training needs at least two classes, but {found}")
    if len(classes) > limits.CLASSES:
        raise MinicapsError(
            f"{len(classes):,} classes are over the limit of {limits.CLASSES:,}; are these the labels?"
        )
    return classes


def load(
    path: PathLike,
    *,
    router: Router | None = None,
    squash: Function | None = None,
    backend: str | None = None,
) -> TextClassifier:
    """Open a saved model. A file holds no code, so a router or squash of your own must be passed again."""
    weights, saved = model_file.read_model(path)
    try:
        weights, saved = model_file.upgraded(weights, saved)
        options = restore(saved["architecture"], router=router, squash=squash)
        network = build_model(saved["model"], options)
        network.set_weights(weights)
        check_fingerprint(saved, network)
        tokenizer, recipe = Tokenizer(**saved["tokenizer"]), Recipe(**saved["recipe"])
        own = {name: options.pop(name, None) for name in ("router", "squash")}
        sizes = {name: value for name, value in options.items() if name not in ("words", "classes", "seed")}
        model = TextClassifier(
            saved["model"],
            recipe=recipe,
            architecture=sizes,
            tokenizer=tokenizer,
            backend=backend,
            **own,
            **saved["settings"],
        )
        model.network_, model.tokenizer_, model.recipe_ = network, tokenizer, recipe
        model.vocabulary_, model.classes_ = Vocabulary(saved["vocabulary"]), np.array(saved["labels"])
        model.model_, model.settings_ = saved["model"], saved["settings"]
        model.source_ = dict(saved.get("source", {}))
        model.temperature_ = float(saved["temperature"])
        model.history_ = [Epoch(**epoch) for epoch in saved["history"]]
    except MinicapsError as error:
        raise MinicapsError(f"{path}: {error}") from None
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise MinicapsError(f"{path}: the model's description is not valid ({error!r})") from None
    return model
