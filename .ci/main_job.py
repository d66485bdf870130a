"""Do what a new user does, with the Python that runs this script, below the folder given."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support import AVERAGER, COMMAND, FILTERED, cohort, model_file

TABLE = "réponses brutes.csv"
MODELS = "delta_rule,modèle compilé.py,modèle simple.py"
# Leaves as a power cut would, once some of the fits are saved.
INTERRUPTED = """
import os, sys
import problearn

class Interrupting(problearn.Progress):
    def update(self, label, done, total):
        if label == "Fitting" and 0 < done < total:
            os._exit(9)

table = problearn.TableOptions(timing="after")
data, models, out = sys.argv[1:]
problearn.run(data, models, out=out, table=table, jobs=1, progress=Interrupting())
"""


def problearn(*arguments):
    subprocess.run([*COMMAND, *arguments], check=True)


def tables(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.csv")}


def first_job():
    problearn("run", "simulated")
    (folder,) = Path("problearn-runs").iterdir()
    scores = pd.read_csv(folder / "scores.csv")
    assert scores["model"].nunique() == 10 and (scores["status"] == "ok").all()
    assert (folder / "report.html").exists() and any((folder / "figures").iterdir())


def fit_own_models(out):
    options = "--timing", "after", "--jobs", "2", "--no-report"
    problearn("run", TABLE, "--models", MODELS, "--out", out, *options)


def own_models_on_two_workers():
    """Both files hold the delta rule: one is compiled, and one runs in other processes."""
    cohort(subjects=6).to_csv(TABLE, index=False)
    for source, name in zip((AVERAGER, FILTERED), MODELS.split(",")[1:]):
        model_file(source, name)
    fit_own_models("résultats entiers")
    errors = pd.read_csv("résultats entiers/leaderboard.csv")["cv_mse"]
    np.testing.assert_allclose(errors, [errors[0]] * 3, rtol=1e-3, equal_nan=False)


def resuming():
    stopped = subprocess.run([sys.executable, "-c", INTERRUPTED, TABLE, MODELS, "résultats repris"])
    assert stopped.returncode == 9 and not tables("résultats repris")
    fit_own_models("résultats repris")
    assert tables("résultats repris") == tables("résultats entiers")


if __name__ == "__main__":
    home = Path(sys.argv[1], "Mes données")
    home.mkdir()
    os.chdir(home)
    os.environ["PROBLEARN_CACHE"] = str(home / "cache")
    for step in (first_job, own_models_on_two_workers, resuming):
        step()
        print(f"On {sys.platform}, {step.__name__} works.", flush=True)
