"""The paper's ten models on cohorts far larger than the paper's. Takes about half an hour."""

import shutil
import sys
from pathlib import Path

from measure import PROBLEARN, cost, header, row

CASES = (
    ("foucault", 96, 15, 75, "session"),
    ("foucault", 960, 15, 75, "session"),
    ("foucault", 96, 150, 75, "15"),
    ("foucault", 24, 150, 75, "session"),
    ("gallistel", 4, 1, 10_000, "session"),
    ("gallistel", 4, 1, 100_000, "session"),
    ("foucault", 9600, 15, 75, "session"),
)
# In a process of its own, so that its memory does not count against the commands after it.
SIMULATE = """
import dataclasses, sys, problearn
task, subjects, sessions, trials = sys.argv[1], *map(int, sys.argv[2:])
design = dataclasses.replace(problearn.TASKS[task], sessions=sessions, trials=trials)
table = problearn.simulate("hmm+lag", design, subjects=subjects, noise=0.1)
table.iloc[:, :7].to_parquet("data.parquet")
"""


def main():
    header(
        "subjects × sessions × trials",
        "`--folds`",
        "`run --no-report`",
        "CPU-µs a trial",
        "`report`",
        "page",
    )
    for task, subjects, sessions, trials, folds in CASES:
        cost(sys.executable, "-c", SIMULATE, task, subjects, sessions, trials)
        options = "--folds", folds, "--hazard", 0.05, "--no-report", "--out", "run"
        fitting, reporting = (
            cost(*PROBLEARN, "run", "data.parquet", *options),
            cost(*PROBLEARN, "report", "run"),
        )
        each = fitting.cpu / (subjects * sessions * trials) * 1e6
        page = f"{Path('run/report.html').stat().st_size / 1e6:.1f} MB"
        row(
            f"{subjects:,} × {sessions} × {trials:,}",
            folds,
            fitting,
            f"{each:.0f}",
            reporting,
            page,
        )
        shutil.rmtree("run")
