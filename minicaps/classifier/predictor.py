"""A trained model: it predicts, and is saved and opened. It needs no scikit-learn, which is slow to load."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import asdict
from typing import Any, Self

import numpy as np

from minicaps import nn
from minicaps.classifier import model_file
from minicaps.classifier.fingerprint import check_fingerprint, fingerprint
from minicaps.classifier.inputs import LabelForm, as_texts
from minicaps.classifier.probabilities import independent_probabilities, probabilities
from minicaps.data.writing import PathLike
from minicaps.errors import MinicapsError, naming
from minicaps.kernels import Array, backend_name, check_backend, use_backend
from minicaps.models import Model
from minicaps.models.catalogue import build_model, describe, restore
from minicaps.nn.routers import Function, Router
from minicaps.recipes import Recipe
from minicaps.text.pieces import Pieces
from minicaps.text.tokens import Tokenizer
from minicaps.text.vocabulary import Vocabulary
from minicaps.training.trainer import Epoch


class Predictor:
    """`TextClassifier` adds training to this. As in scikit-learn, what training finds has a name that ends in _."""

    backend: str | None = None
    model_: str  # the name of the network's class
    network_: Model
    tokenizer_: Tokenizer
    vocabulary_: Vocabulary
    classes_: Array
    label_form_: LabelForm  # as `fit` got them, and `predict` gives them
    always_labelled_: bool  # whether every training text had a label
    temperature_: float
    threshold_: float  # with several labels a text: the score whose probability is ½
    recipe_: Recipe
    settings_: dict[str, Any]  # the estimator's other arguments
    history_: list[Epoch]
    source_: dict[str, Any]  # how the training file was read, if there was one

    @property
    def multilabel_(self) -> bool:
        return self.label_form_ != "one"

    def predict(self, X: Iterable[str]) -> Any:
        """An array of labels, a list of labels for each text, or a 0/1 matrix: the form that `fit` got."""
        return self.labels_from(self.predict_proba(X))

    def predict_proba(self, X: Iterable[str]) -> Array:
        """[texts, classes], in the order of `classes_`. Rows sum to 1, unless a text can have several labels."""
        return self.probabilities_of(self.encode(X)[0])

    def encode(self, X: Iterable[str]) -> tuple[nn.Batch, int]:
        """The texts as the network reads them, and how many were cut for being too long."""
        self._check_fitted()
        tokens, cut = self.tokenizer_.tokenize_all(as_texts(X))
        return self.vocabulary_.batch_of(tokens), cut

    def probabilities_of(self, batch: nn.Batch) -> Array:
        with self._running(self.network_):
            scores = self.network_.scores(batch)
        if self.multilabel_:
            return independent_probabilities(scores, self.temperature_, self.threshold_)
        return probabilities(scores, self.temperature_)

    def present_in(self, probabilities: Array) -> Array:
        """Booleans [texts, classes]: each class over ½, and the likeliest if a text must have a label."""
        present = np.asarray(probabilities > 0.5)
        present[np.arange(len(present)), probabilities.argmax(axis=1)] |= self.always_labelled_
        return present

    def labels_from(self, probabilities: Array) -> Any:
        """What `predict` returns for texts with these probabilities."""
        if self.label_form_ == "one":
            return self.classes_[probabilities.argmax(axis=1)]
        present = self.present_in(probabilities)
        if self.label_form_ == "matrix":
            return present.astype(np.int64)
        return [self.classes_[row].tolist() for row in present]

    def save(self, path: PathLike) -> Self:
        """Write everything that `minicaps.load` needs to one safetensors file."""
        self._check_fitted()
        options, arrays = describe(self.network_), self.network_.weights()
        for name in [name for name, value in options.items() if isinstance(value, np.ndarray)]:
            arrays[f"architecture/{name}"] = options.pop(name)
        arrays |= {f"pieces/{n}": pieces.vectors for n, pieces in enumerate(self.vocabulary_.pieces)}
        description = {
            "model": self.model_,
            "architecture": options,
            "tokenizer": asdict(self.tokenizer_),
            "vocabulary": self.vocabulary_.words,
            "pieces": [{"cut": pieces.cut, "names": pieces.names} for pieces in self.vocabulary_.pieces],
            "labels": self.classes_.tolist(),
            "recipe": asdict(self.recipe_),
            "fingerprint": fingerprint(self.model_, self.network_),
            "history": [asdict(epoch) for epoch in self.history_],
        }
        description |= {name: getattr(self, f"{name}_") for name in _SAVED_AS_THEY_ARE}
        model_file.write_model(path, arrays, description)
        return self

    @classmethod
    def open(
        cls,
        path: PathLike,
        router: Router | None = None,
        squash: Function | None = None,
        backend: str | None = None,
    ) -> Self:
        arrays, saved = model_file.read_model(path)
        model = cls()
        model.backend = backend
        with naming(path):
            try:
                model._restore(arrays, saved, restore(saved["architecture"], router=router, squash=squash))
            except MinicapsError:
                raise
            except (KeyError, TypeError, ValueError, AttributeError) as error:
                raise MinicapsError(f"the model's description is not valid ({error!r})") from None
        return model

    def _restore(self, arrays: dict[str, Array], saved: dict[str, Any], options: dict[str, Any]) -> None:
        for name in [name for name in arrays if name.startswith("architecture/")]:
            options[name.removeprefix("architecture/")] = arrays.pop(name)
        pieces = [Pieces(**one, vectors=arrays.pop(f"pieces/{n}")) for n, one in enumerate(saved["pieces"])]
        self.model_, self.network_ = saved["model"], build_model(saved["model"], options)
        self.network_.set_weights(arrays)
        check_fingerprint(saved, self.network_)
        self.tokenizer_, self.recipe_ = Tokenizer(**saved["tokenizer"]), Recipe(**saved["recipe"])
        self.vocabulary_, self.classes_ = Vocabulary(saved["vocabulary"], pieces), np.array(saved["labels"])
        self.history_ = [Epoch(**epoch) for epoch in saved["history"]]
        for name in _SAVED_AS_THEY_ARE:
            setattr(self, f"{name}_", saved[name])

    def _check_fitted(self) -> None:
        """A predictor that was opened from a file always is."""

    def _running(self, network: Model) -> AbstractContextManager[None]:
        """Move the network to where the backend runs, and choose that backend."""
        check_backend(name := self.backend or backend_name())
        network.to(name)
        return use_backend(name)


_SAVED_AS_THEY_ARE = "label_form", "always_labelled", "temperature", "threshold", "settings", "source"
