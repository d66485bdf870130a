"""problearn against pyhgf and cpm-toolbox, on the same equations in float64.

The peers are installed in benchmarks/.peers, apart from problearn. They are only measured.
"""

import itertools
import subprocess
import sys
import venv
from dataclasses import replace
from pathlib import Path

import numpy as np
from measure import PROBLEARN, cost, header, row, seconds

import problearn
from problearn.compiler.preparation import prepare
from problearn.fitting.folds import assign_folds
from problearn.fitting.unit import Unit
from problearn.models.catalog import resolve_one

HERE = Path(__file__).resolve().parent
PEER_PYTHON = HERE / ".peers" / "bin" / "python"
SUBJECTS = 6  # The number of steps that a fit takes varies severalfold between subjects.
CLASSIC = problearn.Overrides(settings={"equations": "classic"})
FIRST_PREDICTION = {
    "problearn": """
import problearn
problearn.compile_model("hgf", [1, 0] * 50)(nu=0.1, kappa=0.5, omega=-4)
""",
    "cpm-toolbox": """
import numpy as np
from cpm.generators import Parameters, SessionWrapper
def model(parameters, data):
    estimates = [0.5]
    for outcome in data["outcome"]:
        estimates.append(estimates[-1] + parameters.rate.value * (outcome - estimates[-1]))
    return {"dependent": np.array(estimates[1:])}
SessionWrapper(model, {"outcome": np.arange(100.0) % 2}, Parameters(rate=0.1)).run()
""",
    "pyhgf": """
import numpy as np
from pyhgf.model import Network
network = Network().add_nodes(kind="binary-state").add_nodes(value_children=0)
network.add_nodes(volatility_children=1).input_data(np.arange(100.0) % 2)
""",
}


def main():
    if not PEER_PYTHON.exists():
        venv.create(PEER_PYTHON.parents[1], with_pip=True)
    install = [PEER_PYTHON, "-m", "pip", "-q", "install", "pyhgf", "cpm-toolbox", "numba"]
    subprocess.run(install, check=True, capture_output=True)

    design = replace(problearn.TASKS["gallistel"], trials=999)
    truth = {"nu": 0.02, "kappa": 0.6, "omega": -5}
    table = problearn.simulate(
        "hgf", design, subjects=SUBJECTS, parameters=truth, noise=0.1, overrides=CLASSIC
    )
    outcomes, reports = (
        table[name].to_numpy(float).reshape(SUBJECTS, 10, -1) for name in ("outcome", "estimate")
    )
    generator = np.random.default_rng(0)
    hgf, rates = (
        generator.uniform([-6, 0.1, -7], [-4, 0.6, -5], (64, 3)),
        generator.uniform(0.02, 0.3, 64),
    )
    np.savez("work.npz", outcomes=outcomes, reports=reports, hgf=hgf, rates=rates)
    subprocess.run([PEER_PYTHON, HERE / "peer_side.py"], check=True)
    theirs = np.load("peers.npz")

    header("work", "peer", "problearn", "ratio")
    values = {
        "hgf": {"nu": np.exp(hgf[:, 0]), "kappa": hgf[:, 1], "omega": hgf[:, 2]},
        "delta_rule": {"learning_rate": rates},
    }
    for (model, peer), sets in itertools.product(
        [("hgf", "pyhgf"), ("delta_rule", "cpm-toolbox")], (1, 64)
    ):
        estimates = problearn.compile_model(
            model, outcomes[0], overrides=CLASSIC if model == "hgf" else None
        )
        given = {name: column[:sets] for name, column in values[model].items()}
        np.testing.assert_allclose(estimates(**given), theirs[f"{model}_{sets}"], atol=1e-9)
        times = theirs[f"{model}_{sets}_seconds"], seconds(lambda f=estimates, g=given: f(**g))
        slow, fast = (each / sets / outcomes[0].size * 1e9 for each in times)
        row(
            f"{model}, {sets} set{'s' * (sets > 1)}, a trial",
            f"{peer} {slow:.1f} ns",
            f"{fast:.2f} ns",
            f"{slow / fast:.1f}×",
        )
    row(
        "hgf, 1 set, a trial",
        f"pyhgf in Rust {theirs['rust_seconds'] / outcomes[0].size * 1e9:.0f} ns",
        "",
        "",
    )
    cross_validation(problearn.read_table(table, problearn.TableOptions(timing="after")), theirs)
    first_prediction()


def cross_validation(data, theirs):
    """A subject at a time, compiled on both sides; the last row adds tracing and storing."""
    program = prepare(resolve_one("hgf", overrides=CLASSIC), data.task)
    subjects = [data.select([index]) for index in range(SUBJECTS)]
    folds, folders = assign_folds(subjects[0], "session")[0], itertools.count()

    def engine(one, optimizer):
        return Unit(program, one, folds, optimizer=optimizer, for_report=False)()[0].train_mse[1:]

    def whole_run(one):
        out = f"run{next(folders)}"
        return problearn.run(one, "hgf", overrides=CLASSIC, out=out).scores["train_mse"]

    slow = theirs["cv_seconds"] / SUBJECTS
    for label, job in {
        "default search": lambda one: engine(one, "default"),
        "quick search": lambda one: engine(one, "quick"),
        "default search through `run`": whole_run,
    }.items():
        fast = seconds(lambda job=job: list(map(job, subjects)), 3) / SUBJECTS
        excess = np.concatenate(list(map(job, subjects))) / theirs["train_mse"] - 1
        ours = f"{fast * 1e3:.0f} ms; errors {excess.min():+.0e} to {excess.max():+.0e} of theirs"
        row(f"ten-fold hgf, {label}", f"pyhgf {slow * 1e3:.0f} ms", ours, f"{slow / fast:.1f}×")


def first_prediction():
    def best(*command):
        return min(cost(*command).wall for _ in range(4))

    Path("trials.csv").write_text("outcome\n" + "1\n0\n" * 50)
    values = "--param", "nu=.1,kappa=.5,omega=-4"
    ours = {
        "Python": best(sys.executable, "-c", FIRST_PREDICTION["problearn"]),
        "the command": best(*PROBLEARN, "predict", "hgf", "trials.csv", *values),
    }
    for peer in ("cpm-toolbox", "pyhgf"):
        slow = best(PEER_PYTHON, "-c", FIRST_PREDICTION[peer])
        for door, fast in ours.items():
            row(
                f"first prediction, {door}",
                f"{peer} {slow:.2f} s",
                f"{fast:.2f} s",
                f"{slow / fast:.1f}×",
            )
