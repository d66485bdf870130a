"""Simulated subjects with a response, cues, conditions and groups."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from support import model_file, run

import problearn
from problearn import InputError
from problearn.data.outcomes import simulate_task
from problearn.workflows.simulate import simulated_responses

SHORT = replace(problearn.TASKS["foucault"], sessions=4, trials=60)


def delta_rule(frame, keys=("subject", "session")):
    """The belief after each row's outcome, at the row's generating rate."""
    beliefs, found = {}, []
    for key, outcome, rate in zip(
        zip(*(frame[name] for name in keys)), frame["outcome"], frame["generating_learning_rate"]
    ):
        before = beliefs.get(key, 0.5)
        beliefs[key] = before + rate * (outcome - before)
        found.append(beliefs[key])
    return pd.Series(found)


def steps(frame):
    return frame.groupby(["subject", "session"])["estimate"].diff().dropna().abs().round(2)


def test_step_moves_about_as_often_and_as_far_as_people_in_foucault2024():
    sizes = steps(problearn.simulate("hmm", subjects=60, response="step"))
    assert (sizes > 0).mean() == pytest.approx(0.63, abs=0.1)
    assert sizes[sizes > 0].median() == pytest.approx(0.05, abs=0.021)


def test_a_subject_does_not_depend_on_the_others_or_on_how_the_response_is_named():
    few = problearn.simulate("hmm+step", SHORT, subjects=2)
    more = problearn.simulate("hmm", SHORT, subjects=3, response="step")
    pd.testing.assert_frame_equal(few, more[: len(few)])


def test_a_choice_follows_the_belief_before_its_own_outcome_and_cue():
    values = {"slope": 2, "bias": 0.5, "stickiness": 0, "lapse": 0, "learning_rate": 0.4}
    frame = problearn.simulate(
        "delta_rule", replace(SHORT, cues=2), subjects=40, response="softmax", parameters=values
    )
    keys = ["subject", "session", "cue"]
    before = delta_rule(frame, keys).groupby([frame[key] for key in keys]).shift(fill_value=0.5)
    chance = expit(2 * logit(before) + 0.5)
    residuals = (frame["choice"] - chance).groupby([frame["outcome"], chance > 0.5]).mean()
    assert residuals.abs().max() < 0.025
    assert problearn.read_table(frame).has_choices and "estimate" not in frame


def test_a_response_in_a_file_reads_its_parameter():
    source = """
        from problearn import Exactly, Parameter, Response

        class Shrunk(Response):
            share = Parameter(0, 1)

            def distribution(self, belief):
                return Exactly(self.share * belief)
    """
    frame = problearn.simulate("delta_rule", SHORT, subjects=2, response=model_file(source))
    expected = frame["generating_share"] * delta_rule(frame)
    np.testing.assert_allclose(frame["estimate"], expected, atol=0.005 + 1e-9)


def test_each_cue_has_a_sequence_of_its_own_in_shuffled_rounds():
    design = replace(problearn.TASKS["reversal"], sessions=2, trials=599, cues=3)
    frame = simulate_task(design, 2, seed=0).to_frame()
    rounds = frame.groupby(["subject", "session", (frame["trial"] - 1) // 3])["cue"]
    assert (rounds.nunique() == rounds.size()).all() and rounds.first().nunique() == 3
    for _, own in frame.groupby(["subject", "session", "cue"]):
        blocks = own["outcome"].to_numpy()[:180].reshape(9, 20).mean(axis=1)
        assert tuple(blocks) == design.schedule[:9]


@pytest.mark.parametrize("between", [False, True])
def test_an_effect_multiplies_the_parameter_that_makes_the_reports(between):
    options = {"subjects": 6, "effect": {"learning_rate": 1.5}, "between": between}
    frame = problearn.simulate("delta_rule", SHORT, **options)
    np.testing.assert_allclose(frame["estimate"], delta_rule(frame))
    plain = problearn.simulate("delta_rule", SHORT, subjects=6)
    factors = frame["generating_learning_rate"] / plain["generating_learning_rate"]
    changed = frame["group" if between else "condition"] == "changed"
    np.testing.assert_allclose(factors, np.where(changed, 1.5, 1))
    assert changed.mean() == changed[frame["session"] == "1"].mean() == 0.5
    assert (changed.groupby(frame["subject"]).nunique() == 2 - between).all()


def test_an_effect_can_vary_over_subjects_and_stays_within_bounds():
    design = replace(SHORT, sessions=2, trials=2)
    for factor in (1.2, 5):
        frame = problearn.simulate(
            "delta_rule", design, subjects=300, effect={"learning_rate": factor}, effect_sd=0.2
        )
        rates = frame.pivot_table("generating_learning_rate", "subject", "condition")
        logs = np.log(rates["changed"] / rates["baseline"])
        assert (logs.mean(), logs.std()) == pytest.approx((np.log(factor), 0.2), abs=0.035)
        assert rates["changed"].max() <= 0.9


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"response": "step", "noise": 0.1}, "noise of its own"),
        ({"effect": {"rate": 2}}, "does not have"),
        ({"effect": {"hazard": -1}}, "above 0"),
        ({"effect": {"hazard": 1e4}}, "past a bound"),
        ({"between": True}, "Give one"),
        ({"task": "reversal", "effect": {"hazard": 2}}, "a session for each"),
    ],
)
def test_options_that_cannot_work_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        problearn.simulate("hmm", subjects=2, **options)


def test_responses_drawn_from_fits_move_as_each_subject_did():
    frame = problearn.simulate(
        "delta_rule", replace(SHORT, trials=200), subjects=6, response="step"
    )
    frame.loc[::7, "estimate"] = np.nan
    fitted = run(frame, "delta_rule", score="likelihood")
    drawn = simulated_responses(fitted, "data", "delta_rule", 1)
    assert (np.isnan(drawn) == frame["estimate"].isna()).all()
    moves = [
        (steps(each.dropna()) > 0).groupby(frame["subject"]).mean()
        for each in (frame, frame.assign(estimate=drawn))
    ]
    assert moves[0].std() > 0.1
    np.testing.assert_allclose(*moves, atol=0.1)
    assert np.nanmax(abs(drawn - simulated_responses(fitted, "data", "delta_rule", 2))) > 0
