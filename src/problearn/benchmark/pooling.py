"""Partial pooling by empirical Bayes: each subject's prior comes from everyone else."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from problearn.benchmark.residuals import residual_noise
from problearn.benchmark.subject_fit import SubjectFit
from problearn.data.dataset import Dataset
from problearn.engine.problems import Penalty
from problearn.engine.program import Program
from problearn.errors import InputError

MIN_SUBJECTS = 4
# The variance of a uniform position, and how many subjects' worth of it is mixed into the group's.
_VAGUE_VARIANCE, _VAGUE_SUBJECTS = 1 / 12, 0.1
K = dict(mult=1.0, diag=1.0, vague=0.1, nu=1e9, dec=0.0)


@dataclass(frozen=True)
class Prior:
    """A Gaussian on the search scale, and the noise that it is weighed against.

    Attributes
    ----------
    centre : (free parameters,)
    precision : (free parameters, free parameters)
    noise : (fits,)
        For each of the subject's fits, the variance of its unpooled training residuals, inflated
        because neighbouring residuals are not independent.
    """

    centre: np.ndarray
    precision: np.ndarray
    noise: np.ndarray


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
    size = len(free)
    moments, variances, own = [], [], []
    for subject, fit in enumerate(unpooled):
        noise = residual_noise(dataset.select([subject]), fit.predictions)
        inflation = noise.trials[0] / noise.effective_trials[0]
        position = np.array([each.to_unit(fit.parameters[0, index]) for index, each in free])
        row = np.r_[1.0, inflation, position, np.outer(position, position).ravel()]
        moments.append(np.zeros_like(row) if fit.failed else row)
        variances.append(np.nan_to_num(fit.train_mse))
        own.append(
            np.nan_to_num(
                np.column_stack([each.to_unit(fit.parameters[:, index]) for index, each in free])
            )
        )

    found = []
    for others, variance, positions in zip(_sums_of_the_others(np.array(moments)), variances, own):
        count = max(others[0], 1.0)
        inflation, centre = others[1] / count, others[2 : 2 + size] / count
        scatter = others[2 + size :].reshape(size, size) - count * np.outer(centre, centre)
        # Few subjects say little about correlations, and nothing about an axis where they agree.
        trust = count / (count + K["diag"] * size)
        scatter = trust * scatter + (1 - trust) * np.diag(np.diag(scatter))
        covariance = (scatter + K["vague"] * _VAGUE_VARIANCE * np.eye(size)) / (
            count - 1 + K["vague"]
        )
        inflation = K["mult"] * inflation if others[0] > 1 else 0.0
        precision, gap = np.linalg.inv(covariance), positions - centre
        distance = (gap[:, :, None] * precision * gap[:, None]).sum(axis=(1, 2))
        belonging = (K["nu"] + size) / (K["nu"] + distance)
        found.append(Prior(centre, precision, variance * inflation * belonging))
    return found


def _sums_of_the_others(rows: np.ndarray) -> np.ndarray:
    """Each row is left out of its own sum, not subtracted, so that not even its rounding leaks."""
    nothing = np.zeros((1, rows.shape[1]))
    before = np.vstack([nothing, np.cumsum(rows[:-1], axis=0)])
    after = np.vstack([np.cumsum(rows[:0:-1], axis=0)[::-1], nothing])
    return before + after


def penalty(subjects: Sequence[Prior]) -> Penalty:
    """The penalty on the sum of squares for each fit of each subject."""
    return Penalty(
        np.vstack([np.tile(prior.centre, (len(prior.noise), 1)) for prior in subjects]),
        np.concatenate([prior.noise[:, None, None] * prior.precision for prior in subjects]),
    )
