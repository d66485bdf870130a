"""Pieces of unequal length, such as sessions, that lie end to end in one array."""

from collections.abc import Sequence

import numpy as np


def spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges ``start .. start + length - 1``, joined into one index array."""
    ends = np.cumsum(lengths)
    return np.repeat(starts - ends + lengths, lengths) + np.arange(ends[-1] if len(ends) else 0)


def offsets_of(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where each of several joined pieces starts, followed by where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def by_sequence(
    outcomes: np.ndarray, starts: np.ndarray, lengths: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each distinct run of outcomes, in order of appearance, with the indices of its copies.

    `outcomes` has a value or a row for each trial.
    """
    found: dict[bytes, list[int]] = {}
    for index, (start, length) in enumerate(zip(starts, lengths)):
        found.setdefault(outcomes[start : start + length].tobytes(), []).append(index)
    return [
        (outcomes[starts[same[0]] :][: lengths[same[0]]], np.array(same)) for same in found.values()
    ]
