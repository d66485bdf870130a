"""Runs of format 1, and what a run's tables show as it gains scores and loses models."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import (
    AVERAGER,
    FILTERED,
    REFERENCE,
    Recorder,
    assert_same_rows,
    cohort,
    model_file,
    run,
    table_bytes,
)

import problearn
from problearn import InputError

MODELS = "change_point,filtered.py"
QUICK = {"optimizer": "quick", "jobs": 1}
NOISY = """
    from problearn import Logistic, Parameter, Response

    class Noisy(Response):
        spread = Parameter(0.01, 0.5, log=True)

        def distribution(self, belief):
            return Logistic(belief, self.spread)
"""


@pytest.fixture
def old():
    """Version 0.1.0 made this of data.csv, which is simulated, with two uncompiled models."""
    shutil.copytree(REFERENCE / "run_format_1_as_written", ".", dirs_exist_ok=True)
    model_file(FILTERED, "filtered.py")
    return Path("run")


def stored_format(folder):
    with closing(sqlite3.connect(Path(folder, "results.sqlite"))) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_format_1_opens_whole_and_exports_where_nothing_can_be_written(old, monkeypatch):
    before, connect = contents(old), sqlite3.connect
    # Permissions would not stop a test that runs as root.
    monkeypatch.setattr(
        sqlite3,
        "connect",
        lambda path, **_: connect(f"{path.absolute().as_uri()}?mode=ro", uri=True),
    )
    stored = problearn.load_run(old)
    for name in ("scores", "parameters"):
        written = pd.read_csv(old / f"{name}.csv", dtype={"subject": "str"}, engine="python")
        assert_same_rows(getattr(stored, name), written)
    assert stored.scored_by == ("mse",) and stored.learners.empty

    found = problearn.predict_from(stored, MODELS)
    last = found.groupby("model", sort=False).tail(40)["model_estimate"]
    np.testing.assert_allclose(last, pd.read_csv("last_estimates.csv")["model_estimate"], atol=1e-9)
    assert len(found) == 2 * 360 and found["surprise_after"].notna().all()
    with pytest.raises(InputError, match="repeat the run's command"):
        problearn.write_bids_events(stored, "events", MODELS)
    assert contents(old) == before and stored_format(old) == 1


def test_format_1_gains_the_likelihood_and_the_tables_rows_when_it_is_repeated(old):
    before = problearn.load_run(old)
    result = run("data.csv", MODELS, score=None, jobs=1)
    assert stored_format(old) == json.loads((old / "run.json").read_text())["format_version"] == 2
    assert set(pd.read_csv(old / "learners.csv")["model"]) == {"change_point", "filtered"}
    assert (result.likelihood["status"] == "ok").all() and len(result.likelihood) == 18
    now, then = (each.scores.set_index("model")["train_mse"] for each in (result, before))
    np.testing.assert_allclose(now["filtered"], then["filtered"], rtol=1e-3)
    # Two searches of a step function end in different pits, some lower and some higher.
    assert now["change_point"].mean() == pytest.approx(then["change_point"].mean(), rel=0.01)
    assert len(problearn.write_bids_events(old, "events", MODELS, score="likelihood")) == 9


def test_format_1_keeps_the_fits_of_models_that_are_not_named_again(old):
    before = problearn.load_run(old).scores
    result = run("data.csv", "constant", score="both")
    assert_same_rows(result.scores.query("model != 'constant'"), before)
    assert list(result.likelihood_models) == ["constant"]


def test_a_second_score_is_added_without_repeating_the_first():
    frame = cohort(subjects=2)
    assert not run(frame, "hmm", **QUICK).likelihood_models
    assert not Path("run/learners.csv").exists()
    run(frame, "hmm", score="both", progress=(progress := Recorder()), **QUICK)
    run(frame, "hmm", "fresh", score="both", **QUICK)
    assert progress.fitted == 2 and table_bytes("run") == table_bytes("fresh")


def test_another_response_needs_another_name_or_folder():
    frame, options = cohort(subjects=2), {"score": "likelihood", **QUICK}
    run(frame, "hmm", response="normal", **options)
    with pytest.raises(InputError, match="--response normal"):
        run(frame, "hmm", **options)
    assert list(run(frame, "hmm+step", **options).likelihood_models) == ["hmm", "hmm+step"]


def test_a_run_without_a_folder_shows_exactly_the_models_named():
    frame, folders = cohort(subjects=2), set()
    for models, fits in [("hmm,delta_rule", 4), ("constant", 2), ("delta_rule,constant", 0)]:
        result = run(frame, models, None, progress=(progress := Recorder()), **QUICK)
        shown = pd.read_csv(result.folder / "leaderboard.csv")["model"]
        assert set(shown) == {*models.split(",")} and progress.fitted == fits
        folders.add(result.folder)
    assert len(folders) == 1


def test_a_model_whose_file_was_edited_leaves_the_tables_until_it_is_named():
    frame = cohort(subjects=2)
    run(frame, ["hmm", model_file(AVERAGER)], **QUICK)
    assert list(run(frame, "hmm", **QUICK).models) == ["hmm", "averager"]
    model_file(AVERAGER.replace("START = 0.5", "START = 0.4"))
    assert list(run(frame, "hmm", progress=(progress := Recorder()), **QUICK).models) == ["hmm"]
    assert any("model.py has been edited" in notice for notice in progress.notices)
    assert "averager" not in Path("run/scores.csv").read_text()
    assert list(run(frame, "model.py", **QUICK).models) == ["hmm", "averager"]


def test_fits_with_an_edited_response_leave_the_likelihood_and_keep_least_squares():
    frame, options = cohort(subjects=2), {"score": "both", "response": "noisy.py", **QUICK}
    model_file(NOISY, "noisy.py")
    run(frame, "hmm,delta_rule", **options)
    model_file(NOISY.replace("(belief, self", "(0.9 * belief, self"), "noisy.py")
    result = run(frame, "hmm", **options)
    assert list(result.likelihood_models) == ["hmm"] and list(result.models) == [
        "hmm",
        "delta_rule",
    ]


def test_a_response_that_does_not_sum_to_1_is_refused_before_anything_is_written():
    model_file(NOISY.replace("0.01, 0.5, log=True", "-0.1, 0.5"), "noisy.py")
    with pytest.raises(problearn.ModelError, match="noisy cannot be fitted"):
        run(cohort(subjects=2), "hmm", score="both", response="noisy.py")
    assert not Path("run").exists()


class Blocked(problearn.Model):
    """Has a rate of its own for block 7."""

    rate, seventh = (problearn.Parameter(0.01, 0.9) for _ in range(2))
    block = problearn.Input()

    def start(self):
        self.estimate = 0.5

    def update(self, outcome):
        rate = self.seventh if self.block == 7 else self.rate
        self.estimate += rate * (outcome - self.estimate)
        return self.estimate


def test_a_parameter_is_without_effect_only_on_data_where_it_never_acts():
    options, frame = problearn.TableOptions(timing="after", inputs=["block"]), cohort(subjects=1)
    data = [
        problearn.read_table(frame.assign(block=frame["trial"] % count), options, name=name)
        for name, count in (("few", 3), ("many", 9))
    ]
    assert run(data, Blocked, table=None, jobs=1).inert == {
        ("mse", "few", "blocked"): ("seventh",),
        ("mse", "many", "blocked"): (),
    }
