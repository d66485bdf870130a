"""How often the tests between groups find a difference, real or not.

python benchmarks/group_tests.py

Delta-rule subjects report through the hands of tests/hands.py, which no response model describes.
Each subject is simulated once for either group, so that the groups differ in one respect alone.
A cohort then takes different subjects for its two groups.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import signal

import problearn
from problearn.analysis.groups import group_tests, grouped_fits

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
import hands

SESSIONS, TRIALS = 6, 75
#: For each group, a factor on the learning rate and the pace of the hand.
DIFFERENCES = {
    "learning rate × 1.5": [(1, None), (1.5, None)],
    "a slow or a quick hand": [(1, 0.1), (1, 0.9)],
}


def group_table(group, factor, pace, subjects):
    design = problearn.Design(problearn.Task(0.05, 0.1, 0.9), SESSIONS, TRIALS)
    table = problearn.simulate("constant", design, subjects=subjects)
    outcomes = table["outcome"].to_numpy(float).reshape(subjects, SESSIONS, TRIALS) - 0.5
    reports, names = [], list(hands.HANDS)
    for subject, own in enumerate(outcomes):
        generator = np.random.default_rng(subject)
        rate = factor * generator.uniform(0.1, 0.2)
        beliefs = 0.5 + signal.lfilter([rate], [1, rate - 1], own)
        hand = names[subject % len(names)]
        reports.append(hands.reports(hand, beliefs[None], generator, pace=pace))
    number = np.arange(subjects).repeat(SESSIONS * TRIALS).astype(str)
    return table[["session", "trial", "outcome"]].assign(
        subject=np.char.add(group, number), group=group, estimate=np.ravel(reports)
    )


def fits_of_both_groups(difference, subjects):
    """Every subject's parameters, as the report takes them and in two ways that it does not."""
    groups = [
        group_table(name, *each, subjects) for name, each in zip("ab", DIFFERENCES[difference])
    ]
    with tempfile.TemporaryDirectory() as folder:
        run = problearn.run(pd.concat(groups), "delta_rule", pooling="group", out=folder, jobs=1)
    (dataset,) = run.datasets
    return {
        "likelihood, unpooled": grouped_fits(run, dataset),
        "likelihood, pooled": problearn.fitted_parameters(run, dataset, "likelihood"),
        "least squares, pooled": problearn.fitted_parameters(run, dataset),
    }


def rejections(fits, size, count):
    """The share of cohorts, of `size` subjects a group, with p below 0.05."""
    group, number = fits["subject"].str[0], fits["subject"].str[1:].astype(int)
    generator, rows = np.random.default_rng(0), []
    for _ in range(count):
        a, b = generator.choice(number.unique(), (2, size), replace=False)
        chosen = np.where(group == "a", number.isin(a), number.isin(b))
        tests = group_tests(fits.assign(group=group)[chosen]).groupby("parameter")
        found = tests[["p", "p_holm"]].first() < 0.05
        others = found.drop("learning_rate")
        rows.append(
            {
                "learning rate": found.loc["learning_rate", "p"],
                "learning rate, Holm": found.loc["learning_rate", "p_holm"],
                "another parameter": others["p"].mean(),
                "any other, Holm": others["p_holm"].any(),
            }
        )
    return pd.DataFrame(rows).mean()


def rejections_by_hand(fits, size, count):
    """The share of cohorts whose learning rates differ, if all their subjects have one hand."""
    rates = fits[fits["parameter"] == "learning_rate"]
    hand = np.array(list(hands.HANDS))[rates["subject"].str[1:].astype(int) % len(hands.HANDS)]
    return rates.groupby(hand).apply(lambda own: rejections(own, size, count)["learning rate"])


def main(subjects=200, size=20, count=400):
    for difference in DIFFERENCES:
        fits = fits_of_both_groups(difference, subjects)
        table = pd.DataFrame({way: rejections(each, size, count) for way, each in fits.items()})
        print(f"Groups of {size} that differ by {difference}: % of {count} cohorts with p < 0.05")
        print((100 * table).round(1).to_string())
        by_hand = rejections_by_hand(fits["likelihood, unpooled"], size, count // 4)
        print("The learning rate, by hand:", (100 * by_hand).round().to_dict(), flush=True)


if __name__ == "__main__":
    main()
