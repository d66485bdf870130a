"""Partial pooling by empirical Bayes: each subject's prior comes from everyone else."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from problearn.compiler.program import Program
from problearn.data.dataset import Dataset
from problearn.errors import InputError
from problearn.fitting.problems import Penalty
from problearn.fitting.residuals import residual_noise
from problearn.fitting.subject_fit import SubjectFit

MIN_SUBJECTS = 4
# The variance of a uniform position, and how many subjects' worth of it is mixed into the group's.
_VAGUE_VARIANCE, _VAGUE_SUBJECTS = 1 / 12, 0.1
# Some subjects are unlike the rest, so the group is a t distribution with heavy tails.
_DEGREES_OF_FREEDOM = 3


@dataclass(frozen=True)
class Prior:
    """A Gaussian on the search scale, and how much it counts beside the squared errors.

    Attributes
    ----------
    centre : (free parameters,)
    precision : (free parameters, free parameters)
    weight : (fits,)
        For each of the subject's fits, the variance of its unpooled training residuals: raised
        because residuals are not independent, and lowered if that fit lies far from the centre.
    """

    centre: np.ndarray
    precision: np.ndarray
    weight: np.ndarray


def check_cohort(dataset: Dataset) -> None:
    """Refuse a cohort that is too small to give a group distribution."""
    if len(dataset.subjects) < MIN_SUBJECTS:
        raise InputError(
            f"--pooling group needs at least {MIN_SUBJECTS} subjects, and {dataset.name} has "
            f"{len(dataset.subjects)}. Leave the option out."
        )


def priors(program: Program, dataset: Dataset, unpooled: Iterable[SubjectFit]) -> list[Prior]:
    """A prior for each subject, given every subject's unpooled fit in order."""
    free = [(index, each) for index, each in enumerate(program.parameters.values()) if each.free]
    moments, own = [], []
    for subject, fit in enumerate(unpooled):
        noise = residual_noise(dataset.select([subject]), fit.predictions)
        positions = np.column_stack([each.to_unit(fit.parameters[:, i]) for i, each in free])
        inflation, overall = noise.trials / noise.effective_trials, positions[0]
        row = np.r_[1.0, inflation, overall, np.outer(overall, overall).ravel()]
        moments.append(np.zeros_like(row) if fit.failed else row)
        own.append((np.nan_to_num(positions), np.nan_to_num(fit.train_mse)))
    others = _sums_of_the_others(np.array(moments))
    return [_prior(sums, *fits) for sums, fits in zip(others, own)]


def _prior(sums: np.ndarray, positions: np.ndarray, variances: np.ndarray) -> Prior:
    """From the other subjects' moments, and this subject's unpooled fits, a row each."""
    size, count = positions.shape[1], max(sums[0], 1.0)
    centre = sums[2 : 2 + size] / count
    scatter = sums[2 + size :].reshape(size, size) - count * np.outer(centre, centre)
    # Few subjects say little about correlations, and nothing about an axis where they agree.
    trust = count / (count + 2 * size)
    scatter = trust * scatter + (1 - trust) * np.diag(np.diag(scatter))
    scatter += _VAGUE_SUBJECTS * _VAGUE_VARIANCE * np.eye(size)
    precision = np.linalg.inv(scatter / (count - 1 + _VAGUE_SUBJECTS))

    gaps = positions - centre
    distances = (gaps[:, :, None] * precision * gaps[:, None]).sum(axis=(1, 2))
    belonging = (_DEGREES_OF_FREEDOM + size) / (_DEGREES_OF_FREEDOM + distances)
    inflation = sums[1] / count if sums[0] > 1 else 0.0
    return Prior(centre, precision, variances * inflation * belonging)


def _sums_of_the_others(rows: np.ndarray) -> np.ndarray:
    """Each row is left out of its own sum, not subtracted, so that not even its rounding leaks."""
    nothing = np.zeros((1, rows.shape[1]))
    before = np.vstack([nothing, np.cumsum(rows[:-1], axis=0)])
    after = np.vstack([np.cumsum(rows[:0:-1], axis=0)[::-1], nothing])
    return before + after


def penalty(subjects: Sequence[Prior]) -> Penalty:
    """The penalty on the sum of squares for each fit of each subject."""
    return Penalty(
        np.vstack([np.tile(prior.centre, (len(prior.weight), 1)) for prior in subjects]),
        np.concatenate([prior.weight[:, None, None] * prior.precision for prior in subjects]),
    )
