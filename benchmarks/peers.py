"""problearn against pyhgf and cpm-toolbox, on the same equations in float64.

The peers are installed in benchmarks/.peers, apart from problearn. They are only measured.
They need `python3.13` on the path, since pyhgf supports nothing newer.
"""

import itertools
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from measure import PROBLEARN, cost, header, row, seconds

import problearn
from problearn.models.catalog import find_response

HERE = Path(__file__).resolve().parent
PEER_PYTHON = HERE / ".peers" / "bin" / "python"
SUBJECTS = 6  # The number of steps that a fit takes varies severalfold between subjects.
CLASSIC = problearn.Overrides(settings={"equations": "classic"})
REPORTING = {
    "mse": {"noise": 0.1},
    "step": {"response": "step"},
    "softmax": {"response": "softmax"},
}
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
        subprocess.run(["python3.13", "-m", "venv", PEER_PYTHON.parents[1]], check=True)
    install = [PEER_PYTHON, "-m", "pip", "-q", "install", "pyhgf>=0.3.2", "cpm-toolbox", "numba"]
    subprocess.run(install, check=True, capture_output=True)

    design = replace(problearn.TASKS["gallistel"], trials=999)
    truth = {"nu": 0.02, "kappa": 0.6, "omega": -5}
    cohorts, work = {}, {}
    for name, how in REPORTING.items():
        table = problearn.simulate(
            "hgf", design, subjects=SUBJECTS, parameters=truth, overrides=CLASSIC, **how
        )
        data = cohorts[name] = problearn.read_table(
            table, problearn.TableOptions(timing=None if "choice" in table else "after")
        )
        work[f"{name}_outcomes"] = data.outcome.reshape(SUBJECTS, 10, -1)
        work[f"{name}_responses"] = data.responses.reshape(SUBJECTS, 10, -1)
        work[f"{name}_hand"] = starts_and_bounds(how.get("response"))
    outcomes = work["mse_outcomes"]
    generator = np.random.default_rng(0)
    hgf, rates = (
        generator.uniform([-6, 0.1, -7], [-4, 0.6, -5], (64, 3)),
        generator.uniform(0.02, 0.3, 64),
    )
    np.savez("work.npz", hgf=hgf, rates=rates, **work)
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
    for name, data in cohorts.items():
        cross_validation(name, data, theirs)
    first_prediction()


def starts_and_bounds(response):
    """A row for each of the response's parameters, as logarithms where its scale is."""
    parameters = find_response(response).declared(problearn.Parameter) if response else {}
    rows = [
        (np.log if each.log else np.array)([each.from_unit(each.typical), each.low, each.high])
        for each in parameters.values()
    ]
    return np.reshape(rows, (-1, 3))


def cross_validation(name, data, theirs):
    """Through `run`, which also checks the model, fits to all trials and to halves, and stores."""
    score, folders = "mse" if name == "mse" else "likelihood", itertools.count()

    def fitted(some):
        out = f"{name}{next(folders)}"
        run = problearn.run(some, "hgf", score=score, overrides=CLASSIC, out=out, jobs=1)
        return run.fits(score).folds.filter(like="train_").to_numpy().ravel()

    subjects = [data.select([index]) for index in range(SUBJECTS)]
    slow, excess = theirs[f"{name}_seconds"] / SUBJECTS, fitted(data) / theirs[f"{name}_losses"] - 1
    for label, calls in {"six subjects a call": [data], "one subject a call": subjects}.items():
        fast = seconds(lambda calls=calls: list(map(fitted, calls)), 2) / SUBJECTS
        ours = f"{fast * 1e3:.0f} ms; losses {excess.min():+.0e} to {excess.max():+.0e} of theirs"
        job = f"ten-fold hgf, {name}, {label}"
        row(job, f"pyhgf {slow * 1e3:.0f} ms", ours, f"{slow / fast:.1f}×")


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
