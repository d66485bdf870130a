"""The paper's 16,500 fits, against an estimate of what the paper's code takes here."""

import statistics
import tempfile
import timeit
from pathlib import Path

import numpy as np
from measure import PROBLEARN, cost, header, row

# The paper's code is interpreted loops over NumPy scalars. Sample fits of each model and dataset,
# multiplied out, take as long as this many updates of a leaky average written in that style.
PAPER_UPDATES = 2.78e11
REPEATS = 3


def paper_cpu_seconds():
    updates = 200_000
    signal, average = (np.arange(updates) % 3 == 0).astype(float), np.zeros(updates + 1)

    def interpreted():
        for step in range(updates):
            average[step + 1] = 0.9 * average[step] + 0.1 * signal[step]

    return (
        PAPER_UPDATES / updates * statistics.median(timeit.repeat(interpreted, number=1, repeat=9))
    )


def best(*options, repeats=REPEATS):
    """The quickest of a few runs, each into an empty folder."""
    folders = (tempfile.mkdtemp(dir=".") for _ in range(repeats))
    costs = (cost(*PROBLEARN, "run", *options, "--out", folder) for folder in folders)
    return min(costs, key=lambda each: each.wall)


def main():
    fresh = {name: str(Path(name).resolve()) for name in ("PROBLEARN_CACHE", "NUMBA_CACHE_DIR")}
    first, again = (cost(*PROBLEARN, "run", "simulated", "--out", out, **fresh) for out in "ab")
    cost(*PROBLEARN, "run", "--no-report", "--out", "warm")
    paper = min(paper_cpu_seconds() for _ in range(REPEATS))
    errors = best("--score", "mse", "--no-report", "--jobs", 2)
    both, one = (best("--no-report", "--jobs", jobs, repeats=1) for jobs in (2, 1))
    header("the paper's datasets and models", "measured")
    row("the paper's code, estimated", f"{paper / 3600:.1f} CPU-hours")
    row("`problearn run --score mse --no-report`, two cores", errors)
    row("times less CPU", f"{paper / errors.cpu:,.0f}")
    row("`problearn run --no-report`, both scores, two cores", both)
    row("two cores against one", f"{one.wall / both.wall:.2f}×")
    row("its report", cost(*PROBLEARN, "report", "warm"))
    row("`problearn run simulated`, the first time ever", f"{first.wall:.1f} s")
    row("the same with its code compiled", f"{again.wall:.1f} s")
