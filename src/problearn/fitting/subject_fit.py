"""One model's results for one subject."""

from dataclasses import dataclass

import numpy as np

HALVES = (1, 2)
OK, NO_VALID_FIT, INVALID_HELD_OUT, TOO_FEW = (
    "ok",
    "no valid trajectory in training",
    "invalid held-out trajectory",
    "too few reports",
)


@dataclass(frozen=True)
class SubjectFit:
    """Rows are the fit to all trials, then each fold's, then any to the two halves.

    Attributes
    ----------
    parameters : (rows, parameters) float64
    train_loss : (rows,) float64
        A mean squared error, or nats a response. NaN, like the parameters, where no fit was found.
    test_loss, n_test : (folds,) float64, int64
    predictions : (trials,) float32
        Held-out estimates; empty where they were not asked for.
    intervals : (2, parameters) float64
        The ends of a 95% interval for the fit to all trials; empty for least squares.
    """

    parameters: np.ndarray
    train_loss: np.ndarray
    test_loss: np.ndarray
    n_test: np.ndarray
    predictions: np.ndarray
    intervals: np.ndarray

    @property
    def failed(self) -> bool:
        """Whether any fold, or the fit to all trials, has no result."""
        return bool(np.isnan(self.train_loss[0]) or np.isnan(self.test_loss).any())

    @property
    def cv_loss(self) -> float:
        """The mean loss over all held-out trials; NaN if a fold failed."""
        return float(self.test_loss @ self.n_test / self.n_test.sum())

    @property
    def statuses(self) -> list[str]:
        """For each fold, "ok" or why it failed."""
        folds = len(self.test_loss)
        if folds == 1:
            return [TOO_FEW]
        return [
            NO_VALID_FIT if train != train else INVALID_HELD_OUT if test != test else OK
            for train, test in zip(self.train_loss[1 : folds + 1].tolist(), self.test_loss.tolist())
        ]
