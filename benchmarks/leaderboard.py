"""Write the tables of docs/leaderboard.md, and the README's picture.

python benchmarks/leaderboard.py
"""

import re
from pathlib import Path

import numpy as np
import pandas as pd

import problearn
from problearn.analysis.inference import over_subjects
from problearn.data.public.catalog import PUBLIC_DATASETS
from problearn.models.catalog import PAPER_MODELS

PAGE = Path(__file__).resolve().parents[1] / "docs" / "leaderboard.md"
CONTENDERS = ["hmm+llo+lag", "hmm+llo+slider"]
DATASETS = list(PUBLIC_DATASETS)


def markdown(frame):
    rows = [
        [frame.index.name or "", *frame],
        ["---", *["--:"] * frame.shape[1]],
        *frame.itertuples(),
    ]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def reserved(errors, dataset):
    """The subjects that took no part in choosing the best model."""
    return errors if dataset == "foucault2024_pilot" else errors.iloc[2::3]


def gains(errors, choose):
    """Each contender's share less error than the best of the ten, with a paired 95% interval."""
    table = {}
    for dataset, everyone in errors.items():
        chosen = choose(everyone, dataset)
        rival = chosen[list(PAPER_MODELS)].mean().idxmin()
        saved = chosen.filter(like="hmm+llo").rsub(chosen[rival], axis=0) / chosen[rival].mean()
        cells = (over_subjects(saved) * 100).apply(
            "{0[mean]:.1f}% ({0[low]:.1f}, {0[high]:.1f})".format, axis=1
        )
        table[dataset] = {"subjects": len(chosen), "best of the ten": rival, **cells.sort_index()}
    return markdown(pd.DataFrame(table))


def main():
    plain, pooled = (
        problearn.run(DATASETS, "all"),
        problearn.run(DATASETS, CONTENDERS, pooling="group"),
    )
    errors = {
        name: plain.subject_errors(name).join(pooled.subject_errors(name).add_suffix(", pooled"))
        for name in DATASETS
    }
    board = plain.leaderboard.pivot(index="model", columns="dataset")
    cells = (
        (board["cv_mse"] * 1000).map("{:.2f}".format)
        + " ("
        + board["subjects_best"].astype(str)
        + ")"
    )
    order = np.log(board["cv_mse"]).mean(axis=1).sort_values().index
    cells.insert(0, "parameters", board["free_parameters"].iloc[:, 0])
    tables = {
        "all": markdown(cells.loc[order, ["parameters", *DATASETS]]),
        "everyone": gains(errors, lambda everyone, dataset: everyone),
        "reserved": gains(errors, reserved),
    }
    page = PAGE.read_text(encoding="utf-8")
    for name, table in tables.items():
        page = re.sub(
            f"(<!-- {name} -->\n).*?(<!-- end -->)", rf"\1{table}\n\2", page, count=1, flags=re.S
        )
    PAGE.write_text(page, encoding="utf-8")
    picture = problearn.plot_model_comparison(plain, "foucault2024")
    picture.savefig(PAGE.parent / "figures" / "leaderboard.png", dpi=130)


if __name__ == "__main__":
    main()
