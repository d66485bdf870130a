"""The learners beyond the paper's, each against a computation of another kind."""

import math
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit

import problearn
from problearn import Overrides, Task, compile_model
from problearn.compiler.preparation import probe_outcomes
from problearn.models.learners import behrens

SHORT = np.array([1, 1, 0, 1, 0, 0, 0])


def predicted(model, outcomes, values=None, **settings):
    trials = pd.DataFrame({"subject": 1, "session": 1, "outcome": outcomes})
    return problearn.predict(model, trials, values, overrides=Overrides(settings=settings))


def sessions(task, count):
    design = replace(problearn.TASKS[task], sessions=count)
    return problearn.simulate("constant", design, subjects=1).outcome.to_numpy().reshape(count, -1)


def test_dual_rate_is_a_sum_of_discounted_ones():
    outcomes = probe_outcomes(60)
    kept = np.where(outcomes, 1 - 0.3, 1 - 0.1)
    expected = 0.5 * kept.prod() + sum(0.3 * kept[t + 1 :].prod() for t in outcomes.nonzero()[0])
    found = compile_model("dual_rate", outcomes)(rate_after_one=0.3, rate_after_zero=0.1)
    assert found[-1] == pytest.approx(expected, abs=1e-13)


def test_kalman_equals_conditioning_a_gaussian_random_walk():
    outcomes, times = probe_outcomes(30), np.arange(1, 31)
    walk = 0.1 + 0.02 * np.minimum.outer(times, times)
    weights = np.linalg.solve(walk + 0.25 * np.eye(30), walk[-1])
    found = predicted("kalman", outcomes, {"drift": 0.02, "initial_variance": 0.1}).iloc[-1]
    assert found.model_estimate == pytest.approx(0.5 + weights @ (outcomes - 0.5), abs=1e-12)
    assert found.variance_after == pytest.approx(walk[-1, -1] - weights @ walk[-1], abs=1e-12)


def test_reversal_hmm_equals_enumeration_of_every_path():
    chances = np.array(list(product([0.2, 0.8], repeat=len(SHORT) + 1)))
    weights = np.where(np.diff(chances) == 0, 0.85, 0.15).prod(axis=1)
    weights *= np.where(SHORT, chances[:, :-1], 1 - chances[:, :-1]).prod(axis=1)
    found = predicted("reversal_hmm", SHORT, {"hazard": 0.15, "noise": 0.2}).iloc[-1]
    assert found.model_estimate == pytest.approx(np.average(chances[:, -1], weights=weights))
    assert found.high_state_after == pytest.approx(
        np.average(chances[:, -2] > 0.5, weights=weights)
    )


@pytest.mark.parametrize(("task", "count"), [("foucault", 8), ("gallistel", 2)])
@pytest.mark.parametrize("median", [0.003, 0.1])
def test_adaptive_hmm_is_near_the_average_of_hmms_under_a_continuous_prior(task, count, median):
    """Each of 200 HMMs is weighed by how well it has predicted, from its estimates alone."""
    outcomes, scores = sessions(task, count), np.linspace(-5, 5, 200)
    hazards = expit(logit(median) + 1.5 * scores)
    each = compile_model("hmm", outcomes)(hazard=hazards).reshape(200, count, -1)
    before = np.concatenate([np.full((200, count, 1), 0.5), each[..., :-1]], axis=2)
    chance = 0.5 + (1 - hazards * 20 / 19)[:, None, None] * (before - 0.5)
    logs = np.log(np.where(outcomes, chance, 1 - chance)).cumsum(axis=2)
    logs -= scores[:, None, None] ** 2 / 2
    expected = np.average(each, axis=0, weights=np.exp(logs - logs.max(axis=0)))
    found = compile_model("adaptive_hmm", outcomes)(prior_hazard=median)
    assert np.sqrt(np.mean((found - expected) ** 2)) < 0.002


def test_adaptive_hmm_with_one_hazard_is_the_hmm():
    outcomes, task = probe_outcomes(200), Task(None, 0.1, 0.9)
    single = Overrides(settings={"hazard_points": 1})
    found = compile_model("adaptive_hmm", outcomes, task=task, overrides=single)(prior_hazard=0.07)
    np.testing.assert_allclose(found, compile_model("hmm", outcomes, task=task)(hazard=0.07))


def test_adaptive_hmm_learns_the_pace_of_regular_reversals():
    def learnt(period):
        outcomes = np.random.default_rng(0).random(600) < 0.1 + 0.8 * (np.arange(600) // period % 2)
        found = predicted("adaptive_hmm", outcomes.astype(int), {"prior_hazard": 0.03})
        return found.hazard_after.iloc[-1]

    assert learnt(150) < 0.02 and learnt(10) > 0.08


def test_behrens_equals_a_particle_filter_of_its_continuous_model():
    generator, count = np.random.default_rng(0), 100_000
    outcomes = np.r_[np.ones(9), 0, np.ones(8), np.zeros(7), 1, 1, 0, 1, 1, 1].astype(int)
    low, high = -math.log(1000), -math.log(2)
    r, v = generator.random(count), generator.uniform(low, high, count)
    pace, expected = stats.loguniform(0.005, 5).rvs(count, generator), []
    for outcome in outcomes:
        weights = (r if outcome else 1 - r) / np.mean(r if outcome else 1 - r)
        expected.append([np.mean(weights * each) for each in (r, v, np.log(weights))])
        kept = weights.cumsum().searchsorted(np.arange(count) + 0.5)
        r, v, pace = r[kept], v[kept], pace[kept]
        v = high - abs((generator.normal(v, pace) - low) % (2 * (high - low)) - (high - low))
        r = generator.beta(1 + r * np.exp(-v), 1 + (1 - r) * np.exp(-v))
    found = predicted("behrens", outcomes)
    errors = abs(
        found[["model_estimate", "volatility_after", "update_size_after"]] - np.array(expected)
    )
    assert (errors.max() < [0.006, 0.06, 0.012]).all(), errors.max()


@pytest.mark.parametrize(("task", "count"), [("foucault", 4), ("gallistel", 1)])
def test_doubling_every_grid_of_behrens_hardly_moves_it(task, count):
    outcomes = sessions(task, count)
    doubled = {"probability_points": 96, "volatility_points": 24, "pace_points": 12}
    fine = compile_model("behrens", outcomes, overrides=Overrides(settings=doubled))()
    errors = compile_model("behrens", outcomes)() - fine
    assert np.sqrt(np.mean(errors**2)) < 0.001 and abs(errors).max() < 0.01


def test_behrens_filters_a_sequence_once_however_often_it_is_asked(monkeypatch):
    calls, real = [], behrens._filter
    monkeypatch.setattr(behrens, "_filter", lambda *given: calls.append(1) or real(*given))
    model = compile_model("behrens+lag", probe_outcomes(37, seed=41))
    first = model(response_rate=0.5)
    model(response_rate=[0.2, 0.9])
    np.testing.assert_array_equal(model(response_rate=0.5), first)
    assert len(calls) == 1
