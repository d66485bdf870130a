"""Everything else that users call, on a small and a large cohort, through both doors."""

import itertools
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from measure import PROBLEARN, cost, header, row

import problearn

#: Subjects, sessions and trials a session.
SIZES = {"small": (12, 4, 130), "large": (120, 8, 310)}
FILES = {
    "lopsided.py": """
from problearn import Model, Parameter

class Lopsided(Model):
    up, down = Parameter(0.001, 0.9, log=True), Parameter(0.001, 0.9, log=True)

    def start(self):
        self.estimate = 0.5

    def update(self, outcome):
        self.estimate += (self.up if outcome else self.down) * (outcome - self.estimate)
        return self.estimate
""",
    "noisy.py": """
from problearn import Either, Logistic, Parameter, Response, Uniform

class Noisy(Response):
    scale, lapse = Parameter(0.005, 0.5, log=True), Parameter(0.001, 0.2, log=True)

    def distribution(self, belief):
        return Either(self.lapse, Uniform(), Logistic(belief, self.scale))
""",
}
ANALYSES = ("model_comparison", "predictive_checks", "log_evidence", "update_weights")
_folders = (f"out{number}" for number in itertools.count())


class Cohort:
    """Times each job through Python, and then through the command if there is one."""

    def __init__(self, subjects, sessions, trials):
        self.subjects, self.seconds = subjects, {}
        self.design = replace(problearn.TASKS["foucault"], sessions=sessions, trials=trials)
        self.sizes = f"--task foucault --sessions {sessions} --trials {trials}"

    def time(self, label, function, command=""):
        start = time.perf_counter()
        result = function()
        taken = time.perf_counter() - start
        whole = f"{cost(*PROBLEARN, *command.split()).wall:.1f}" if command else ""
        self.seconds[label] = f"{taken:.2f}", whole
        return result

    def simulate(self, kind, response, cues):
        effect = {"learning_rate": 1.5}
        Path(f"{kind}.csv").unlink(missing_ok=True)
        self.time(
            f"`simulate` {kind}",
            lambda: problearn.simulate(
                "delta_rule",
                replace(self.design, cues=cues),
                subjects=self.subjects,
                response=response,
                effect=effect,
            ),
            f"simulate delta_rule {self.sizes} --subjects {self.subjects} --response {response} "
            f"--cues {cues} --effect learning_rate=1.5 --out {kind}.csv",
        )

    def run(self, label, file, models, **options):
        flags = " ".join(f"--{name} {value}" for name, value in options.items())
        return self.time(
            f"`run`, {label}",
            partial(problearn.run, file, models, out=next(_folders), **options),
            f"run {file} --models {models} {flags} --no-report --out {next(_folders)}",
        )

    def fit(self):
        self.simulate("ratings", "step", 1)
        self.simulate("choices", "softmax", 2)
        self.time("`read_table`", partial(problearn.read_table, "ratings.csv"))
        self.run("a model file", "ratings.csv", "lopsided.py")
        self.run("`hmm` with a response file", "ratings.csv", "hmm", response="noisy.py")
        self.run("`hmm`, pooled", "ratings.csv", "hmm", pooling="group")
        self.run("`delta_rule` with `--vary`", "ratings.csv", "delta_rule", vary="learning_rate")
        self.run("ten models on choices", "choices.csv", "paper")
        return self.run("ten models and `constant` on ratings", "ratings.csv", "paper,constant")

    def use(self, run):
        folder, (dataset,) = run.folder, run.datasets
        given = "hmm", "ratings.csv", {"hazard": 0.1}
        self.time(
            "`predict`",
            partial(problearn.predict, *given),
            "predict hmm ratings.csv --param hazard=0.1",
        )
        self.time(
            "`predict --from`",
            partial(problearn.predict_from, folder, "vkf"),
            f"predict vkf --from {folder}",
        )
        response = {"gamma": 1, "delta": 1, "lapse": 0.01, "sd": 0.1}
        self.time(
            "`log_likelihood`",
            partial(problearn.log_likelihood, "hmm+normal", "ratings.csv", given[2] | response),
        )
        self.time("`effects`", partial(problearn.effects, folder))
        for analysis in ANALYSES:
            self.time(f"`{analysis}`", partial(getattr(problearn, analysis), run, dataset))
        self.time("`report`", partial(problearn.write_report, run), f"report {folder}")
        self.time(
            "`standings --from`",
            lambda: problearn.write_standings_report(problearn.standings(run)),
            f"standings --from {folder}",
        )

    def plan(self):
        subjects, effect = self.subjects // 2, {"learning_rate": 1.3}
        studies = {
            ", three models": (problearn.recover, "hmm,vkf,delta_rule", ""),
            " `--effect`": (
                partial(problearn.effect_power, effect=effect, sample_sizes=[subjects + 4]),
                "delta_rule",
                f"--effect learning_rate=1.3 --sample-size {subjects + 4}",
            ),
            " `--search`": (problearn.separating_designs, "hmm,delta_rule", "--search"),
        }
        for label, (study, models, flags) in studies.items():
            count = self.subjects * 2 if "effect" in flags else subjects
            self.time(
                f"`recover`{label}",
                partial(study, models, task=self.design, subjects=count, out=next(_folders)),
                f"recover --models {models} {flags} {self.sizes} --subjects {count} --no-report "
                f"--out {next(_folders)}",
            )

    def measured(self):
        self.use(self.fit())
        self.plan()
        return self.seconds


def main():
    for name, source in FILES.items():
        Path(name).write_text(source)
    Cohort(12, 4, 60).measured()  # Imports and compiles.
    small, large = (Cohort(*size).measured() for size in SIZES.values())
    header("seconds", *(f"{size}, {door}" for size in SIZES for door in ("Python", "command")))
    for label in small:
        row(label, *small[label], *large[label])
