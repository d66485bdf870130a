"""An effect that is built into simulated subjects, within or between them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from problearn.compiler.program import Program
from problearn.data.dataset import Dataset
from problearn.data.labels import Labels
from problearn.errors import InputError

LEVELS = ("baseline", "changed")


@dataclass(frozen=True)
class Manipulation:
    """Parameters that are multiplied in one condition, or in one group.

    Attributes
    ----------
    factors
        By parameter.
    sd
        The standard deviation, over subjects, of the factors' natural logarithms.
    """

    factors: Mapping[str, float]
    between: bool = False
    sd: float = 0.0
    seed: int = 0

    @classmethod
    def of(
        cls, effect: Mapping[str, float] | None, between: bool, sd: float, seed: int
    ) -> Manipulation | None:
        """From a user's options."""
        if not effect:
            if between or sd:
                raise InputError(
                    "--between and --effect-sd describe an effect. Give one, as in "
                    "--effect learning_rate=1.3."
                )
            return None
        for name, factor in effect.items():
            if not 0 < factor < np.inf:
                raise InputError(f"--effect multiplies {name} by {factor}. Give a factor above 0.")
        if not 0 <= sd < np.inf:
            raise InputError(f"--effect-sd is {sd}. Give a standard deviation of 0 or more.")
        return cls(dict(effect), between, sd, seed)

    def labelled(self, trials: Dataset) -> Dataset:
        """The trials with groups that alternate over subjects, or conditions over sessions."""
        subjects = np.arange(len(trials.subjects))
        if self.between:
            return replace(trials, groups=tuple(LEVELS[subject % 2] for subject in subjects))
        counts = np.diff(trials.subject_offsets)
        if counts.min() < len(LEVELS):
            raise InputError(
                "An effect within subjects needs a session for each of two conditions. Give "
                "--sessions 2 or more, or --between."
            )
        # Every second subject starts in the other condition.
        level = np.arange(counts.sum()) + np.repeat(subjects - trials.subject_offsets[:-1], counts)
        codes = (level % 2).astype(np.int32)[trials.session_of_trial()]
        return replace(trials, columns={**trials.columns, "condition": Labels(codes, LEVELS)})

    def level_of_trial(self, trials: Dataset) -> np.ndarray:
        """0 or 1, for trials from `labelled`."""
        if (conditions := trials.labels("condition")) and not self.between:
            return conditions.codes
        return np.equal(trials.groups or (), LEVELS[1]).astype(np.int32)[trials.subject_of_trial()]

    def levels(self, program: Program, values: np.ndarray, trials: Dataset) -> np.ndarray:
        """The values at baseline and changed, with shape (2, parameters, subjects)."""
        names = list(program.parameters)
        if unknown := [name for name in self.factors if name not in names]:
            raise InputError(
                f"--effect names {unknown[0]!r}, which {program.name} does not have. Its "
                f"parameters are: {', '.join(names)}."
            )
        seeds = ([self.seed, *f"effect of {label}".encode()] for label in trials.subjects)
        own = np.exp([np.random.default_rng(seed).normal(0, self.sd) for seed in seeds])
        changed = values.copy()
        for name, factor in self.factors.items():
            changed[names.index(name)] *= factor * own
        return np.array([values, changed])

    @staticmethod
    def out_of_bounds(program: Program, changed: np.ndarray) -> np.ndarray:
        """The subjects with a free parameter beyond its bounds."""
        beyond = np.zeros(changed.shape[1], bool)
        for each, row in zip(program.parameters.values(), changed):
            beyond |= each.free & ((row < each.low) | (row > each.high))
        return beyond
