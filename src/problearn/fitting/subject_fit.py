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
    train_mse : (rows,) float64
        NaN, like the parameters, where no fit was found.
    test_mse, n_test : (folds,) float64, int64
    predictions : (trials,) float32
        Held-out estimates; empty where they were not asked for.
    """

    parameters: np.ndarray
    train_mse: np.ndarray
    test_mse: np.ndarray
    n_test: np.ndarray
    predictions: np.ndarray

    @property
    def failed(self) -> bool:
        """Whether any fold, or the fit to all trials, has no result."""
        return bool(np.isnan(self.train_mse[0]) or np.isnan(self.test_mse).any())

    @property
    def cv_mse(self) -> float:
        """The mean squared error over all held-out trials; NaN if a fold failed."""
        return float(self.test_mse @ self.n_test / self.n_test.sum())

    @property
    def statuses(self) -> list[str]:
        """For each fold, "ok" or why it failed."""
        folds = len(self.test_mse)
        if folds == 1:
            return [TOO_FEW]
        return [
            NO_VALID_FIT if train != train else INVALID_HELD_OUT if test != test else OK
            for train, test in zip(self.train_mse[1 : folds + 1].tolist(), self.test_mse.tolist())
        ]
