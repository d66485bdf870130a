"""Each optimiser against least squares by linear algebra."""

import numpy as np
import pytest
from support import cohort, run

import problearn


class Line(problearn.Model):
    """Linear in its parameters, so there is one minimum and a formula for it."""

    intercept = problearn.Parameter(0.1, 0.5)
    slope = problearn.Parameter(0, 0.5)

    def update(self, outcome):
        return self.intercept + self.slope * outcome


@pytest.mark.parametrize("optimizer", ["default", "quick", "powell"])
def test_every_fold_reaches_the_least_squares_solution(optimizer):
    frame = cohort(subjects=2, sessions=3)
    noise = np.random.default_rng(0).uniform(-0.2, 0.2, len(frame))
    frame = frame.assign(estimate=0.3 + 0.25 * frame["outcome"] + noise)
    result = run(frame, [Line], optimizer=optimizer, jobs=1)
    (model,) = result.models
    fitted = result.fitted_values("data", model)

    assert fitted.shape == (2, 4, 2)
    for subject, fold in np.ndindex(2, 4):
        training = frame.query(f"subject == '{subject + 1}' and session != '{fold}'")
        slope, intercept = np.polyfit(training["outcome"], training["estimate"], 1)
        np.testing.assert_allclose(fitted[subject, fold], [intercept, slope], atol=1e-3)


def test_quick_recovers_a_learning_rate_from_reports_without_noise():
    frame = cohort(subjects=1, noise=0, parameters={"learning_rate": 0.137})
    result = run(frame, "delta_rule", optimizer="quick", jobs=1)
    np.testing.assert_allclose(result.parameters["value"], 0.137, rtol=1e-3)
