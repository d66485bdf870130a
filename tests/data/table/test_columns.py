"""Cues, conditions, choices, covariates and inputs."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from table_support import experiment, read

from problearn.data.scale import Scale
from problearn.data.table.options import TableOptions
from problearn.data.table.reader import read_rows
from problearn.errors import InputError

STREAM = ["subject", "session", "cue"]


def texts(labels):
    return [labels.names[code] for code in labels.codes]


@pytest.mark.parametrize("counted_within", [STREAM[:2], STREAM])
def test_reports_move_within_their_cue(counted_within):
    frame = experiment(cues=3)
    frame["trial"] = frame.groupby(counted_within).cumcount() + 1
    streams = frame.groupby(STREAM).estimate
    early = frame.assign(estimate=streams.shift(fill_value=0.5))
    with pytest.raises(InputError, match="--timing before"):
        read(early)
    data = read(early, timing="before")
    assert texts(data.columns["cue"]) == list(frame.cue)
    assert_array_equal(data.estimate, frame.estimate.where(streams.shift(-1).notna()))
    assert "confirm" in data.timing


def test_shuffled_trials_that_count_within_a_cue_keep_each_cues_order():
    frame = experiment(cues=2)
    frame["trial"] = frame.groupby(STREAM).cumcount()
    found = read(frame.sample(frac=1, random_state=0)).to_frame()
    assert_array_equal(
        found.sort_values(STREAM, kind="stable").estimate,
        frame.sort_values(STREAM, kind="stable").estimate,
    )
    with pytest.raises(InputError, match="trials jump"):
        read(frame.drop(index=20))


def test_a_condition_labels_sessions_or_blocks():
    frame = experiment()
    blocks = np.where(frame.trial <= 30, "calm", "storm")
    assert texts(read(frame.assign(condition=blocks)).columns["condition"]) == list(blocks)
    data = read(frame, columns={"condition": "session"})
    assert (len(data.sessions), data.columns["condition"].names) == (8, ("1", "2"))
    with pytest.raises(InputError, match=r"row 30.*the condition is missing"):
        read(frame.assign(condition=pd.Series(blocks).where(frame.trial <= 30)))


def test_a_group_that_changes_is_pointed_to_condition():
    frame = experiment().assign(group=lambda frame: frame.session.map({1: "drug", 2: "sham"}))
    with pytest.raises(InputError, match="--columns condition=group"):
        read(frame)
    data = read(frame, columns={"condition": "group"})
    assert (data.groups, data.columns["condition"].names) == (None, ("drug", "sham"))
    with pytest.raises(InputError, match="is in both '1' and '2'"):
        read(frame, columns={"group": "session"})


def test_two_columns_make_one_label():
    frame = experiment(sessions=4)
    split = frame.assign(day=(frame.session + 1) // 2, session=(frame.session + 1) % 2)
    data = read(split, columns={"session": "day+session"})
    assert data.sessions[:4] == ("1/0", "1/1", "2/0", "2/1")
    assert_array_equal(data.estimate, frame.estimate)


@pytest.mark.parametrize(
    ("outcomes", "choices", "options", "message"),
    [
        ((0, 1), (0, 1, None), {}, None),
        (("left", "right"), ("Left", "Right", ""), {"outcome_one": "right"}, "--outcome-one"),
        ((2, 1), (2, 1, 0), {"outcome_one": 1, "missing": [0]}, "--outcome-one"),
        ((0, 1), (0, 1, -1), {"missing": [-1]}, "--missing"),
        ((0, 1), ("f", "j", "None"), {"choice_one": "J"}, "--choice-one"),
        ((0, 1), (2, 1, 0), {"choice_one": 1, "missing": [0]}, "--missing"),
        ((0, 1), (1, 0, None), {"estimates_for": "zero"}, "against the outcomes"),
    ],
)
def test_choices_are_decoded_and_never_shifted(outcomes, choices, options, message):
    frame = experiment(choices=True)
    frame.loc[::17, "choice"] = np.nan
    coded = frame.assign(
        outcome=[outcomes[each] for each in frame.outcome],
        choice=[choices[int(each)] for each in frame.choice.fillna(2)],
    )
    if message:
        with pytest.raises(InputError, match=message):
            read(coded)
    for timing in (None, "before"):
        data = read(coded, timing=timing, **options)
        assert_array_equal(data.columns["choice"], frame.choice)
        assert_array_equal(data.outcome, frame.outcome)
        assert np.isnan(data.estimate).all()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda f: f.assign(choice=f.outcome), {}, "are the outcomes"),
        (lambda f: f.assign(choice=f.choice.where(f.choice == 1)), {}, "no-go"),
        (lambda f: f.assign(outcome=f.outcome == f.choice), {}, "correct or rewarded"),
        (lambda f: f.assign(choice=f.groupby(STREAM[:2]).choice.shift(-1)), {}, "own row's"),
        (lambda f: f.rename(columns={"choice": "estimate"}), {}, "--columns choice=estimate"),
        (lambda f: f, {"timing": "after"}, "does not apply to choices"),
        (lambda f: f, {"estimate_range": (0, 100)}, "does not apply"),
    ],
)
def test_what_cannot_be_choices_stops(change, options, message):
    with pytest.raises(InputError, match=message):
        read(change(experiment(subjects=8, choices=True)), **options)


def test_estimates_come_before_choices_unless_stated():
    frame = experiment().assign(choice=experiment(choices=True).choice)
    assert not read(frame).has_choices and "choice=choice" in read(frame).notes[0]
    assert read(frame, columns={"choice": "choice"}).has_choices


def test_a_covariate_has_one_number_a_subject():
    frame = experiment()
    frame["Age"] = (frame.subject + 20.5).where((frame.trial == 3) & (frame.subject < 4))
    data = read(frame, covariates=["age"])
    assert data.covariates == ("age",)
    assert_array_equal(data.columns["age"], (frame.subject + 20.5).where(frame.subject < 4))
    for column, message in [(frame.session, "has both 1 and 2"), ("old", "not a number")]:
        with pytest.raises(InputError, match=message):
            read(frame.assign(Age=column), covariates=["age"])
    coded = frame.assign(Age=frame.Age.mask(frame.subject == 4, -99))
    with pytest.raises(InputError, match="--missing age=-99"):
        read(coded, covariates=["age"], missing=[-99])
    again = read(coded, covariates=["age"], missing=["age=-99"])
    assert_array_equal(again.columns["age"], data.columns["age"])


@pytest.mark.parametrize("column", ["estimate", "Slider Value", "slider_value "])
def test_a_missing_code_names_its_column_by_role_or_by_header(column):
    frame = experiment().rename(columns={"estimate": "Slider Value"})
    missed = frame.trial % 7 == 0
    ratings = frame["Slider Value"].clip(0.01)
    frame["Slider Value"] = ratings.mask(missed, 0)
    data = read(frame, columns={"estimate": "Slider Value"}, missing=[f"{column}=0"])
    assert_array_equal(data.estimate, ratings.mask(missed))


@pytest.mark.parametrize("option", ["covariates", "inputs"])
@pytest.mark.parametrize("code", [-99, "Refused"])
def test_a_missing_code_is_no_value_of_a_covariate_or_an_input(option, code):
    frame = experiment()
    frame["Age"] = frame.subject.map({1: 20, 2: code, 3: 31.5, 4: 44})
    data = read(frame, missing=[f"AGE = {code}"], **{option: ["age"]})
    assert_array_equal(data.columns["age"], frame.subject.map({1: 20, 3: 31.5, 4: 44}))


def test_a_missing_code_that_would_do_nothing_is_refused():
    frame = experiment().assign(stake=-99, group="a")
    for column in ("estimat", "choice", "group"):
        with pytest.raises(InputError, match=f"--missing has '{column}=0'"):
            read(frame, missing=[f"{column}=0"])
    with pytest.raises(InputError, match="--missing stake=-99"):
        read(frame, inputs=["stake"], missing=[-99])
    # The same options serve a run in which no model reads the column.
    assert not read(frame, missing=["stake=-99"]).columns


@pytest.mark.parametrize("option", ["covariates", "inputs"])
def test_a_comma_that_may_mark_thousands_is_not_guessed(option):
    frame = experiment()
    income = frame.subject.map({1: "950", 2: "1,200", 3: "2,500", 4: "800"})
    with pytest.raises(InputError, match=r"row 120 .* '1,200' may be a fraction"):
        read(frame.assign(income=income), **{option: ["income"]})
    data = read(frame.assign(income=income.replace("800", "0,8")), **{option: ["income"]})
    assert_array_equal(data.columns["income"][::120], [950, 1.2, 2.5, 0.8])


def test_a_point_may_mark_thousands_only_between_semicolons(tmp_path):
    frame = experiment().assign(income="1.200")
    frame.to_csv(path := tmp_path / "lab.csv", index=False)
    assert set(read(path, covariates=["income"]).columns["income"]) == {1.2}
    frame.to_csv(path, index=False, sep=";", decimal=",")
    with pytest.raises(InputError, match="may be a fraction or be in thousands"):
        read(path, covariates=["income"])


def test_an_input_does_not_displace_the_outcomes_in_the_frame():
    frame = experiment()
    paid = frame.assign(ball=frame.outcome, outcome=frame.trial % 5)
    data = read(paid, columns={"outcome": "ball"}, inputs=["outcome"])
    assert_array_equal(data.to_frame().outcome, frame.outcome)


def test_inputs_follow_their_rows(tmp_path):
    frame = experiment(cues=2).rename(columns={"cue": "shape"})
    rng = np.random.default_rng(1)
    frame["Stake Size"] = rng.choice([1.5, 4, np.nan], len(frame))
    frame["phase"] = rng.choice(["a", "7", ""], len(frame))
    frame.sample(frac=1, random_state=0).to_csv(path := tmp_path / "lab.csv", index=False)
    inputs = ["stake_size", "phase", "cue", "shape", "trial"]
    options = TableOptions(columns={"cue": "shape"}, inputs=inputs)
    for responses in (False, True):
        typed, data, positions, _ = read_rows(path, options, responses=responses)
        assert_array_equal(data.columns["stake_size"], frame["Stake Size"])
        assert texts(data.columns["phase"]) == list(frame.phase) == list(typed.phase[positions])
        assert texts(data.columns["cue"]) == texts(data.columns["shape"]) == list(frame["shape"])
    assert_array_equal(data.estimate, frame.estimate)


@pytest.mark.parametrize("name", ["slider", "estimate", "pixels", "next"])
def test_the_response_is_no_input(name):
    frame = experiment().rename(columns={"estimate": "slider"})
    frame["pixels"] = (960 - 300 * frame.slider).round()
    frame["next"] = frame.groupby(STREAM[:2]).slider.shift(-1)
    with pytest.raises(InputError, match="holds the responses"), pytest.warns(UserWarning):
        read(frame, columns={"estimate": "slider"}, inputs=[name], timing="before")


def test_a_copy_of_the_choices_is_no_input():
    frame = experiment(choices=True).assign(key=lambda f: f.choice.map({0: "f", 1: "j"}))
    with pytest.raises(InputError, match="holds the responses"):
        read(frame, inputs=["key"])
    with pytest.raises(InputError, match="no column 'keys', which a model needs"):
        read(frame, inputs=["keys"])


def test_scales_and_ranges():
    frame = experiment()
    assert read(frame, rating_scale=(0, 1, 0.05)).scale == Scale(0, 1, 0.05)
    with pytest.raises(InputError, match="outside --rating-scale"):
        read(frame, rating_scale=(0.4, 0.6, 0.1))
    backward = frame.assign(estimate=960 - 300 * frame.estimate)
    assert_allclose(read(backward, estimate_range=(960, 660)).estimate, frame.estimate, atol=1e-12)
    assert read(frame, probability_range=(0.1, 0.9)).task.low == 0.1
    with pytest.raises(InputError, match=r"contradicts --probability-range 0.3,0.7"):
        read(frame, probability_range=(0.3, 0.7))
