"""Many experiments from one pool of simulated subjects.

Subjects are simulated and fitted independently, so any subset of them is an experiment that could
have been run. The share of subsets in which something happens estimates its chance without bias.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from problearn.errors import InputError
from problearn.runs import ranking
from problearn.workflows.simulation.contest import SIZE

_EXPERIMENTS = 50


def check_sample_sizes(sizes: Sequence[int], least: int, subjects: int) -> None:
    if sizes and min(sizes) < least:
        raise InputError(f"--sample-size is {min(sizes)}. The test needs at least {least}.")
    if sizes and 2 * max(sizes) > subjects:
        raise InputError(
            f"Samples of {max(sizes)} cannot be judged from {subjects} simulated subjects. Give "
            f"--subjects {2 * max(sizes)} at the very least."
        )


def samples(pool: int, size: int, count: int, seed: int | Sequence[int]) -> np.ndarray:
    """At least `count` rows of `size` distinct subjects, who take part about equally often."""
    rng, each = np.random.default_rng(seed), pool // size
    rounds = [rng.permutation(pool)[: each * size] for _ in range(-(-count // each))]
    return np.reshape(rounds, (-1, size))


def verdicts(scores: pd.DataFrame, score: str, sizes: Sequence[int], seed: int) -> pd.DataFrame:
    """The share of samples in which a run would keep each model, and keep it alone."""
    rows = []
    for (sessions, trials, generating), own in scores.groupby([*SIZE, "generating"], sort=False):
        errors = own.pivot(index="subject", columns="model", values=ranking.SCORES[score].column)
        errors = errors[own["model"].unique()]
        for size in sizes:
            chosen = samples(len(errors), size, _EXPERIMENTS, seed)
            kept = np.array([_kept(errors.iloc[sample], score) for sample in chosen])
            alone = kept & (kept.sum(axis=1, keepdims=True) == 1)
            shares = zip(errors.columns, kept.mean(axis=0), alone.mean(axis=0))
            rows += [(sessions, trials, size, generating, *each) for each in shares]
    return pd.DataFrame(
        rows, columns=[*SIZE, "sample_size", "generating", "model", "kept", "alone"]
    )


def _kept(errors: pd.DataFrame, score: str) -> pd.Series:
    p = ranking.p_best(ranking.comparable(errors), score).reindex(errors.columns)
    return ~(p <= ranking.RULED_OUT_LEVEL)
