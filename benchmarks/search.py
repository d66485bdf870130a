"""How far the default search falls short of the thorough one, on the paper's datasets."""

import pandas as pd
from measure import header, row

import problearn

MARGIN = 0.01


def main(scores=("mse", "likelihood"), data=problearn.PAPER_DATASETS):
    header("score", "model", "folds", "over 1% above", "largest move of a dataset's held-out mean")
    for score in scores:
        runs = [
            problearn.run(data, score=score, optimizer=optimizer, seed=1, out=f"{optimizer}")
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
