from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd
import pytest
from analysis.synthetic import (
    BOTH,
    as_choices,
    delta_rule,
    interleaved,
    make_dataset,
    make_model,
    make_run,
    repeated,
)

from problearn.analysis.fit_checks.ceiling import noise_ceiling
from problearn.analysis.fit_checks.predictive import predictive_checks
from problearn.analysis.inputs import REPORTS, Unavailable
from problearn.errors import InputError
from problearn.workflows import simulate


def checks(data, monkeypatch, draw):
    monkeypatch.setattr(simulate, "simulated_responses", lambda *_: draw())
    table = predictive_checks(make_run(data, scored_by=["likelihood"]), "lab", ["hmm"])
    return table.set_index(["source", "measure", "bin"]).sort_index()


def test_moves_steps_and_holds_match_a_loop_over_each_cue(monkeypatch):
    data = interleaved(make_dataset(missing=0.3, noise=0.01))
    data = replace(data, estimate=(data.estimate * 5).round() / 5)
    found, expected = checks(data, monkeypatch, lambda: 0 * data.estimate), []
    for _, rows in data.to_frame().dropna().groupby("subject"):
        streams = [list(part) for _, part in rows.groupby(["session", "cue"])["estimate"]]
        steps = np.concatenate([abs(np.diff(stream)) for stream in streams]).round(6)
        holds = np.array([len(list(run)) for stream in streams for _, run in groupby(stream)])
        expected.append(
            [
                np.mean(steps > 0),
                np.mean(steps[steps > 0] == 0.2),
                np.mean((holds > 2) & (holds <= 4)),
            ]
        )
    people = found.loc[REPORTS, "mean"][[("moves", "moved"), ("step", "≤.2"), ("hold", "≤4")]]
    np.testing.assert_allclose(people, np.mean(expected, axis=0))
    assert found.loc[("hmm", "moves", "moved"), "excess"] == pytest.approx(-people.iloc[0])


def test_choices_have_switches_and_runs_but_no_steps(monkeypatch):
    data = as_choices(make_dataset())
    found = checks(data, monkeypatch, lambda: np.arange(3600) % 2.0).loc["hmm", "mean"]
    assert (found["moves", "moved"], found["hold", "1"], "step" in found) == (1, 1, False)


def test_a_fit_that_cannot_be_simulated_says_why(monkeypatch):
    def refuse():
        raise InputError("The model's code is not at hand.")

    with pytest.raises(Unavailable, match="not at hand"):
        checks(make_dataset(), monkeypatch, refuse)


def test_the_floor_of_two_sessions_is_half_their_squared_difference():
    data = repeated(make_dataset(lengths=(200, 200), missing=0.2))
    first, second = data.estimate.reshape(6, 2, 200).transpose(1, 0, 2)
    table = noise_ceiling(make_run(data), "lab").set_index("model")
    assert table["floor"]["hmm"] == pytest.approx(np.nanmean((first - second) ** 2 / 2, 1).mean())
    squares = ((data.estimate - delta_rule(data, 0.3)) ** 2).reshape(6, 2, 200).mean(axis=1)
    assert table["mse"]["mixture"] == pytest.approx(np.nanmean(squares, axis=1).mean())


def test_the_true_model_explains_all_however_noisy_and_sticky_the_hand():
    data = repeated(make_dataset(subjects=60, noise=0))
    drift = np.random.default_rng(0).uniform(-0.15, 0.15, len(data.trial) // 10).repeat(10)
    truth = 0.2 + 0.6 * data.estimate
    estimates = {"true": lambda _: truth, "flat": lambda _: 0 * truth + truth.mean()}
    models = {name: (each, make_model(name)) for name, each in estimates.items()}
    table = noise_ceiling(make_run(replace(data, estimate=truth + drift), models), "lab")
    assert table["floor"][0] == pytest.approx(0.3**2 / 12, rel=0.05)
    assert table["low"][0] < 1 < table["high"][0] < 1.03
    assert table["explained"][1] == pytest.approx(0, abs=0.03)


def test_repeats_are_found_among_cues():
    data = repeated(make_dataset())
    together = noise_ceiling(make_run(interleaved(data), scored_by=BOTH), "lab")
    pd.testing.assert_frame_equal(together, noise_ceiling(make_run(data), "lab"))


def test_without_repeats_there_is_no_ceiling():
    with pytest.raises(Unavailable, match="twice"):
        noise_ceiling(make_run(make_dataset()), "lab")
