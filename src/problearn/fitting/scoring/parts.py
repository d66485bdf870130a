"""The trials whose losses are added up together, so that any training set is a sum of parts."""

import numpy as np

from problearn.compiler.program import Program
from problearn.data.dataset import Dataset
from problearn.errors import InputError


class Parts:
    """Trials that agree in their fold, their condition, and the folds that they depend on.

    A response depends on earlier ones. Where a session is cut into blocks, those can lie in
    another fold, and the trial is then no use for training while that fold is held out.

    Parameters
    ----------
    streams
        The first of `Dataset.streams`.
    folds : (trials,)
        In the streams' order, from 1. A whole stream may be in none, marked 0.

    Attributes
    ----------
    of_trial : (trials,)
        Each trial's part, from 1; 0 for a trial in no fold.
    fold, condition : (parts + 1,)
    reads : (parts + 1, folds + 1) bool
        The folds whose responses a part's loss depends on.
    """

    def __init__(self, program: Program, streams: Dataset, folds: np.ndarray) -> None:
        condition = program.trials_of(streams)[:, -1] if program.variation else 0 * folds
        keys = np.column_stack([folds, *_earlier_folds(program, streams, folds), condition])
        keys = keys.astype(np.int64) * (folds > 0)[:, None]
        changes = np.flatnonzero(np.r_[True, (keys[1:] != keys[:-1]).any(axis=1)])
        kinds, part = np.unique([0 * keys[0], *keys[changes]], axis=0, return_inverse=True)
        self.of_trial = np.repeat(part.ravel()[1:], np.diff(changes, append=len(folds)))
        self.fold, self.condition = kinds[:, 0], kinds[:, -1]
        self.reads = np.zeros((len(kinds), folds.max() + 1), bool)
        np.put_along_axis(self.reads, kinds[:, :-1], True, axis=1)

    def within(self, folds: np.ndarray) -> np.ndarray:
        """The parts that read no fold but these: (sets, parts + 1), given (sets, folds + 1)."""
        return (~folds).astype(np.float32) @ self.reads.T == 0


def check_folds(program: Program, dataset: Dataset, folds: np.ndarray) -> None:
    """Refuse a response that would leave nothing to train on."""
    streams, order = dataset.streams
    _earlier_folds(program, streams, folds[order])


def _earlier_folds(program: Program, streams: Dataset, folds: np.ndarray) -> list[np.ndarray]:
    """For each earlier response that a trial's loss depends on, the fold that it lies in."""
    cuts = np.flatnonzero(np.diff(folds)) + 1
    if not program.response or np.isin(cuts, streams.session_offsets).all():
        return []
    if (memory := program.response.memory) is None:
        raise InputError(
            f"The response {program.response.name} remembers every earlier response, and a session "
            f"of {streams.name} has to be cut into blocks, so held-out responses would leak into "
            "the fit. Let it remember a fixed number of responses, or give each subject at least "
            "two sessions of each condition."
        )
    given = np.flatnonzero(~np.isnan(streams.responses))
    stream, found = streams.session_of_trial()[given], []
    for age in range(1, memory + 1):
        earlier, follows = folds.copy(), stream[age:] == stream[:-age]
        earlier[given[age:][follows]] = folds[given[:-age][follows]]
        found.append(earlier)
    return found
