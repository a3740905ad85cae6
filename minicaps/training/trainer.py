"""The training loop."""

import math
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

import numpy as np
from tqdm import tqdm

from minicaps import nn, ops
from minicaps.errors import MinicapsError
from minicaps.kernels import Array
from minicaps.kernels.runtime.devices import beside, peek
from minicaps.models import Model
from minicaps.models.base import no_dropout
from minicaps.recipes import Recipe
from minicaps.training.distillation import distilled

CALIBRATION_TEXTS = 256
SPAN = 4  # neighbouring words are dropped together, so that most n-grams stay whole
SHORT_TEXT = 10  # tokens; at this length word dropout has half its rate


@dataclass(frozen=True)
class Examples:
    texts: Sequence[Array]  # word numbers
    labels: Array  # class numbers; −1 for a class that the model lacks

    def __post_init__(self) -> None:
        if len(self.texts) != len(self.labels):
            raise MinicapsError(f"there are {len(self.texts)} texts but {len(self.labels)} labels")

    def batch(self, rows: Array) -> tuple[nn.Batch, Array]:
        return nn.Batch.of([self.texts[n] for n in rows]), self.labels[rows]


@dataclass(frozen=True)
class Epoch:
    number: int
    loss: float
    training_accuracy: float  # while training, so with dropout, and on made-up texts against the teacher
    validation_accuracy: float | None
    seconds: float  # training steps only

    def __str__(self) -> str:
        validation = (
            "" if self.validation_accuracy is None else f"  validation {self.validation_accuracy:.2%}"
        )
        accuracies = f"training {self.training_accuracy:.2%}{validation}"
        return f"epoch {self.number}  loss {self.loss:.4f}  {accuracies}  {self.seconds:.1f} s"


class Trainer:
    def __init__(self, model: Model, recipe: Recipe, seed: int = 0, freeze_embedding: bool = False) -> None:
        self.model, self.recipe = model, recipe
        self.rng = np.random.default_rng([seed, 1])  # not the stream that made the weights
        model.embedding.table.requires_grad = not freeze_embedding
        weights, rate = model.parameters().values(), recipe.learning_rate
        self.optimiser = (
            nn.RMSprop(weights, rate)
            if recipe.optimiser == "rmsprop"
            else nn.Adam(weights, rate, table_boost=recipe.embedding_boost, table_eps=recipe.embedding_eps)
        )
        self.dropout = (
            partial(ops.dropout, rate=recipe.dropout, rng=self.rng) if recipe.dropout else no_dropout
        )
        self.soft_targets: Callable[[nn.Batch], Array] | None = None  # the teacher's
        self.history: list[Epoch] = []
        self.best: Epoch | None = None

    def fit(self, training: Examples, validation: Examples, verbose: bool = False) -> list[Epoch]:
        """Calibrate a new model and train it. It ends at its best epoch, even if interrupted."""
        count = len(training.labels)
        if count == 0:
            raise MinicapsError("there are no texts to train on")
        steps = math.ceil(count / min(self.recipe.batch_size, max(self.recipe.min_batch_size, count // 64)))
        epochs = max(self.recipe.epochs, math.ceil(self.recipe.min_steps / steps))
        if self.optimiser.steps == 0:
            sample, _ = training.batch(self.rng.permutation(count)[:CALIBRATION_TEXTS])
            nn.calibrate(self.model, sample, self.recipe.initial_length)
        if self.recipe.distilled:
            from minicaps.training.teacher import Teacher  # scikit-learn is slow to load

            self.soft_targets = Teacher(
                nn.Batch.of(training.texts), training.labels, self.model.classes
            ).soft_targets

        best_weights, best_accuracy = None, 0.0
        try:
            with tqdm(
                total=epochs * steps, unit="step", leave=False, disable=None if verbose else True
            ) as bar:
                for done in range(epochs):
                    progress = [(done + (step + 0.5) / steps) / epochs for step in range(steps)]
                    epoch = self._epoch(training, validation, progress, bar.update)
                    self.history.append(epoch)
                    accuracy = epoch.validation_accuracy or 0.0
                    if accuracy >= best_accuracy:  # in a tie, or with no validation texts, the later one
                        best_weights, best_accuracy = self.model.weights(), accuracy
                        self.best = epoch
                    if verbose:
                        bar.write(str(epoch), file=sys.stderr)
        finally:
            self.optimiser.zero_grad()
            if best_weights is not None:
                self.model.set_weights(best_weights)
        return self.history

    def _epoch(
        self, training: Examples, validation: Examples, progress: list[float], tick: Callable[[], object]
    ) -> Epoch:
        count, started = len(training.labels), time.perf_counter()
        results = []
        for now, rows in zip(
            progress, np.array_split(self.rng.permutation(count), len(progress)), strict=True
        ):
            self.optimiser.rate = self.rate_at(now)
            batch, labels = training.batch(rows)
            batch = self.drop_words(batch)
            if self.soft_targets:
                batch, labels = distilled(batch, labels, self.recipe.distilled, self.soft_targets, self.rng)
            results.append((*self.step(batch, labels), len(rows)))
            tick()
        loss_sum, right_sum = 0.0, 0
        for step, (loss, right, size) in enumerate(results, self.optimiser.steps - len(results) + 1):
            self._check_loss(step, float(loss))  # on a GPU, the epoch's first wait
            loss_sum, right_sum = loss_sum + float(loss) * size, right_sum + int(right)
        seconds = time.perf_counter() - started
        if not all(np.isfinite(weight.data).all() for weight in self.optimiser.parameters):
            self._stop(self.optimiser.steps, "a weight is not finite")
        return Epoch(
            len(self.history) + 1, loss_sum / count, right_sum / count, self.accuracy(validation), seconds
        )

    def step(self, batch: nn.Batch, labels: Array) -> tuple[float, int]:
        """One update. Returns the batch's mean loss, and how many texts were classified rightly.

        `labels` are as the losses take them. On a GPU the step is only queued, and both results are arrays
        of one number there: `float()` waits for it.
        """
        self.optimiser.zero_grad()
        loss, right = self.backward(batch, labels)
        self._check_loss(self.optimiser.steps + 1, peek(loss))
        self.optimiser.step()
        return loss, right

    def backward(self, batch: nn.Batch, labels: Array) -> tuple[float, int]:
        """Add the gradient of the batch's mean loss to the parameters, a piece at a time."""
        total: Any = 0.0
        right: Any = 0
        for texts, piece in batch.pieces(self.model.tokens_per_pass):
            scores = self.model(piece, self.dropout)
            loss = self.model.loss(scores, labels[texts], self.recipe.label_smoothing) * (
                len(piece) / len(batch)
            )
            if self.optimiser.steps == 0:
                self.model.check_holds_weights_of(loss)
            loss.backward()
            wanted = labels[texts] if labels.ndim == 1 else labels[texts].argmax(axis=1)
            total, right = (
                total + loss.data,
                right + (scores.data.argmax(axis=1) == beside(scores.data, wanted)).sum(),
            )
        return total, right

    def drop_words(self, batch: nn.Batch) -> nn.Batch:
        """Leave words out, so that no text is learned by its rarest word. A short text has fewer to spare."""
        if not self.recipe.word_dropout:
            return batch
        rates = self.recipe.word_dropout * batch.lengths / (batch.lengths + SHORT_TEXT)
        draws = np.repeat(self.rng.random(len(batch.ids) // SPAN + 1), SPAN)[: len(batch.ids)]
        kept = draws >= np.repeat(rates, batch.lengths)
        if self.model.weighs_positions:  # shorter texts would leave its far positions untrained
            return nn.Batch(np.where(kept, batch.ids, 0), batch.offsets)  # 0 is the unknown word
        return batch.keeping(kept)

    def rate_at(self, progress: float) -> float:
        """The learning rate, for progress from 0 to 1."""
        peak, warm_up = self.recipe.learning_rate, self.recipe.warm_up
        if warm_up is None:
            return peak
        return peak * (progress / warm_up if progress < warm_up else (1 - progress) / (1 - warm_up))

    def accuracy(self, examples: Examples) -> float | None:
        if not len(examples.labels):
            return None
        return float(
            np.mean(self.model.scores(nn.Batch.of(examples.texts)).argmax(axis=1) == examples.labels)
        )

    def _check_loss(self, step: int, loss: float | None) -> None:
        if loss is not None and not math.isfinite(loss):
            self._stop(step, f"the loss is {loss}")

    def _stop(self, step: int, cause: str) -> NoReturn:
        raise MinicapsError(
            f"training stopped at step {step}: {cause}. "
            "Lower the learning rate, or check your router or squash at the zero vector"
        )
