"""The default search against slow, exhaustive ones, and where single precision would mislead it."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize
from support import cohort, run

import problearn
from problearn import Model, Parameter


class Underflowing(Model):
    """A delta rule that carries its estimate in units that single precision cannot hold."""

    rate = Parameter(1e-3, 0.9, log=True)

    def start(self):
        self.unit = self.rate * 1e-25 * 1e-25
        self.scaled = 0.5 * self.unit

    def update(self, outcome):
        self.scaled += self.rate * (outcome * self.unit - self.scaled)
        return self.scaled / self.unit


class Cancelling(Model):
    """A delta rule whose estimate is added to a large number and taken out again."""

    rate = Parameter(1e-3, 0.9, log=True)

    def start(self):
        self.shifted = 2e6 + 0.5

    def update(self, outcome):
        self.shifted += self.rate * (outcome + 2e6 - self.shifted)
        return min(max(self.shifted - 2e6, 0), 1)


class Overflowing(Model):
    """A delta rule whose rate passes through exponentials that are large only at the best fit."""

    rate = Parameter(1e-3, 0.9, log=True)

    def start(self):
        self.estimate = 0.5

    def update(self, outcome):
        self.estimate += math.log(math.exp(600 * self.rate)) / 600 * (outcome - self.estimate)
        return self.estimate


@pytest.mark.parametrize("twin", [Underflowing, Cancelling, Overflowing])
def test_a_model_that_needs_double_precision_gets_the_fit_of_its_harmless_twin(twin):
    frame = cohort(subjects=3, parameters={"learning_rate": 0.2})
    result = run(frame, ["delta_rule", twin], jobs=1, score="both")
    for score, tolerance in (("mse", 1e-4), ("likelihood", 3e-3)):
        losses = result.fits(score).folds.groupby(["subject", "model"]).mean(numeric_only=True)
        ours, theirs = losses.filter(like="train_").unstack().to_numpy().T
        np.testing.assert_allclose(ours, theirs, rtol=tolerance)


def test_subnormal_numbers_still_exist_after_a_fit():
    run(cohort(subjects=1), "delta_rule", jobs=1)
    assert np.array([1e-300])[0] * 1e-15 > 0


def training_errors(frame, model):
    """Each subject's squared error at the fit to all trials, and as a function of parameters."""
    result = run(frame, model, jobs=1)
    names, fitted = list(result.models[model].parameters), result.fitted_values("data", model)
    for (_, rows), own in zip(frame.groupby("subject", sort=False), fitted[:, 0]):
        shape = rows["session"].nunique(), -1
        estimates = problearn.compile_model(model, rows["outcome"].to_numpy().reshape(shape))
        reports = rows["estimate"].to_numpy().reshape(shape)

        def errors(values, estimates=estimates, reports=reports):
            return ((estimates(**dict(zip(names, values))) - reports) ** 2).mean(axis=(-2, -1))

        yield errors(own), errors


def test_change_point_is_fitted_as_well_as_by_a_grid_of_ten_thousand_points():
    grid = np.meshgrid(np.geomspace(0.01, 10, 100), np.geomspace(1e-3, 100, 100))
    frame = cohort("hmm", subjects=16, sessions=10, trials=75)
    ratios = [
        ours / errors(np.reshape(grid, (2, -1))).min()
        for ours, errors in training_errors(frame, "change_point")
    ]
    assert np.mean(ratios) < 1


def test_a_narrow_minimum_of_pid_is_found():
    """A small negative gain on a sum that hardly leaks: any more, and the estimate runs off."""
    truth = {"k_p": 0.07, "k_i": -0.0005, "k_d": -0.04, "retention": 0.992}
    design = replace(problearn.TASKS["gallistel"], sessions=3)
    frame = problearn.simulate("pid", design, subjects=6, parameters=truth, noise=0.1)
    frame = frame[["subject", "session", "trial", "outcome", "estimate"]]
    for ours, errors in training_errors(frame, "pid"):
        bounds = [(-1, 1)] * 3 + [(0, 1)]
        near = optimize.minimize(errors, [*truth.values()], method="Nelder-Mead", bounds=bounds)
        assert ours <= 1.001 * near.fun
