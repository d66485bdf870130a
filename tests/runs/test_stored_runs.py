"""Nothing lost and nothing repeated."""

import json
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path
from textwrap import dedent

import numpy as np
import pandas as pd
import pytest
from support import (
    AVERAGER,
    COMMAND,
    FILTERED,
    REFERENCE,
    Recorder,
    assert_same_rows,
    cohort,
    command,
    model_file,
    run,
    table_bytes,
)

import problearn
from problearn import InputError, Overrides, Parameter, SessionModel
from problearn.fitting.subject_fit import SubjectFit
from problearn.runs.storage.store import open_store

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def fitted(frame, models, **options):
    run(frame, models, progress=(progress := Recorder()), jobs=1, **options)
    return progress.fitted


def test_only_new_models_and_subjects_are_fitted():
    frame = cohort(subjects=5)
    early, late = frame[frame["subject"] < "4"], frame[frame["subject"] >= "4"]
    assert fitted(early, "hmm,change_point") == 6
    assert fitted(early, "hmm,change_point") == 0
    assert fitted(early, "vkf") == 3
    assert fitted(late, "hmm,change_point") == 4
    assert "vkf was not fitted to 2 subjects" in problearn.load_run("run").notes[0]
    assert fitted(frame, "vkf") == 2
    run(frame, "hmm,change_point,vkf", "fresh")
    assert table_bytes("run") == table_bytes("fresh")


def test_a_subject_taken_out_of_the_table_does_not_linger():
    frame = cohort()
    run(frame, "hmm")
    with pytest.raises(InputError, match="no longer has: '3'"):
        run(frame[frame["subject"] != "3"], "hmm")


def test_each_wave_of_subjects_keeps_its_timing_and_can_be_given_again():
    frame, before = cohort(), problearn.TableOptions(timing="before")
    early, late = frame[frame["subject"] < "3"], frame[frame["subject"] >= "3"]
    assert (fitted(early, "hmm", table=before), fitted(late, "hmm")) == (2, 2)
    assert (fitted(early, "hmm", table=before), fitted(late, "hmm")) == (0, 0)
    first, second = problearn.load_run("run").datasets["data"].timing.split("One table")[1:]
    assert "'2'. Each report is taken as given before" in first
    assert "'4'. Each report is taken as given after" in second


def test_a_refused_first_run_does_not_bind_the_folder_to_its_settings():
    with pytest.raises(InputError, match="at least 4"):
        run(cohort(subjects=2), "hmm", pooling="group")
    assert fitted(cohort(subjects=2), "hmm") == 2


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        (AVERAGER, "START = 0.5", "START = 0.4"),
        (AVERAGER, "share * (new", "share / 2 * (new"),
        (AVERAGER, "0.9, log", "0.8, log"),
        (FILTERED, "START = 0.5", "START = 0.4"),
        # This edit changes nothing in a short probe, so only the code can show it.
        (FILTERED, "outcomes - START", "outcomes - START * (len(outcomes) < 45)"),
    ],
)
def test_an_edit_refits_that_model_alone_and_keeps_its_earlier_fits(source, old, new):
    frame, models = cohort(), ["hmm", model_file(source)]
    assert fitted(frame, models) == 8
    before = table_bytes("run")
    model_file("\n    # A comment moves every line.\n" + source)
    assert fitted(frame, models) == 0
    model_file(source.replace(old, new))
    assert fitted(frame, models) == 4
    model_file(source)
    assert fitted(frame, models) == 0
    assert table_bytes("run") == before


@pytest.mark.parametrize("source", [AVERAGER, FILTERED])
@pytest.mark.parametrize("imported", ["import neighbour", "lazy import neighbour"])
def test_an_edit_in_a_neighbouring_file_or_a_notebook_cell_counts(source, imported):
    frame = cohort()
    model_file(source.replace("START = 0.5", imported).replace("START", "neighbour.START"))
    for start, expected in ((0.5, 4), (0.5, 0), (0.4, 4)):
        model_file(f"START = {start}", "neighbour.py")
        assert fitted(frame, "model.py") == expected

    notebook = {"__name__": "__main__"}
    exec(Path(model_file(source)).read_text(), notebook)
    model = notebook.get("Averager") or notebook["Filtered"]
    for start, expected in ((0.3, 4), (0.3, 0), (0.2, 4)):
        notebook["START"] = start
        assert fitted(frame, [model], out="notebook") == expected


@pytest.mark.parametrize(
    ("helper", "imports", "use"),
    [
        ("knobs.py", "knobs", "getattr(knobs, 'LATE')"),
        ("lab/knobs.py", "lab.knobs", "lab.knobs.LATE"),
    ],
)
def test_an_edit_counts_however_the_helper_is_reached(helper, imports, use):
    late = f"outcomes - START * (1 if len(outcomes) < 45 else {use})"
    model_file(f"import {imports}\n" + dedent(FILTERED).replace("outcomes - START", late))
    Path(helper).parent.mkdir(exist_ok=True)
    for value, expected in ((1, 2), (1, 0), (0.9, 2)):
        Path(helper).write_text(f"import random\nUNUSED = random.Random()\nLATE = {value}")
        assert fitted(cohort(subjects=2), "model.py") == expected


@pytest.mark.parametrize(
    "edit",
    [
        ("START = 0.5", "START = 0.4"),
        ("0.9, log", "0.8, log"),
        ("share * (new", "float(share) / 2 * (new"),
    ],
)
def test_two_versions_of_a_model_never_meet(edit):
    model_file(AVERAGER)
    run(cohort(), "model.py,averager+lag,hmm+lag")
    assert len(run(cohort(), "model.py").models) == 3
    model_file(AVERAGER.replace(*edit))
    assert list(run(cohort(), "model.py", jobs=1).models) == ["averager", "hmm+lag"]
    model_file(AVERAGER.replace("START = 0.5", "START = 0.3"))
    with pytest.raises(InputError, match="has changed since the run"):
        problearn.predict_from("run", "model.py")


def test_a_recovery_study_may_grow_and_not_shrink():
    def study(models, **options):
        return problearn.recover(models, **{"subjects": 2, "trials": 30, "out": "r"} | options)

    study("hmm,delta_rule")
    for models, options in [("hmm", {}), ("hmm,delta_rule", {"trials": 40})]:
        with pytest.raises(InputError, match="that this one lacks"):
            study(models, **options)
    assert len(study("hmm,delta_rule,constant", trials=[30, 40]).scores) == 2 * 2 * 3 * 3


def test_another_commands_report_is_not_replaced():
    problearn.write_learning_rates_report(problearn.learning_rates(2), "run")
    with pytest.raises(InputError, match="another --out"):
        run(cohort(), "hmm")


def test_a_model_that_cannot_be_fingerprinted_is_never_cached_and_the_run_says_so():
    lock = threading.Lock()

    class Guarded(SessionModel):
        level = Parameter(0, 1)

        def estimates(self, outcomes):
            with lock:
                return np.full(len(outcomes), self.level)

    assert [fitted(cohort(), [Guarded]) for _ in range(2)] == [4, 4]
    assert "never cached" in problearn.load_run("run").notes[0]


def test_pooled_fits_are_keyed_by_their_cohort():
    frame = cohort(subjects=6)
    run(frame[frame["subject"] < "6"], "hmm", pooling="group")
    run(frame, "hmm", pooling="group", progress=(progress := Recorder()))
    assert (progress.totals["Fitting"], progress.totals["Pooling"]) == (1, 6)
    run(frame, "hmm", "fresh", pooling="group")
    assert table_bytes("run") == table_bytes("fresh")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": 1}, "--seed 0, not 1"),
        ({"protocol": "published"}, "--protocol standard"),
        ({"overrides": Overrides(fix={"hazard": 0.1})}, "other --fix"),
        ({"table": problearn.TableOptions(timing="after", hazard=0.1)}, "another hazard"),
        ({"frame": cohort(seed=1)}, "other data under the name data"),
    ],
)
def test_changed_settings_or_data_are_refused_and_nothing_is_lost(options, message):
    run(cohort(), "hmm")
    before = table_bytes("run"), Path("run/results.sqlite").read_bytes()
    with pytest.raises(InputError, match=f"{message}.*--out"):
        run(**{"frame": cohort(), "models": "hmm"} | options)
    assert (table_bytes("run"), Path("run/results.sqlite").read_bytes()) == before


@pytest.mark.parametrize("name", ["scores.csv", "run.json", "results.sqlite"])
def test_other_peoples_files_are_not_overwritten(name):
    Path("run").mkdir()
    (theirs := Path("run", name)).write_text("my own precious notes, which are not a database")
    with pytest.raises(InputError, match="another"):
        run(cohort(), "hmm")
    assert theirs.read_text().startswith("my own")


def test_default_folders_differ_when_the_data_or_settings_do():
    cases = [(cohort(), 0), (cohort(), 0), (cohort(), 1), (cohort(seed=1), 0)]
    folders = [run(frame, "hmm", None, seed=seed).folder for frame, seed in cases]
    assert folders[0] == folders[1] and len(set(folders)) == 3


def test_a_second_process_is_refused_while_the_first_runs():
    cohort().to_csv("data.csv", index=False)
    attempts = []

    class Intruding(Recorder):
        def update(self, label, done, total):
            if label == "Fitting" and not done:
                attempts.append(command("run", "data.csv", "--models", "hmm", "--out", "run"))

    run("data.csv", "hmm", progress=Intruding())
    assert attempts[0].returncode == 2 and "Another process" in attempts[0].stderr


ARGUMENTS = [
    "run",
    "data.csv",
    "--models",
    "slow.py,hmm",
    "--timing",
    "after",
    "--no-report",
    "--jobs",
    "1",
]


@pytest.fixture
def uninterrupted():
    cohort(subjects=16).to_csv("data.csv", index=False)
    run("data.csv", [model_file(FILTERED, "slow.py"), "hmm"], "whole", jobs=1, score="both")
    return table_bytes("whole")


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_an_interrupted_run_resumes_to_the_same_tables(uninterrupted, name):
    with subprocess.Popen(
        [*COMMAND, *ARGUMENTS, "--out", "run"], stderr=subprocess.PIPE, text=True
    ) as process:
        next(line for line in process.stderr if line.startswith("Fitting: 25%"))
        process.send_signal(getattr(signal, name))
        assert "Traceback" not in process.stderr.read()
    assert process.returncode != 0 and not list(Path("run").glob("*.csv"))
    with pytest.raises(InputError, match="did not finish"):
        problearn.load_run("run")
    assert 0 < fitted("data.csv", "slow.py,hmm", score="both") <= 48
    assert table_bytes("run") == uninterrupted


@posix_only
def test_a_full_disk_is_explained_and_the_run_resumes(uninterrupted):
    import resource

    with open_store(Path(), create=True):
        room = Path("results.sqlite").stat().st_size + 16_000

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    stopped = command(*ARGUMENTS, "--out", "run", preexec_fn=limit_files)
    assert stopped.returncode == 2 and "disk has room" in stopped.stderr
    assert 0 < fitted("data.csv", "slow.py,hmm", score="both") < 64
    assert table_bytes("run") == uninterrupted


def test_a_run_opens_whole_without_its_data_or_its_models_code():
    frame = cohort().assign(
        subject=lambda rows: rows["subject"].map({"1": "007", "2": "7", "3": "NA", "4": "=1+1"})
    )
    frame.to_csv("data.csv", index=False)
    made = run("data.csv", model_file(AVERAGER))
    for source in ("data.csv", "model.py"):
        Path(source).unlink()
    loaded = problearn.load_run(shutil.move("run", "moved"))
    assert set(loaded.scores["subject"]) == {"007", "7", "NA", "=1+1"}
    assert "'=1+1" in Path("moved/scores.csv").read_text()
    assert_same_rows(loaded.datasets["data"].to_frame(), made.datasets["data"].to_frame())
    assert_same_rows(loaded.parameters, made.parameters)
    assert problearn.predict_from(loaded)["model_estimate"].between(0, 1).all()
    summary = json.loads(Path("moved/run.json").read_text())
    assert (summary["format_version"], summary["settings"]["seed"]) == (2, 0)


def test_regressors_of_a_whole_session_model_need_its_unchanged_file():
    run(cohort(), model_file(FILTERED), jobs=1)
    with pytest.raises(InputError, match="Name its file"):
        problearn.predict_from("run")
    assert len(problearn.predict_from("run", "model.py")) == len(cohort())
    model_file(FILTERED.replace("0.5", "0.4"))
    with pytest.raises(InputError, match="has changed"):
        problearn.predict_from("run", "model.py")


def test_a_run_stored_in_format_1_opens_whole():
    folder = shutil.copytree(REFERENCE / "run_format_1", "old")
    stored = problearn.load_run(folder)
    for name in ("scores", "parameters"):
        written = pd.read_csv(
            Path(folder, f"{name}.csv"), dtype={"subject": "str"}, engine="python"
        )
        assert_same_rows(getattr(stored, name), written)
    held_out = problearn.predict_from(stored, "hmm+lag", held_out=True)["model_estimate"]
    np.testing.assert_allclose(held_out, stored.predictions("data", "hmm+lag"), atol=1e-7)
    assert stored.datasets["data"].groups == ("a", "a", "b", "b")
    assert problearn.write_report(stored).is_file()


def test_a_later_format_is_refused():
    run(cohort(), "hmm")
    with closing(sqlite3.connect("run/results.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 999")
    with pytest.raises(InputError, match="Upgrade problearn"):
        problearn.load_run("run")


def test_a_store_waits_for_the_disk_once_it_holds_a_fit(tmp_path):
    def waits(store):
        return store._connection.execute("PRAGMA synchronous").fetchone()[0] > 0

    with open_store(tmp_path, create=True) as store:
        assert not waits(store)
        store.save("model", [("subject", SubjectFit(*[np.ones(2)] * 6))])
        assert waits(store)
    with open_store(tmp_path, create=True) as store:
        assert waits(store)


def test_subjects_who_share_a_label_are_refused_and_not_merged():
    data = problearn.read_table(cohort(), problearn.TableOptions(timing="after"))
    with pytest.raises(InputError, match="same label: '2'"):
        run(data.select([0, 1, 1]), "delta_rule", table=None)
    assert not Path("run").exists()
