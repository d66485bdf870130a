from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit
from scipy.stats import ks_2samp

from problearn.data.dataset import Task
from problearn.data.outcomes import simulate_task
from problearn.data.report_noise import add_report_noise
from problearn.data.tasks import TASKS, Design
from problearn.errors import InputError


def by_session(data, values):
    return values.reshape(len(data.subjects), -1, data.session_offsets[1])


@pytest.mark.parametrize("name", TASKS)
def test_a_session_depends_only_on_seed_subject_and_number(name):
    few = simulate_task(replace(TASKS[name], sessions=2), 3, seed=1)
    many = simulate_task(replace(TASKS[name], sessions=10), 120, seed=1)
    other = simulate_task(replace(TASKS[name], sessions=2), 3, seed=2)
    for field in ("outcome", "true_probability"):
        expected = by_session(many, getattr(many, field))[:3, :2]
        assert_array_equal(by_session(few, getattr(few, field)), expected)
    assert len(np.unique(many.outcome.reshape(1200, -1), axis=0)) == 1200
    assert (few.outcome != other.outcome).any()
    assert few.simulated and np.isnan(few.estimate).all()


def test_runs_and_changes_match_redrawing():
    data = simulate_task(replace(TASKS["foucault"], trials=130), 300, seed=0)
    hidden = data.true_probability.reshape(-1, 130)
    first_run = (np.diff(hidden) != 0).argmax(axis=1) + 1
    second_level = hidden[np.arange(len(hidden)), first_run]
    rng = np.random.default_rng(0)
    lengths = rng.geometric(0.05, 20_000)
    old, new = rng.uniform(0.1, 0.9, (5000, 1)), rng.uniform(0.1, 0.9, (5000, 300))
    accepted = new[np.arange(5000), (abs(logit(new) - logit(old)) >= np.log(4)).argmax(axis=1)]

    assert (first_run.min(), first_run.max()) == (6, 60)
    assert ks_2samp(first_run, lengths[(lengths >= 6) & (lengths <= 60)]).pvalue > 0.01
    assert ks_2samp(second_level, accepted).pvalue > 0.01
    steps = abs(np.diff(logit(hidden)))
    assert steps[steps > 0].min() >= np.log(4) - 1e-9
    assert_allclose(np.polyfit(data.true_probability, data.outcome, 1), [1, 0], atol=0.01)


@pytest.mark.parametrize("hazard", [0, 0.005, 1])
def test_changes_come_at_the_hazard(hazard):
    data = simulate_task(Design(Task(hazard), 10, 1000), 50, seed=0)
    changed = np.diff(data.true_probability.reshape(-1, 1000)) != 0
    assert changed.mean() == pytest.approx(hazard, rel=0.06)


def test_reversal_blocks_hold_exact_counts():
    ones = simulate_task(TASKS["reversal"], 20, seed=0).outcome.reshape(20, 10, 20).sum(axis=2)
    assert (ones == [16, 16, 4, 16, 4, 16, 4, 4, 4, 4]).all()


@pytest.mark.parametrize(
    ("changes", "subjects", "message"),
    [
        ({"task": Task(0.1, 0.3, 0.7)}, 1, "odds"),
        ({"task": Task()}, 1, "--hazard"),
        ({"min_run": 70}, 1, "max_run"),
        ({"trials": 0}, 1, "trials"),
        ({"schedule": (0.33,)}, 1, "share"),
        ({}, -1, "subjects"),
        ({}, 10**9, "limit"),
        ({"trials": 10**6}, 100, "limit"),
    ],
)
def test_impossible_settings_are_refused(changes, subjects, message):
    with pytest.raises(InputError, match=message):
        simulate_task(replace(TASKS["foucault"], **changes), subjects, seed=0)


def test_noise_is_stationary_and_restarts_in_each_session():
    offsets = np.arange(0, 30_001, 3)
    noisy = add_report_noise(np.full(30_000, 0.5), offsets, 0.05, 0.8, np.random.default_rng(0))
    noise = noisy.reshape(-1, 3) - 0.5
    assert_allclose(noise.std(axis=0), 0.05, rtol=0.03)
    assert_allclose(np.corrcoef(noise.T)[0], [1, 0.8, 0.64], atol=0.02)
    assert abs(np.corrcoef(noise[:-1, 2], noise[1:, 0])[0, 1]) < 0.04


def test_noise_is_clipped_and_keeps_gaps():
    values = np.array([0.1, 0.9, np.nan] * 50)
    noisy = add_report_noise(values, np.array([0, 150]), 0.3, 0.5, np.random.default_rng(0))
    assert (np.nanmin(noisy), np.nanmax(noisy)) == (0, 1)
    assert_array_equal(np.isnan(noisy), np.isnan(values))


@pytest.mark.parametrize("value", [0.02, 0.2, 0.9])
def test_noise_leaves_the_mean_report_where_it_was(value):
    values, offsets = np.full(100_000, value), np.array([0, 100_000])
    noisy = add_report_noise(values, offsets, 0.2, 0, np.random.default_rng(0))
    assert noisy.min() >= 0 and noisy.max() <= 1 and noisy.std() > 0.01
    assert noisy.mean() == pytest.approx(value, abs=0.002)


@pytest.mark.parametrize("schedule", [(0.8,), (0.8, 0.2), (0.8, 0.8, 0.2, 0.5, 0.8)])
def test_a_schedules_hazard_is_how_often_its_probability_changes(schedule):
    design = Design(Task(), 1, 3001, schedule=schedule, block_trials=10)
    changed = np.diff(simulate_task(design, 1, seed=0).true_probability) != 0
    assert Design.hazard_of(schedule, 10) == pytest.approx(changed.mean())
