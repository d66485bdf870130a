"""Whether a column that is not read as a session or a cue does the job of one.

Each response carries on from the one before it. At the start of a new block it does not, and
among interleaved cues it carries on from the last one for the same cue.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from problearn.data.table.checks.outcome_weights import contrast_scores

_SURE_Z = 4.0
_SHORTEST_BLOCK = 5
# The share of the past that a response keeps at a change: 1 if learning goes on, 0 if not.
_KEPT_ACROSS_A_DIVIDE = 0.35
_LAGS = 4
# The last response and outcome with the same label weigh over twice the previous trial's in size.
_SAME_OVER_PREVIOUS = np.array([[1, 1, -2, -2], [1, 1, 2, 2]])


@dataclass(frozen=True)
class Trials:
    """Trials in the order of their streams.

    Attributes
    ----------
    stream
        The index of each trial's stream.
    sees_outcome
        A response may follow its own row's outcome, as a rating may and a choice may not.
    """

    stream: np.ndarray
    outcome: np.ndarray
    response: np.ndarray
    sees_outcome: bool

    def _earlier(self, values: np.ndarray, lag: int, label: np.ndarray | None = None) -> np.ndarray:
        """The last value at least `lag` trials back in the stream, among those with this label."""
        keys = self.stream if label is None else [self.stream, label]
        shifted = pd.Series(values).groupby(keys).shift(lag)
        return shifted.groupby(keys).ffill().to_numpy()

    @cached_property
    def _past(self) -> np.ndarray:
        """The previous response and the last few outcomes, as distances from a half."""
        outcomes = [self._earlier(self.outcome, lag) for lag in range(1, _LAGS + 1)]
        return np.array([self._earlier(self.response, 1), *outcomes]) - 0.5

    @cached_property
    def _present(self) -> np.ndarray:
        return (self.outcome - 0.5)[None][: int(self.sees_outcome)]

    def _changes(self, label: np.ndarray) -> np.ndarray:
        return np.append(False, (np.diff(label) != 0) & (np.diff(self.stream) == 0))

    def _is_a_band_of_responses(self, label: np.ndarray) -> bool:
        in_order = label[np.argsort(self.response)][: np.count_nonzero(~np.isnan(self.response))]
        bands = len(np.unique(in_order))
        # Two cues whose ratings never meet look the same, and are left to the other tests.
        return bool(bands > 2 and np.count_nonzero(np.diff(in_order)) < bands)

    def restart_with(self, label: np.ndarray) -> int | None:
        """The first trial of a new block, if responses start afresh whenever the label changes."""
        changes = self._changes(label)
        starts = np.flatnonzero(changes | (np.diff(self.stream, prepend=-1) != 0))
        lengths = np.diff(starts, append=len(label))
        if not changes.any() or np.median(lengths) < _SHORTEST_BLOCK:
            return None
        # A label that follows the responses comes back at no fixed interval, or changes with them.
        distinct = len(np.unique(self.stream[starts] * (label.max() + 1) + label[starts]))
        if distinct < 0.95 * len(starts) and np.bincount(lengths).max() < len(starts) / 2:
            return None
        moves = abs(np.diff(self.response, prepend=np.nan)) > 0
        if (moves & changes).sum() > moves.sum() / 2:
            return None
        # With sparse reports, a block's first one may come some trials in.
        given = np.flatnonzero(~np.isnan(self.response))
        first, early = np.zeros((2, len(label)), bool)
        first[given] = np.diff(np.cumsum(changes)[given], prepend=0) != 0
        early[np.minimum(starts[:, None] + np.arange(2), len(label) - 1)] = True
        usable = ~np.isnan(self.response + self._past.sum(axis=0))
        within, across = usable & ~first, usable & first & early
        design = np.vstack([self._past, self._present])
        if across.sum() < 2 or within.sum() < 5 * len(design):
            return None
        weights, _ = _least_squares(design[:, within], self.response[within])
        residual = self.response - weights[:-1] @ design - weights[-1]
        carried = weights[: len(self._past)] @ self._past[:, across]
        if (size := carried @ carried) < 1e-9:
            return None
        lost = -(residual[across] @ carried) / size
        noise = max(
            residual[within].std(), np.sqrt(np.mean((residual[across] + lost * carried) ** 2))
        )
        restarts = 1 - lost < _KEPT_ACROSS_A_DIVIDE and lost * np.sqrt(size) > _SURE_Z * noise
        return int(changes.argmax()) if restarts else None

    def interleaved_by(self, label: np.ndarray) -> int | None:
        """The first change of label, if responses carry on from the last with the same label."""
        changes = self._changes(label)
        if changes.sum() < 2 * _SHORTEST_BLOCK or self._is_a_band_of_responses(label):
            return None
        same = np.array([self._earlier(each, 1, label) for each in (self.response, self.outcome)])
        rows = changes & ~np.isnan(self.response + same[0] + self._past[0])
        if rows.sum() < 2 * _SHORTEST_BLOCK:
            return None
        table = np.vstack([same, self._past[:2], self._present, self.response])[:, rows]
        # A label that is made from the response tells its level, as the last same one then does.
        # But the previous response, taken alone, tells it about as well.
        weights, error = _least_squares(table[2:-1], table[-1])
        if (
            weights[0] > _KEPT_ACROSS_A_DIVIDE
            and _least_squares(table[:-1], table[-1])[1] > error / 8
        ):
            return None
        if not _same_over_previous(table, np.zeros(rows.sum())) > _SURE_Z:
            return None
        # Within labels the test may have no answer, as when a cue always has the same outcome.
        explained = pd.Series(table[-1]).groupby(label[rows]).nunique().max() == 1
        if explained or _same_over_previous(table, label[rows]) < _SURE_Z / 2:
            return None
        return int(changes.argmax())


def _same_over_previous(table: np.ndarray, level: np.ndarray) -> float:
    """A z-score, from regressors and then responses that may have a mean for each level."""
    means = pd.DataFrame(table.T).groupby(level).transform("mean").to_numpy()
    centred = table - means.T
    return float(contrast_scores(centred[:-1], centred[-1], _SAME_OVER_PREVIOUS).min())


def _least_squares(regressors: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, float]:
    """The weights, with a constant's last, and the mean squared error."""
    design = np.vstack([regressors, np.ones(len(values))]).T
    weights = np.linalg.lstsq(design, values)[0]
    return weights, float(np.mean((values - design @ weights) ** 2))
