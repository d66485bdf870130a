"""Does a default run name the learner that made the reports, when hands are not as it assumes?

    python benchmarks/true_learner.py FOLDER [STUDY ...]

The folder keeps each cohort's scores, so the command resumes, and several copies can share the
work. It then judges all that the folder holds, and rewrites the results in docs/simulation.md.
"""

import json
import re
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, product
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout
from matplotlib.figure import Figure
from scipy.stats import binomtest

import problearn
from problearn.files import replacing
from problearn.report.figures.style import FULL_WIDTH, GROUP_COLOURS, house_style
from problearn.runs import ranking

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import hands

LEARNERS = ("hmm", "delta_rule", "vkf", "pid", "reduced_bayes")
PAGE = Path(__file__).parents[1] / "docs" / "simulation.md"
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
    "tenths": Study(10, learners=PAIR, step=0.1, seed=2000),
    "sparse": Study(10, learners=PAIR, reported=0.05, seed=3000),
    "long": Study(10, problearn.TASKS["gallistel"], PAIR, subjects=10, seed=4000),
}
TITLES = {
    "main": "15 × 75 trials",
    "held_out": "two hands kept out of development",
    "tenths": "ratings in tenths",
    "sparse": "5% of trials rated",
    "long": "10 × 1,000 trials, 10 subjects",
}
SCORES = {"likelihood": "likelihood", "mse": "least squares"}
EVENTS = {
    "true_kept": "true learner kept",
    "wrong_alone": "a wrong one named alone",
    "other_of_pair_out": "false one of the pair ruled out",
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


def scored(study, learner, hand, seed):
    """Each subject's held-out scores in a run on one cohort."""
    with tempfile.TemporaryDirectory() as folder:
        run = problearn.run(cohort(study, learner, hand, seed), study.models, out=folder, jobs=1)
    return [
        {
            "learner": learner,
            "hand": hand,
            "score": score,
            "errors": run.subject_errors("data", score).to_dict("list"),
            "free": run.fits(score).free_parameters,
            "failed_folds": int(run.board("data", score)["failed_folds"].sum()),
        }
        for score in run.scored_by
    ]


def judged(row):
    """With the models that a run keeps, and the share of the subjects that their learner wins."""
    errors = ranking.comparable(pd.DataFrame(row["errors"]))
    out = ranking.p_best(errors, row["score"]) <= ranking.RULED_OUT_LEVEL
    return row | {
        "kept": [model for model in row["errors"] if not out.get(model, False)],
        "own_subjects": (ranking.best_models(errors, row["free"]) == row["learner"]).mean(),
    }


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


def _interval(happened):
    return binomtest(int(happened.sum()), len(happened)).proportion_ci(method="wilson")


def _counted(happened):
    happened = happened.dropna()
    if happened.empty:
        return ""
    low, high = _interval(happened)
    return f"{int(happened.sum())}/{len(happened)} ({100 * low:.0f} to {high:.0%})"


@house_style()
def figure(table):
    names = [name for name in TITLES if name in {*table["study"]}]
    drawn = Figure((FULL_WIDTH, 1.1 + 0.36 * len(names)), layout="constrained")
    for axes, event in zip(drawn.subplots(1, 2, sharey=True), EVENTS):
        for (name, score), own in table.groupby(["study", "score"])[event]:
            place = list(SCORES).index(score)
            row, colour = names.index(name) + 0.3 * place - 0.15, GROUP_COLOURS[place]
            axes.hlines(row, *(100 * end for end in _interval(own)), color=colour)
            axes.plot(100 * own.mean(), row, "os"[place], color=colour, label=SCORES[score])
        axes.set(title=EVENTS[event].capitalize(), xlabel="% of simulated cohorts", xlim=(-4, 104))
        axes.set_yticks(range(len(names)), [TITLES[name] for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    drawn.legend(handles=axes.lines[:2], loc="outside upper right", ncols=2)
    return drawn


def publish(rows):
    table = events(rows)
    lines = [["cohorts", "score", *EVENTS.values()], ["---"] * (2 + len(EVENTS))]
    for name, score in product(TITLES, SCORES):
        if len(own := table[(table["study"] == name) & (table["score"] == score)]):
            title = TITLES[name] if score == "likelihood" else ""
            lines.append([title, SCORES[score], *(_counted(own[event]) for event in EVENTS)])
    text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    page = PAGE.read_text("utf-8")
    page = re.sub("(?<=<!-- true learner -->\n).*?(?=<!-- end -->)", text, page, flags=re.S)
    PAGE.write_text(page, "utf-8")
    figure(table).savefig(PAGE.parent / "figures" / "true_learner.png", dpi=130)


def summary(rows, by):
    counts = dict.fromkeys(
        ["true_kept", "true_alone", "wrong_alone", "other_of_pair_out"], _counted
    )
    totals = counts | {"own_subjects": "mean", "failed_folds": "sum"}
    return events(rows).groupby(by).agg(totals).round(2).to_string()


def main(folder, *names):
    folder = Path(folder)
    folder.mkdir(exist_ok=True)
    for name in names:
        for learner, hand, seed in STUDIES[name].plan():
            path = folder / f"{name}-{seed}.json"
            with suppress(Timeout), FileLock(path.with_suffix(".lock"), blocking=False):
                if not path.exists():
                    found = scored(STUDIES[name], learner, hand, seed)
                    with replacing(path) as unfinished:
                        unfinished.write_text(json.dumps(found), "utf-8")
    rows = [
        judged({"study": name, **row})
        for name in STUDIES
        for path in folder.glob(f"{name}-*.json")
        for row in json.loads(path.read_text("utf-8"))
    ]
    publish(rows)
    print(summary(rows, ["study", "score"]))
    usual = [row for row in rows if row["study"] in ("main", "held_out")]
    for part in ("learner", "hand") if usual else ():
        print(summary(usual, ["score", "study", part]))


if __name__ == "__main__":
    main(*sys.argv[1:])
