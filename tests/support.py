"""Small cohorts, model files and ways to call the command, shared by the tests."""

import subprocess
import sys
import textwrap
from dataclasses import replace
from pathlib import Path

import pandas as pd

import problearn

REFERENCE = Path(__file__).parent / "reference"
COMMAND = [sys.executable, "-m", "problearn"]
TABLES = (
    "scores",
    "parameters",
    "leaderboard",
    "likelihood",
    "likelihood_parameters",
    "learners",
    "effects",
    "varying_gain",
)

AVERAGER = """
    from problearn import Model, Parameter

    START = 0.5

    def towards(old, new, share):
        return old + share * (new - old)

    class Averager(Model):
        rate = Parameter(1e-4, 0.9, log=True)

        def start(self):
            self.estimate = START

        def update(self, outcome):
            self.estimate = towards(self.estimate, outcome, self.rate)
            return self.estimate
"""

FILTERED = """
    from scipy.signal import lfilter

    from problearn import Parameter, SessionModel

    START = 0.5

    def centred(outcomes):
        return outcomes - START

    class Filtered(SessionModel):
        rate = Parameter(1e-4, 0.9, log=True)

        def estimates(self, outcomes):
            return START + lfilter([self.rate], [1, self.rate - 1], centred(outcomes))
"""


def model_file(source, name="model.py"):
    Path(name).write_text(textwrap.dedent(source).lstrip(), encoding="utf-8")
    return name


def cohort(model="delta_rule", subjects=4, sessions=4, trials=50, noise=0.05, seed=0, **options):
    """A table of simulated reports, which does not say that it is simulated."""
    design = replace(problearn.TASKS["foucault"], sessions=sessions, trials=trials)
    frame = problearn.simulate(
        model, design, subjects=subjects, noise=noise, autocorrelation=0.3, seed=seed, **options
    )
    return frame[["subject", "session", "trial", "outcome", "estimate", "true_probability"]]


def run(frame, models, out="run", **options):
    options.setdefault("table", problearn.TableOptions(timing="after"))
    options.setdefault("score", "mse")
    options.setdefault("progress", Recorder())
    return problearn.run(frame, models, out=out, **options)


def command(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", **options
    )


def table_bytes(folder):
    paths = [Path(folder) / f"{name}.csv" for name in TABLES]
    assert any(path.exists() for path in paths)
    return [path.exists() and path.read_bytes() for path in paths]


def assert_same_rows(first, second):
    pd.testing.assert_frame_equal(
        first.reset_index(drop=True), second.reset_index(drop=True), check_exact=True
    )


class Recorder(problearn.Progress):
    """Keeps notices, and how many subjects each job had to fit."""

    def __init__(self):
        self.notices, self.totals = [], {}

    def update(self, label, done, total):
        self.totals[label] = total

    def notice(self, text):
        self.notices.append(text)

    @property
    def fitted(self):
        return self.totals.get("Fitting", 0)
