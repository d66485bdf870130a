"""Cross-validation: right numbers, no leak, no dependence on the batch, and failures shown."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares
from support import Recorder, assert_same_rows, cohort, run, table_bytes

import problearn
from problearn import InputError, Model, Parameter

MODELS = "delta_rule,vkf,change_point,hmm+llo+lag,change_point+lag"


def ragged():
    """Sessions of 1, 20 and 75 trials, a third of the reports, and one session with none."""
    frame = cohort("pearce_hall", subjects=2, sessions=5, trials=75)
    frame = frame[
        frame["trial"] <= frame["session"].map({"1": 75, "2": 1, "3": 20, "4": 75, "5": 75})
    ]
    return frame.assign(
        estimate=frame["estimate"].where((frame["trial"] % 3 == 1) & (frame["session"] != "4"))
    )


def delta_rule(frame, rate):
    def follow(outcomes):
        return pd.Series([0.5, *outcomes]).ewm(alpha=rate, adjust=False).mean().to_numpy()[1:]

    return frame["outcome"].astype(float).groupby(frame["session"]).transform(follow)


def assert_folds_are_least_squares(result, frame, held_out_by_fold):
    scores = result.scores.query("subject == '1'")
    assert list(scores["fold"]) == list(range(1, len(held_out_by_fold) + 1))
    rates = result.fitted_values("data", "delta_rule")[0, 1:, 0]
    for score, rate, held_out in zip(scores.itertuples(), rates, held_out_by_fold):

        def residuals(rate, rows):
            return (delta_rule(frame, rate[0]) - frame["estimate"])[rows].dropna()

        oracle = least_squares(residuals, [0.1], bounds=(1e-4, 0.9), args=(~held_out,), xtol=1e-12)
        assert score.train_mse == pytest.approx(np.mean(oracle.fun**2), rel=1e-5)
        assert score.test_mse == pytest.approx(np.mean(residuals([rate], held_out) ** 2), rel=1e-10)
        assert score.n_test == frame["estimate"][held_out].count()
        predicted = result.predictions("data", "delta_rule")[: len(frame)][held_out]
        np.testing.assert_allclose(predicted, delta_rule(frame, rate)[held_out], atol=1e-7)


def test_ragged_sessions_with_missing_reports_match_scipy():
    frame = ragged()
    result, first = run(frame, "delta_rule"), frame[frame["subject"] == "1"]
    assert_folds_are_least_squares(result, first, [first["session"] == each for each in "1235"])
    scores = result.scores.query("subject == '1'")
    over_trials = np.average(scores["test_mse"], weights=scores["n_test"])
    assert result.subject_errors("data").iloc[0, 0] == pytest.approx(over_trials)


def test_one_session_is_cut_into_blocks_and_the_run_says_so():
    frame = cohort(subjects=1, sessions=1, trials=100)
    result = run(frame, "delta_rule")
    assert_folds_are_least_squares(
        result, frame, [(frame["trial"] - 1) // 20 == k for k in range(5)]
    )
    assert "contiguous blocks" in result.notes[0]


def test_sessions_can_be_held_out_by_sequence_or_in_groups():
    frame = cohort(subjects=1)
    session = frame["session"]
    frame.loc[session == "3", "outcome"] = frame.loc[session == "1", "outcome"].to_numpy()
    by_sequence = [session.isin(group) for group in (["1", "3"], ["2"], ["4"])]
    assert_folds_are_least_squares(run(frame, "delta_rule", folds="sequence"), frame, by_sequence)
    halves = [session.isin(["1", "2"]), session.isin(["3", "4"])]
    assert_folds_are_least_squares(run(frame, "delta_rule", "two", folds=2), frame, halves)


@pytest.mark.parametrize("options", [{}, {"pooling": "group"}, {"optimizer": "powell"}])
@pytest.mark.parametrize("sessions", [1, 4])
def test_held_out_reports_leave_their_folds_parameters_exactly_as_they_were(options, sessions):
    frame, models = (
        cohort("hmm+lag", sessions=sessions),
        "delta_rule" if "optimizer" in options else MODELS,
    )
    second = frame["session"] == "2" if sessions > 1 else frame["trial"].between(11, 20)
    altered = frame.copy()
    altered.loc[second & (frame["subject"] == "1"), "estimate"] **= 3
    one, other = (
        run(data, models, name, jobs=1, **options).parameters.query("subject == '1'")
        for name, data in (("one", frame), ("other", altered))
    )
    assert_same_rows(one.query("fold == 2"), other.query("fold == 2"))
    assert not one.query("fold == 1").equals(other.query("fold == 1"))


def test_results_depend_neither_on_the_cores_nor_on_the_other_subjects():
    frame = cohort("mixture", subjects=9)
    everyone = run(frame, MODELS, "one", jobs=1)
    run(frame, MODELS, "three", jobs=3)
    assert table_bytes("one") == table_bytes("three")
    alone = run(frame[frame["subject"] == "6"], MODELS, "alone")
    for table in ("scores", "parameters", "halves"):
        assert_same_rows(getattr(alone, table), getattr(everyone, table).query("subject == '6'"))


def test_powell_agrees_with_the_default_and_never_beats_it():
    frame, models = cohort("hmm+lag", subjects=2), "hmm+lag,reduced_bayes_weighted"
    ours, powell = (
        run(frame, models, name, optimizer=name).scores["train_mse"]
        for name in ("default", "powell")
    )
    assert (ours <= powell * (1 + 1e-5)).all()
    np.testing.assert_allclose(ours, powell, rtol=0.02)


class Fragile(Model):
    """A delta rule that is invalid at high rates, and after 30 ones in a row."""

    rate = Parameter(0.01, 0.9)

    def start(self):
        self.estimate, self.streak = 0.5, 0

    def update(self, outcome):
        self.streak = (self.streak + 1) * outcome
        self.estimate += self.rate * (outcome - self.estimate)
        return math.nan if self.streak >= 30 or self.rate > 0.3 else self.estimate


def test_an_invalid_trajectory_never_wins():
    result = run(cohort(parameters={"learning_rate": 0.5}), [Fragile])
    assert set(result.scores["status"]) == {"ok"}
    assert result.parameters["value"].between(0.28, 0.3).all()


def test_a_model_that_fails_for_one_subject_is_shown_and_tried_again():
    frame = cohort()
    frame.loc[(frame["subject"] == "2") & (frame["session"] == "3"), "outcome"] = 1
    result = run(frame, [Fragile, "delta_rule"])
    failed = result.scores[result.scores["status"] != "ok"]
    assert set(zip(failed["model"], failed["subject"])) == {("fragile", "2")}
    assert failed["status"].str.contains("held-out").tolist() == [False, False, True, False]
    assert result.excluded("data") == ["2"]
    board = result.leaderboard.set_index("model")
    common = result.subject_errors("data").drop("2")
    assert board.loc["delta_rule", "cv_mse"] == pytest.approx(common["delta_rule"].mean())
    assert board.loc["fragile", "failed_folds"] == 4
    run(frame, [Fragile, "delta_rule"], progress=(again := Recorder()))
    assert again.fitted == 1


def test_a_subject_with_one_report_fails_without_stopping_the_run():
    frame = cohort(subjects=2)
    frame.loc[frame.index[frame["subject"] == "2"][1:], "estimate"] = np.nan
    result = run(frame, "delta_rule,change_point")
    assert set(result.scores.query("subject == '2'")["status"]) == {"too few reports"}
    assert result.excluded("data") == ["2"]


def test_pooling_helps_noisy_subjects_who_are_alike():
    values = {"hazard": 0.1, "gamma": 1.1, "delta": 1, "response_rate": 0.5}
    frame = cohort("hmm+llo+lag", subjects=24, sessions=3, trials=30, noise=0.12, parameters=values)
    alone, pooled = (run(frame, "hmm+llo+lag", name, pooling=name) for name in ("none", "group"))
    assert pooled.leaderboard["cv_mse"][0] < alone.leaderboard["cv_mse"][0]
    assert (pooled.scores["train_mse"] >= alone.scores["train_mse"] * (1 - 1e-5)).all()
    spread = [
        np.log(each.fitted_values("data", "hmm+llo+lag")[:, 0]).std(axis=0)
        for each in (pooled, alone)
    ]
    assert (spread[0] < spread[1]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "--folds cannot be"),
        ({"pooling": "group"}, "at least 4 subjects"),
        ({"optimizer": "adam"}, "default or quick or powell"),
        ({"jobs": 0}, "--jobs"),
        ({"seed": -1}, "--seed"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(InputError, match=message):
        run(cohort(subjects=2), "delta_rule", **options)


def test_too_many_folds_are_refused_with_the_remedy():
    with pytest.raises(InputError, match=r"501 folds.*--folds 10"):
        run(cohort(subjects=1, sessions=501, trials=2), "delta_rule")


def test_regressors_are_the_fits_behind_the_scores():
    result = run(ragged(), "vkf,change_point+lag")
    held_out = problearn.predict_from("run", held_out=True)
    squares = (held_out["estimate"] - held_out["model_estimate"]) ** 2
    found = squares.groupby([held_out[key] for key in ("model", "subject", "fold")]).mean().dropna()
    expected = result.scores.set_index(["model", "subject", "fold"])["test_mse"].sort_index()
    np.testing.assert_allclose(found, expected, rtol=1e-12)

    fitted = problearn.predict_from(result, "vkf").query("subject == '2'")
    values = dict(zip(result.models["vkf"].parameters, result.fitted_values("data", "vkf")[1, 0]))
    direct = problearn.predict("vkf", ragged().query("subject == '2'"), values)
    for column in ("model_estimate", "volatility_after", "latent_rate_before"):
        np.testing.assert_allclose(fitted[column], direct[column], rtol=1e-12)


def test_a_subject_with_very_few_reports_is_named():
    frame = cohort()
    frame["estimate"] = frame["estimate"].where((frame["subject"] != "2") | (frame["trial"] == 9))
    assert "usual number of reports: '2'." in " ".join(run(frame, "hmm").notes)
