"""Tables that could be read wrongly in silence, and raw exports."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from table_support import experiment, read

from problearn.errors import InputError


def refusal(frame, **options):
    with pytest.raises(InputError) as caught:
        read(frame, **options)
    return str(caught.value)


def proposed(message, option):
    return shlex.split(re.findall(rf"--{option} ('[^']*'|[^\s;]+)", message)[-1])[0].rstrip(".")


@pytest.mark.parametrize("choices", [False, True])
@pytest.mark.parametrize("header", ["block", "Durchgang"])
def test_blocks_under_any_header_stop(header, choices):
    frame = experiment(subjects=20 if choices else 4, sessions=4, trials=40, choices=choices)
    hidden = frame.assign(**{header: frame.session}, session="001").drop(columns="trial")
    assert f"--columns session={header}" in refusal(hidden)
    assert len(read(hidden, columns={"session": header}).sessions) == frame.subject.max() * 4
    assert len(read(hidden, ignore=[header]).sessions) == frame.subject.max()


def test_blocks_within_sessions_stop():
    frame = experiment(sessions=6).drop(columns="trial")
    hidden = frame.assign(part=frame.session % 3, session=(frame.session - 1) // 3)
    assert "--columns session=session+part" in refusal(hidden)


@pytest.mark.parametrize("choices", [False, True])
@pytest.mark.parametrize("header", ["picture", "condition"])
def test_cues_under_any_header_stop(header, choices):
    frame = experiment(subjects=8 if choices else 2, cues=2, choices=choices)
    assert f"--columns cue={header}" in refusal(frame.rename(columns={"cue": header}))


@pytest.mark.parametrize("choices", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_columns_that_divide_nothing_pass(seed, choices):
    frame, rng = experiment(subjects=10, choices=choices, seed=seed), np.random.default_rng(seed)
    response = frame.choice if choices else frame.estimate
    busy = frame.assign(
        side=rng.integers(2, size=len(frame)),
        after_rest=frame.trial // 20,
        state=frame.true_probability,
        colour=frame.outcome,
        last=frame.outcome.shift(),
        high=response > 0.5,
        tenth=response.round(1),
        confidence=(8 * abs(response - 0.5) + rng.normal(0, 0.5, len(frame))).round(),
        points=((response > 0.5) == frame.outcome).cumsum(),
        lists=[[1]] * len(frame),
    )
    assert read(busy).notes == ()


def test_a_column_called_cue_that_is_none_stops():
    frame = experiment()
    for column in (frame.outcome, frame.trial * 2.5):
        assert "--columns cue= to ignore" in refusal(frame.assign(cue=column))
    assert "give --columns cue= instead" in refusal(frame.assign(cue="A"), ignore=["cue"])


def test_colours_counterbalanced_by_session_are_named():
    frame = experiment(sessions=4)
    swapped = frame.assign(estimate=frame.estimate.mask(frame.session == 3, 1 - frame.estimate))
    assert re.findall(r"subject (\d) session (\d)", refusal(swapped)) == [(s, "3") for s in "1234"]
    with pytest.warns(UserWarning, match="subject 1 session 3"):
        read(swapped, estimates_for="one")


@pytest.mark.parametrize(
    ("top", "stated", "who"), [(10, (0, 100), 4), (100, (-100, 100), 4), (7, (0, 100), 1)]
)
def test_a_scale_that_is_not_used_stops(top, stated, who):
    frame = experiment()
    frame["estimate"] *= np.where(frame.subject <= who, top, 100)
    names = ", ".join(f"'{subject + 1}'" for subject in range(who))
    assert f"subject(s) {names} only run from" in refusal(frame, estimate_range=stated)


def test_reports_that_are_the_outcomes_stop():
    frame = experiment()
    assert "are the outcomes" in refusal(frame.assign(estimate=frame.outcome))
    assert "two roles" in refusal(frame.drop(columns="estimate"), columns={"estimate": "outcome"})


def test_one_label_in_two_spellings():
    frame = experiment().astype({"subject": str, "session": str})
    data = read(
        frame.assign(subject=frame.subject.mask(frame.session == "2", frame.subject + ".0"))
    )
    assert data.subjects == ("1", "2", "3", "4") and "'1' and '1.0'" in data.notes[0]
    assert "the session is missing" in refusal(frame.replace({"session": {"2": "NA"}}))
    assert "NA" in read(frame.replace({"session": {"1": "JB", "2": "NA"}})).sessions


def test_a_missing_outcomes_code_spares_real_ratings():
    frame = pd.DataFrame({"outcome": [9, 1, 0, 1], "estimate": [9, 60, 9, 40]})
    options = {"estimate_range": (0, 100), "skip_missing_outcomes": True}
    data = read(frame, missing=[9], **options)
    assert_array_equal(data.estimate, [0.6, 0.09, 0.4])
    assert "--missing estimate=9" in " ".join(data.notes)
    both = read(frame, missing=[9, "estimate=9"], **options)
    assert_array_equal(both.estimate, [0.6, np.nan, 0.4])


def gorilla_export(frame):
    trials = pd.DataFrame(
        {
            "Participant Private ID": frame.subject,
            "Trial Number": frame.trial,
            "Reaction Time": np.random.default_rng(0).uniform(20, 900, len(frame)),
            "Response": (frame.estimate * 100).round().astype(str),
            "Zone Type": "response_slider_endValue",
            "display": np.where(frame.trial > 5, "task", "practice"),
            "bead": frame.outcome,
        }
    )
    others = [
        trials.assign(**{"Zone Type": zone, "Response": text})
        for zone, text in [("fixation", ""), ("continue_button", "Next")]
    ]
    return pd.concat([trials, *others]).sort_index(kind="stable")


def test_the_messages_lead_through_a_raw_export():
    frame = experiment(sessions=1)
    export = gorilla_export(frame)
    columns = dict(pair.split("=") for pair in proposed(refusal(export), "columns").split(","))
    assert columns == {
        "subject": "Participant Private ID",
        "trial": "Trial Number",
        "outcome": "bead",
        "estimate": "Response",
    }
    options = {"columns": columns, "estimate_range": (0, 100)}
    where = proposed(refusal(export, **options), "where")
    assert where == "Zone Type=response_slider_endValue"
    assert_array_equal(read(export, where=[where], **options).estimate, frame.estimate)
    for practice in (["display!=practice"], ["Display=TASK"]):
        data = read(export, where=[where, *practice], **options)
        assert_array_equal(data.estimate, frame.estimate[frame.trial > 5])


def test_where_takes_any_of_several_values_and_refuses_a_slip():
    frame = experiment().astype({"subject": float})
    data = read(frame, where={"subject": [1, "3"], "session": 2.0})
    assert (data.subjects, data.sessions) == (("1", "3"), ("2", "2"))
    assert not any("no reports" in note for note in data.notes)
    assert "such as '1', '2'" in refusal(frame, where=["session!=practise"])
    assert "no column 'zone'" in refusal(frame, where=["zone=end"])
    assert "COLUMN=VALUE" in refusal(frame, where=["zone"])


def test_a_subjects_own_score_is_not_proposed_as_the_rating():
    frame = experiment(choices=True).drop(columns="true_probability")
    frame["anxiety"] = frame.subject.map({1: 52, 2: 31, 3: 47, 4: 28})
    with pytest.raises(InputError, match="suggest --columns outcome=ball,choice=key;"):
        read(frame.rename(columns={"outcome": "ball", "choice": "key"}))
