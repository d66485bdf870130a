"""Does a default run name the learner that made the reports, when hands are not as it assumes?

    python benchmarks/true_learner.py FILE.jsonl [STUDY ...]

Each finished cohort is a line of the file, so the same command resumes. With no study named, it
only prints what the file holds. docs/simulation.md has the results.
"""

import json
import sys
import tempfile
from dataclasses import dataclass, replace
from itertools import islice, product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import problearn

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import hands

LEARNERS = ("hmm", "delta_rule", "vkf", "pid", "reduced_bayes")
PAIR = ("hmm", "delta_rule")


@dataclass(frozen=True)
class Study:
    """Cohorts from every learner with every hand, in turn."""

    cohorts: int
    design: problearn.Design = problearn.TASKS["foucault"]
    learners: tuple = LEARNERS
    hands: tuple = tuple(hands.HANDS)
    step: float = 0.01
    reported: float = 1.0
    subjects: int = 20
    models: str = "paper"
    seed: int = 0

    def plan(self):
        """Each cohort's learner, hand and seed."""
        every = product(range(self.cohorts), self.hands, self.learners)
        return [
            (learner, hand, self.seed + index)
            for index, (_, hand, learner) in enumerate(islice(every, self.cohorts))
        ]


STUDIES = {
    "main": Study(100),
    "held_out": Study(20, hands=tuple(hands.HELD_OUT), seed=1000),
    "tenths": Study(20, learners=LEARNERS[:4], step=0.1, seed=2000),
    "sparse": Study(20, learners=LEARNERS[:4], reported=0.05, seed=3000),
    "long": Study(10, problearn.TASKS["gallistel"], PAIR, seed=4000),
}


def cohort(study, learner, hand, seed):
    """The learner's beliefs, as the hand reports them."""
    design, rng = study.design, np.random.default_rng([seed, 1])
    frame = problearn.simulate(learner, design, subjects=study.subjects, seed=seed)
    beliefs = frame["estimate"].to_numpy().reshape(study.subjects, design.sessions, -1)
    reports = hands.reports((hands.HANDS | hands.HELD_OUT)[hand], beliefs, rng, step=study.step)
    reports[rng.random(reports.shape) >= study.reported] = np.nan
    table = frame[["subject", "session", "trial", "outcome"]].assign(estimate=reports.ravel())
    dataset = problearn.read_table(table, problearn.TableOptions(timing="after"))
    return replace(dataset, task=design.task)


def verdicts(study, learner, hand, seed):
    """What a run says of one cohort, by each score."""
    with tempfile.TemporaryDirectory() as folder:
        run = problearn.run(cohort(study, learner, hand, seed), study.models, out=folder, jobs=1)
    found = []
    for score in run.scored_by:
        board = run.board("data", score).set_index("model")
        found.append(
            {
                "learner": learner,
                "hand": hand,
                "seed": seed,
                "score": score,
                "kept": list(board.index[~board["ruled_out"]]),
                "own_subjects": board.loc[learner, "subjects_best"] / study.subjects,
                "failed_folds": int(board["failed_folds"].sum()),
                "means": board.iloc[:, 0].round(6).to_dict(),
            }
        )
    return found


def events(rows):
    """For each cohort and score, what went right and wrong. The last applies only to the pair."""
    table, true = pd.DataFrame(rows), np.array([row["learner"] in row["kept"] for row in rows])
    return table.assign(
        true_kept=true,
        true_alone=(table["kept"].map(len) == 1) & true,
        wrong_alone=(table["kept"].map(len) == 1) & ~true,
        other_of_pair_out=[
            {*PAIR}.isdisjoint({*row["kept"]} - {row["learner"]})
            if row["learner"] in PAIR
            else None
            for row in rows
        ],
    )


def _counted(happened):
    """With Wilson's 95% interval."""
    happened = happened.dropna()
    if happened.empty:
        return ""
    low, high = binomtest(int(happened.sum()), len(happened)).proportion_ci(method="wilson")
    return f"{happened.sum()}/{len(happened)} ({low:.0%} to {high:.0%})"


def summary(rows, by):
    counts = dict.fromkeys(
        ["true_kept", "true_alone", "wrong_alone", "other_of_pair_out"], _counted
    )
    totals = counts | {"own_subjects": "mean", "failed_folds": "sum"}
    return events(rows).groupby(by).agg(totals).round(2).to_string()


def main(path, *names):
    path = Path(path)
    path.touch()
    rows = [row for line in path.read_text("utf-8").splitlines() for row in json.loads(line)]
    done = {(row["study"], row["seed"]) for row in rows}
    for name in names:
        for learner, hand, seed in STUDIES[name].plan():
            if (name, seed) not in done:
                new = [
                    {"study": name, **row} for row in verdicts(STUDIES[name], learner, hand, seed)
                ]
                with path.open("a", encoding="utf-8") as file:
                    print(json.dumps(new), file=file)
                rows += new
    print(summary(rows, ["study", "score"]))
    usual = [row for row in rows if row["study"] in ("main", "held_out")]
    for part in ("learner", "hand") if usual else ():
        print(summary(usual, ["score", "study", part]))


if __name__ == "__main__":
    main(*sys.argv[1:])
