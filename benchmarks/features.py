"""Everything else that users call, on a small and a large cohort, through both doors."""

import itertools
import time
from dataclasses import replace
from pathlib import Path

from measure import PROBLEARN, cost, header, row

import problearn

SIZES = {"small": (6, 4, 130), "large": (100, 8, 310)}
USER_MODEL = """
from problearn import Model, Parameter

class Lopsided(Model):
    up, down = Parameter(0.001, 0.9, log=True), Parameter(0.001, 0.9, log=True)

    def start(self):
        self.estimate = 0.5

    def update(self, outcome):
        self.estimate += (self.up if outcome else self.down) * (outcome - self.estimate)
        return self.estimate
"""
ANALYSES = (
    "model_comparison",
    "predictive_checks",
    "log_evidence",
    "family_comparison",
    "session_errors",
    "update_weights",
    "learning_rate_around_changes",
    "parameter_summary",
)
_folders = (f"out{number}" for number in itertools.count())


def timed(function):
    start = time.perf_counter()
    function()
    return f"{time.perf_counter() - start:.2f}"


def measured(subjects, sessions, trials):
    """Seconds through Python, then through the command where there is one."""
    design = replace(problearn.TASKS["foucault"], sessions=sessions, trials=trials)
    file, options = f"{subjects}.csv", problearn.TableOptions(hazard=0.05, timing="after")
    sizes = "--subjects", subjects, "--sessions", sessions, "--trials", trials
    found = {}

    def both(label, function, *arguments):
        found[label] = (
            timed(function),
            f"{cost(*PROBLEARN, *arguments).wall:.2f}" if arguments else "",
        )

    def simulate():
        return problearn.simulate("hmm", design, subjects=subjects, response="step")

    both("`simulate`", simulate, "simulate", "hmm", *sizes, "--response", "step", "--out", file)
    both("`read_table`", lambda: problearn.read_table(file, options))
    both(
        "`predict`",
        lambda: problearn.predict("hmm", file, {"hazard": 0.1}),
        "predict",
        "hmm",
        file,
        "--param",
        "hazard=0.1",
    )
    for models, pooling in [
        ("lopsided.py", "none"),
        ("hmm", "group"),
        ("paper", "none"),
    ]:
        out = next(_folders)
        both(
            f"`run`, {models}{', pooled' * (pooling == 'group')}",
            lambda m=models, p=pooling: problearn.run(
                file, m, pooling=p, table=options, out=next(_folders)
            ),
            *(
                "run",
                file,
                "--models",
                models,
                "--pooling",
                pooling,
                "--timing",
                "after",
                "--hazard",
                0.05,
                "--no-report",
                "--out",
                out,
            ),
        )
    run = problearn.load_run(out)
    both(
        "`predict --from`, one model",
        lambda: problearn.predict_from(out, "vkf"),
        "predict",
        "vkf",
        "--from",
        out,
    )
    name, data = next(iter(run.datasets.items()))
    for analysis in ANALYSES:
        both(f"`{analysis}`", lambda a=analysis: getattr(problearn, a)(run, name))
    for analysis in ("accuracy", "calibration"):
        both(
            f"`{analysis}`",
            lambda a=analysis: getattr(problearn, a)(data, run.ideal_observer(name)),
        )
    both("`report`", lambda: problearn.write_report(run), "report", out)
    three = "hmm,vkf,delta_rule"
    both(
        "`recover`, three models",
        lambda: problearn.recover(three, design, subjects=subjects // 3, out=next(_folders)),
        *(
            "recover",
            "--models",
            three,
            "--task",
            "foucault",
            *sizes[2:],
            "--subjects",
            subjects // 3,
            "--no-report",
            "--out",
            next(_folders),
        ),
    )
    return found


def main():
    Path("lopsided.py").write_text(USER_MODEL)
    measured(4, 6, 90)  # Imports and compiles.
    small, large = (measured(*size) for size in SIZES.values())
    header("seconds", *(f"{size}, {door}" for size in SIZES for door in ("Python", "command")))
    for label in small:
        row(label, *small[label], *large[label])
    row("`--help`", "", f"{cost(*PROBLEARN, '--help').wall:.2f}", "", "")
