"""Partial pooling by empirical Bayes: each subject's prior comes from everyone else."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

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
    """A Gaussian on the search scale, and how much it counts beside the loss.

    Attributes
    ----------
    centre : (free parameters,)
    precision : (free parameters, free parameters)
    weight : (fits,)
        For each of the subject's fits, 1 beside a likelihood. Beside squared errors, the variance
        of its unpooled training residuals, raised because they are not independent. Either is
        lowered if that fit lies far from the centre.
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


class _Moments(NamedTuple):
    """Sums over subjects, of their fits to all trials."""

    count: Any
    inflation: Any
    positions: np.ndarray
    products: np.ndarray


def priors(program: Program, dataset: Dataset, unpooled: Iterable[SubjectFit]) -> list[Prior]:
    """A prior for each subject, given every subject's unpooled fit in order."""
    free = [(index, each) for index, each in enumerate(program.parameters.values()) if each.free]
    moments, own = [], []
    for subject, fit in enumerate(unpooled):
        positions = np.column_stack([each.to_unit(fit.parameters[:, i]) for i, each in free])
        # A likelihood allows for the noise and its persistence by itself.
        inflation, variances = 1.0, np.ones(len(positions))
        if not program.response:
            noise = residual_noise(dataset.select([subject]), fit.predictions)
            inflation, variances = (noise.trials / noise.effective_trials)[0], fit.train_loss
        terms = _Moments(1.0, inflation, positions[0], np.outer(positions[0], positions[0]))
        moments.append([np.zeros_like(term) for term in terms] if fit.failed else terms)
        own.append((np.nan_to_num(positions), np.nan_to_num(variances)))
    others = zip(*(_sums_of_the_others(np.array(terms)) for terms in zip(*moments)))
    return [_prior(_Moments(*sums), *fits) for sums, fits in zip(others, own)]


def _prior(others: _Moments, positions: np.ndarray, variances: np.ndarray) -> Prior:
    """From the other subjects' moments, and this subject's unpooled fits, a row each."""
    size, count = positions.shape[1], max(others.count, 1.0)
    centre = others.positions / count
    scatter = others.products - count * np.outer(centre, centre)
    # Few subjects say little about correlations, and nothing about an axis where they agree.
    trust = count / (count + 2 * size)
    scatter = trust * scatter + (1 - trust) * np.diag(np.diag(scatter))
    scatter += _VAGUE_SUBJECTS * _VAGUE_VARIANCE * np.eye(size)
    precision = np.linalg.inv(scatter / (count - 1 + _VAGUE_SUBJECTS))

    gaps = positions - centre
    distances = (gaps[:, :, None] * precision * gaps[:, None]).sum(axis=(1, 2))
    belonging = (_DEGREES_OF_FREEDOM + size) / (_DEGREES_OF_FREEDOM + distances)
    inflation = others.inflation / count if others.count > 1 else 0.0
    return Prior(centre, precision, variances * inflation * belonging)


def _sums_of_the_others(rows: np.ndarray) -> np.ndarray:
    """Each row is left out of its own sum, not subtracted, so that not even its rounding leaks."""
    nothing = np.zeros_like(rows[:1])
    before = np.concatenate([nothing, np.cumsum(rows[:-1], axis=0)])
    after = np.concatenate([np.cumsum(rows[:0:-1], axis=0)[::-1], nothing])
    return before + after


def penalty(subjects: Sequence[Prior]) -> Penalty:
    """The penalty on the loss for each fit of each subject."""
    return Penalty(
        np.vstack([np.tile(prior.centre, (len(prior.weight), 1)) for prior in subjects]),
        np.concatenate([prior.weight[:, None, None] * prior.precision for prior in subjects]),
    )
