"""How far the default search falls short of the thorough one, on the paper's datasets."""

import pandas as pd
from measure import header, row

import problearn

MARGIN = 0.01


def main():
    every = list(map(problearn.load_data, problearn.PAPER_DATASETS))
    # A thorough likelihood takes ten times as long again, so it gets every fourth subject.
    some = [each.select(range(0, len(each.subjects), 4)) for each in every]
    header("score", "model", "folds", "over 1% above", "largest move of a dataset's held-out mean")
    for score, data in (("mse", every), ("likelihood", some)):
        runs = [
            problearn.run(data, score=score, optimizer=optimizer, seed=1, out=optimizer + score)
            for optimizer in ("default", "thorough")
        ]
        ours, deeper = (each.fits(score).folds.set_index("model") for each in runs)
        missed = (ours.filter(like="train_") / deeper.filter(like="train_") > 1 + MARGIN).iloc[:, 0]
        means = [
            pd.DataFrame({name: each.subject_errors(name, score).mean() for name in each.datasets})
            for each in runs
        ]
        moves = (means[1] / means[0] - 1).abs().max(axis=1)
        for model, own in missed.groupby("model", sort=False):
            row(score, model, len(own), own.sum(), f"{moves[model]:.1%}")
