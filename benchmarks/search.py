"""How far the default search falls short of larger ones, and how much rests on its candidates.

It takes about a quarter of an hour, on the paper's datasets.
"""

import itertools
from unittest import mock

import pandas as pd
from measure import header, row

import problearn
from problearn.fitting.optimizers import search

MARGIN, SHIFTS = 0.01, 8
_folders = (f"out{number}" for number in itertools.count())


def fitted(data, score, shift=0, **options):
    """Each fold's training loss, and each dataset's mean held-out score."""
    with mock.patch.object(search, "FIXED_SEED", shift):
        run = problearn.run(data, score=score, out=next(_folders), **options)
    folds = run.fits(score).folds.set_index(["model", "dataset", "subject", "fold"])
    means = {name: run.subject_errors(name, score).mean() for name in run.datasets}
    return folds.filter(like="train_").iloc[:, 0], pd.concat(means, names=["dataset", "model"])


def main():
    every = list(map(problearn.load_data, problearn.PAPER_DATASETS))
    # The likelihood takes far longer, so it gets every third subject of foucault2024.
    some = [each.select(range(2, 96, 3)) if len(each.subjects) == 96 else each for each in every]
    for score, data in (("mse", every), ("likelihood", some)):
        shifted = [fitted(data, score, shift) for shift in range(SHIFTS)]
        deep = fitted(data, score, optimizer="thorough", seed=SHIFTS)
        losses, means = (pd.concat(each, axis=1) for each in zip(*shifted, deep))
        missed = losses.iloc[:, 0] > (1 + MARGIN) * losses.iloc[:, -1]
        ranges = means.iloc[:, :-1].max(axis=1) / means.iloc[:, :-1].min(axis=1) - 1
        deeper = (means.iloc[:, -1] / means.iloc[:, 0] - 1).abs()
        header(score, "folds", "over 1% above", "held-out, thorough", "held-out, other candidates")
        for model, own in missed.groupby("model", sort=False):
            moves = (f"{each.xs(model, level='model').max():.2%}" for each in (deeper, ranges))
            row(model, len(own), own.sum(), *moves)
        print(
            "\nFirst in each search:",
            means.groupby("dataset").idxmin().map(lambda key: key[1]).T.value_counts(),
            sep="\n",
        )
