"""The training loop."""

import math
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from tqdm import tqdm

from minicaps import nn, ops
from minicaps.errors import MinicapsError
from minicaps.kernels import Array
from minicaps.models import Model
from minicaps.models.base import no_dropout
from minicaps.probabilities import fit_temperature
from minicaps.recipes import Recipe

CALIBRATION_TEXTS = 256


@dataclass(frozen=True)
class Examples:
    texts: Sequence[Array]  # word numbers
    labels: Array  # class numbers; −1 for a class that the model lacks


@dataclass(frozen=True)
class Epoch:
    number: int
    loss: float
    training_accuracy: float  # while training, so with dropout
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
        optimiser = {"adam": nn.Adam, "rmsprop": nn.RMSprop}[recipe.optimiser]
        self.optimiser = optimiser(model.parameters().values(), recipe.learning_rate)
        self.dropout = (
            partial(ops.dropout, rate=recipe.dropout, rng=self.rng) if recipe.dropout else no_dropout
        )
        self.history: list[Epoch] = []
        self.best: Epoch | None = None

    def step(self, batch: nn.Batch, labels: Array) -> tuple[float, int]:
        """One update. Returns the batch's mean loss, and how many texts were classified rightly."""
        self.optimiser.zero_grad()
        loss, right = self.backward(batch, labels)
        if not math.isfinite(loss):
            raise MinicapsError(
                f"training stopped at step {self.optimiser.steps + 1}: the loss is {loss}. "
                "Lower the learning rate, or check your router or squash at the zero vector"
            )
        self.optimiser.step()
        return loss, right

    def backward(self, batch: nn.Batch, labels: Array) -> tuple[float, int]:
        """Add the gradient of the batch's mean loss to the parameters, a piece at a time."""
        total, right = 0.0, 0
        for texts, piece in batch.pieces(self.model.tokens_per_pass):
            scores = self.model(piece, self.dropout)
            loss = self.model.loss(scores, labels[texts], self.recipe.label_smoothing) * (
                len(piece) / len(batch)
            )
            loss.backward()
            total += loss.item()
            right += int((scores.data.argmax(axis=1) == labels[texts]).sum())
            del scores, loss  # free this piece's graph before the next is built
        return total, right

    def rate_at(self, progress: float) -> float:
        """The learning rate, for progress from 0 to 1."""
        peak, warm_up = self.recipe.learning_rate, self.recipe.warm_up
        if warm_up is None:
            return peak
        return peak * (progress / warm_up if progress < warm_up else (1 - progress) / (1 - warm_up))

    def fit(self, training: Examples, validation: Examples, verbose: bool = False) -> list[Epoch]:
        """Train, and leave the model at its best epoch, even if interrupted. With no validation: the last."""
        count = len(training.labels)
        steps = math.ceil(count / self.recipe.batch_size)
        epochs = max(self.recipe.epochs, math.ceil(self.recipe.min_steps / steps))
        sample = self.rng.permutation(count)[:CALIBRATION_TEXTS]
        nn.calibrate(self.model, nn.Batch.of([training.texts[n] for n in sample]))

        best_weights = None
        try:
            with tqdm(
                total=epochs * steps, unit="step", leave=False, disable=None if verbose else True
            ) as bar:
                for number in range(1, epochs + 1):
                    started, loss_sum, right_sum = time.perf_counter(), 0.0, 0
                    for step, rows in enumerate(np.array_split(self.rng.permutation(count), steps)):
                        self.optimiser.rate = self.rate_at(
                            ((number - 1) * steps + step + 0.5) / (epochs * steps)
                        )
                        loss, right = self.step(
                            nn.Batch.of([training.texts[n] for n in rows]), training.labels[rows]
                        )
                        loss_sum, right_sum = loss_sum + loss * len(rows), right_sum + right
                        bar.update()
                    seconds = time.perf_counter() - started
                    epoch = Epoch(
                        number, loss_sum / count, right_sum / count, self.accuracy(validation), seconds
                    )
                    self.history.append(epoch)
                    if (epoch.validation_accuracy or 0) >= (
                        (self.best and self.best.validation_accuracy) or 0
                    ):
                        self.best, best_weights = epoch, self.model.weights()
                    if verbose:
                        bar.write(str(epoch), file=sys.stderr)
        finally:
            self.optimiser.zero_grad()
            if best_weights is not None:
                self.model.set_weights(best_weights)
        return self.history

    def temperature(self, training: Examples, validation: Examples) -> float:
        """For `probabilities`: fitted on the validation texts, or on the training texts if there are none."""
        examples = validation if (validation.labels >= 0).any() else training
        known = examples.labels >= 0
        return fit_temperature(self.model.scores(nn.Batch.of(examples.texts))[known], examples.labels[known])

    def accuracy(self, examples: Examples) -> float | None:
        if not len(examples.labels):
            return None
        return float(
            np.mean(self.model.scores(nn.Batch.of(examples.texts)).argmax(axis=1) == examples.labels)
        )
