"""The training loop."""

import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn

import numpy as np

from minicaps import nn, ops
from minicaps.errors import MinicapsError
from minicaps.kernels import Array
from minicaps.kernels.runtime.devices import beside, peek
from minicaps.models import Model
from minicaps.models.base import no_dropout
from minicaps.recipes import Recipe
from minicaps.tensor import Tensor
from minicaps.training.distillation import distilled
from minicaps.training.examples import Examples, presence

CALIBRATION_TEXTS = 256
SPAN = 4  # neighbouring words are dropped together, so that most n-grams stay whole
SHORT_TEXT = 10  # tokens; at this length word dropout has half its rate
CATCH_UP_RATE = 0.5  # of the recipe's


@dataclass(frozen=True)
class Epoch:
    number: int
    loss: float
    training_accuracy: float  # while training, so with dropout, and on made-up texts against the teacher
    validation_accuracy: float | None  # with several labels a text: how often the likeliest is one of them
    seconds: float  # training steps only

    def __str__(self) -> str:
        validation = (
            "" if self.validation_accuracy is None else f"  validation {self.validation_accuracy:.2%}"
        )
        accuracies = f"training {self.training_accuracy:.2%}{validation}"
        return f"epoch {self.number}  loss {self.loss:.4f}  {accuracies}  {self.seconds:.1f} s"


@dataclass(frozen=True)
class Checkpoint:
    epoch: Epoch
    weights: dict[str, Array]
    validation_scores: Array  # from before the model learned those texts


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
        self.multilabel = False
        self.history: list[Epoch] = []
        self.kept: Checkpoint | None = None

    def fit(
        self, training: Examples, validation: Examples, verbose: bool = False, catch_up: bool = False
    ) -> list[Epoch]:
        """Calibrate a new model and train it. It ends at its best epoch, even if interrupted.

        With `catch_up` it goes on from its last epoch instead, and ends by learning the validation texts too.
        """
        from tqdm import tqdm  # prediction does not wait for it

        count, recipe = len(training), self.recipe
        if count == 0:
            raise MinicapsError("there are no texts to train on")
        self.multilabel = training.labels.ndim == 2
        batch_size = min(recipe.batch_size, max(recipe.min_batch_size, count // 64))
        steps = math.ceil(count / batch_size)
        min_steps = recipe.min_steps * math.sqrt(max(1, self.model.classes / 16))
        epochs = max(recipe.epochs, math.ceil(min_steps / steps))
        if self.optimiser.steps == 0:
            sample, _ = training.batch(self.rng.permutation(count)[:CALIBRATION_TEXTS])
            nn.calibrate(self.model, sample, recipe.initial_length)
        self._choose_teacher(training)

        try:
            with tqdm(
                total=epochs * steps, unit="step", leave=False, disable=None if verbose else True
            ) as bar:
                for done in range(epochs):
                    rates = [self.rate_at((done + (step + 0.5) / steps) / epochs) for step in range(steps)]
                    results = self._train(training, self.rng.permutation(count), rates, bar.update)
                    epoch = self._record(*results, validation, keep_anyway=catch_up)
                    if verbose:
                        bar.write(str(epoch), file=sys.stderr)
                if catch_up and len(validation):
                    if verbose:
                        bar.write(f"Learning the {len(validation):,} validation texts too", file=sys.stderr)
                    self._catch_up(training, validation, epochs, batch_size)
        finally:
            self.restore()
        return self.history

    def restore(self) -> None:
        self.optimiser.zero_grad()
        if self.kept is not None:
            self.model.set_weights(self.kept.weights)

    def _choose_teacher(self, examples: Examples) -> None:
        if self.recipe.distilled:
            from minicaps.training.teacher import Teacher  # scikit-learn is slow to load

            embedding, classes = self.model.embedding, self.model.classes
            spelling = embedding.spelling if isinstance(embedding, nn.PieceEmbedding) else None
            teacher = Teacher(examples, classes, spelling)
            each_by_itself = self.multilabel or self.model.scores_lengths
            self.soft_targets = teacher.presence if each_by_itself else teacher.shares

    def _record(
        self, loss: float, accuracy: float, seconds: float, validation: Examples, keep_anyway: bool
    ) -> Epoch:
        """Add the epoch to the history, and keep its weights unless an earlier epoch was better."""
        scores = self.model.scores(nn.Batch.of(validation.texts))
        share_right = validation.accuracy_of(scores)
        epoch = Epoch(len(self.history) + 1, loss, accuracy, share_right, seconds)
        if (
            keep_anyway
            or self.kept is None
            or (share_right or 0) >= (self.kept.epoch.validation_accuracy or 0)
        ):
            self.kept = Checkpoint(epoch, self.model.weights(), scores)
        self.history.append(epoch)
        return epoch

    def _catch_up(self, training: Examples, held_out: Examples, epochs: int, batch_size: int) -> None:
        """Show each held-out text as often as the others were shown, among as many others, which stay learned."""
        everything, count = training + held_out, len(held_out)
        self._choose_teacher(everything)
        others = self.rng.integers(len(training), size=(epochs, count))
        rows = [self.rng.permutation([*some, *range(len(training), len(everything))]) for some in others]
        steps = math.ceil(2 * count * epochs / batch_size)
        rates = [CATCH_UP_RATE * self.rate_at((step + 0.5) / steps) for step in range(steps)]
        self._train(everything, np.concatenate(rows), rates, lambda: None)
        assert self.kept is not None
        self.kept = replace(self.kept, weights=self.model.weights())

    def _train(
        self, examples: Examples, order: Array, rates: list[float], tick: Callable[[], object]
    ) -> tuple[float, float, float]:
        """Go through the rows in `order`, in one step for each rate. Returns mean loss, accuracy and seconds."""
        started, results = time.perf_counter(), []
        for rate, rows in zip(rates, np.array_split(order, len(rates)), strict=True):
            self.optimiser.rate = rate
            batch, labels = examples.batch(rows)
            batch, weights = (
                self.drop_words(batch),
                None if examples.weights is None else examples.weights[rows],
            )
            if self.soft_targets:
                batch, labels = distilled(batch, labels, self.recipe.distilled, self.soft_targets, self.rng)
            results.append((*self.step(batch, labels, weights), len(rows)))
            tick()
        loss_sum, right_sum = 0.0, 0
        for step, (loss, right, size) in enumerate(results, self.optimiser.steps - len(results) + 1):
            self._check_loss(step, float(loss))  # on a GPU, the epoch's first wait
            loss_sum, right_sum = loss_sum + float(loss) * size, right_sum + int(right)
        seconds = time.perf_counter() - started
        if not all(np.isfinite(weight.data).all() for weight in self.optimiser.parameters):
            self._stop(self.optimiser.steps, "a weight is not finite")
        return loss_sum / len(order), right_sum / len(order), seconds

    def step(self, batch: nn.Batch, labels: Array, weights: Array | None = None) -> tuple[float, int]:
        """One update. Returns the batch's mean loss, and how many texts were classified rightly.

        `labels` and `weights` are as the losses take them. On a GPU the step is only queued, and both results
        are arrays of one number there: `float()` waits for it.
        """
        self.optimiser.zero_grad()
        loss, right = self.backward(batch, labels, weights)
        self._check_loss(self.optimiser.steps + 1, peek(loss))
        self.optimiser.step()
        return loss, right

    def backward(self, batch: nn.Batch, labels: Array, weights: Array | None = None) -> tuple[float, int]:
        """Add the gradient of the batch's mean loss to the parameters, a piece at a time."""
        total: Any = 0.0
        right: Any = 0
        for texts, piece in batch.pieces(self.model.tokens_per_pass):
            scores = self.model(piece, self.dropout)
            loss = self._loss(scores, labels[texts], None if weights is None else weights[texts])
            loss = loss * (len(piece) / len(batch))
            if self.optimiser.steps == 0:
                self.model.check_holds_weights_of(loss)
            loss.backward()
            target = presence(labels[texts], self.model.classes)
            wanted = beside(scores.data, (target > 0) & (target == target.max(axis=1, keepdims=True)))
            chosen = scores.data.argmax(axis=1)[:, None] == beside(scores.data, np.arange(target.shape[1]))
            total, right = total + loss.data, right + (chosen * wanted).sum()
        return total, right

    def _loss(self, scores: Tensor, labels: Array, weights: Array | None) -> Tensor:
        if self.multilabel:
            return self.model.multilabel_loss(scores, labels, weights)
        return self.model.loss(scores, labels, self.recipe.label_smoothing, weights)

    def drop_words(self, batch: nn.Batch) -> nn.Batch:
        """Leave words out, so that no text is learned by its rarest word. A short text has fewer to spare."""
        if not (self.recipe.word_dropout and self.model.drops_words):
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
        return examples.accuracy_of(self.model.scores(nn.Batch.of(examples.texts)))

    def _check_loss(self, step: int, loss: float | None) -> None:
        if loss is not None and not math.isfinite(loss):
            self._stop(step, f"the loss is {loss}")

    def _stop(self, step: int, cause: str) -> NoReturn:
        raise MinicapsError(
            f"training stopped at step {step}: {cause}. "
            "Lower the learning rate, or check your router or squash at the zero vector"
        )
