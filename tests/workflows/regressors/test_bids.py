"""Events files are valid, hold the run's regressors, and replace nobody else's work."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import Recorder, cohort, command, run

import problearn
from problearn import InputError
from problearn.workflows.regressors.bids import bids_labels

NAME = r"(sub-[0-9a-zA-Z]+)/(ses-[0-9a-zA-Z]+)/func/\1_\2_task-[0-9a-zA-Z]+_events\.tsv"


def timed(**columns):
    frame = cohort(subjects=3, sessions=2, trials=30)
    return frame.assign(**{"onset": 4.0 * frame["trial"]} | columns)


def events(path):
    return pd.read_csv(
        path, sep="\t", na_values="n/a", keep_default_na=False, dtype={"subject": str}
    )


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_the_command_writes_each_sessions_regressors_in_order_of_onset():
    frame = timed(note="left\tright", rt=[None, "0,5", "NA"] * 60, formula="=1+1")
    frame["subject"] = frame["subject"].map({"1": "sub-01", "2": "../p_2", "3": "P2"})
    frame.sample(frac=1, random_state=0).to_csv("my task.csv", index=False)
    expected = problearn.predict_from(run("my task.csv", "delta_rule"), held_out=True)
    finished = command("predict", "--from", "run", "--held-out", "--bids", "out")
    assert finished.returncode == 0, finished.stderr
    paths = sorted(Path("out").rglob("*.tsv"))
    assert len(paths) == 6 and paths[0].name == "sub-01_ses-1_task-mytask_events.tsv"
    sidecar = json.loads(Path("out/task-mytask_events.json").read_text())
    assert "delta_rule" in sidecar["model_estimate"]["Description"]
    for path in paths:
        found = events(path)
        assert re.fullmatch(NAME, path.relative_to("out").as_posix())
        assert list(found) == list(sidecar) and list(found)[:2] == ["onset", "duration"]
        assert found["onset"].tolist() == list(range(4, 124, 4)) and not found["duration"].any()
        assert found["rt"].isna().sum() == 20 and found["rt"].max() == 0.5
        assert (found["note"][0], found["formula"][0]) == ("left\tright", "'=1+1")
        own = expected[expected["subject"] == found["subject"][0]]
        own = own[own["session"] == str(found["session"][0])].sort_values("onset")
        for name in ("model_estimate", "prediction_error_after", "fold"):
            np.testing.assert_allclose(found[name], own[name], atol=1e-12)


def test_several_models_share_a_file_and_times_may_have_other_names():
    result = run(timed(feedback=lambda rows: rows["onset"] + 2, shown=1.5), "hmm,delta_rule+lag")
    paths = problearn.write_bids_events(result, "out", onset="feedback", duration="shown", task="a")
    found = events(paths[0])
    assert found.loc[0, ["onset", "duration", "onset_in_table"]].tolist() == [6, 1.5, 4]
    for model in result.models:
        expected = problearn.predict_from(result, model)["model_estimate"][:30]
        np.testing.assert_allclose(found[f"{model}.model_estimate"], expected, atol=1e-12)


def test_a_session_outside_the_scanner_gets_no_file():
    frame = timed(onset=lambda rows: rows["trial"].where(rows["session"] == "2"))
    paths = problearn.write_bids_events(run(frame, "hmm"), "out", progress=(log := Recorder()))
    assert {path.parts[2] for path in paths} == {"ses-2"} and "3 sessions" in log.notices[0]


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (timed().drop(columns="onset"), {}, "--onset COLUMN"),
        (timed(onset=np.nan), {}, "empty on every trial"),
        (timed(onset="00:04"), {}, "'00:04', which is not a number of seconds"),
        (timed(duration=-1), {}, "negative duration"),
        (timed(), {"duration": "length"}, "no such column"),
    ],
)
def test_unusable_times_are_refused_and_nothing_is_written(frame, options, message):
    with pytest.raises(InputError, match=message):
        problearn.write_bids_events(run(frame, "constant"), "out", **options)
    assert not Path("out").exists()


@pytest.mark.parametrize("theirs", ["*_events.json", "sub-3_ses-2_*.tsv"])
def test_only_its_own_unchanged_files_are_replaced(theirs):
    result = run(timed(), "hmm,delta_rule")
    problearn.write_bids_events(result, "out", "hmm")
    first = contents("out")
    problearn.write_bids_events(result, "out", "delta_rule")
    assert all(content != first[path] for path, content in contents("out").items())
    next(Path("out").rglob(theirs)).write_text("onset\tduration\n1\t2\n")
    before = contents("out")
    with pytest.raises(InputError, match="not written by problearn"):
        problearn.write_bids_events(result, "out", "hmm")
    assert contents("out") == before


@given(st.sets(st.text("aAé1_-/ ", max_size=3) | st.sampled_from(["sub-a", "a" * 50, "a" * 51])))
def test_labels_are_valid_and_never_collide(labels):
    found = bids_labels(labels, "sub")
    assert all(re.fullmatch("sub-[0-9a-zA-Z]{1,60}", each) for each in found)
    assert len({each.lower() for each in found}) == len(labels)


def test_subject_1_written_with_a_decimal_point_does_not_become_subject_10():
    assert bids_labels(["1.0", "2.00", "10.0"], "sub") == ["sub-1", "sub-2", "sub-10"]
