"""The response stages against values worked out by hand, and against the models they nest."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import problearn

OUTCOMES = np.random.default_rng(0).integers(2, size=60)
STILL = {"response_rate": 0.25, "urgency": 0, "nudge": 0, "pull": 0}


class Sure(problearn.Model):
    belief = problearn.Parameter(0, 1)

    def update(self, outcome):
        return self.belief


def reports(stage, outcomes, belief, **values):
    trials = pd.DataFrame({"subject": 1, "session": 1, "outcome": outcomes})
    return problearn.predict((Sure, stage), trials, {"belief": belief, **values})["model_estimate"]


@pytest.mark.parametrize(
    ("belief", "values", "expected"),
    [
        # Up by half of 0.2; a quarter of the way back, and down by as much.
        (0.5, {"nudge": 0.2}, [0.6, 0.475]),
        (0.5, {"nudge": -0.2}, [0.4, 0.525]),
        # A fifth of the way to 1; a quarter of the way back, and a fifth of the way to 0.
        (0.5, {"pull": 0.2}, [0.6, 0.455]),
        (0.5, {"pull": -0.2}, [0.4, 0.505]),
        # 0.25 + 0.4 of a gap of 0.4, and then 0.25 + 0.14 of a gap of 0.14, up or down.
        (0.9, {"urgency": 1}, [0.76, 0.8146]),
        (0.1, {"urgency": 1}, [0.24, 0.1854]),
        # No more than the whole gap is closed, and the slider stops at its ends.
        (0.9, {"urgency": 4}, [0.9, 0.9]),
        (0.9, {"urgency": 4, "nudge": 0.3}, [1, 0.785]),
        (0.1, {"urgency": 4, "nudge": 0.3}, [0.25, 0]),
    ],
)
def test_the_slider_after_a_one_and_then_a_zero(belief, values, expected):
    found = reports("slider", [1, 0], belief, **STILL | values)
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_without_urgency_the_slider_is_a_linear_filter_of_the_outcomes():
    rate, nudge, pull = 0.3, 0.04, 0.1
    found = reports("slider", OUTCOMES, 0.5, response_rate=rate, urgency=0, nudge=nudge, pull=pull)
    expected = 0.5 + lfilter([nudge + pull], [1, rate + pull - 1], OUTCOMES - 0.5)
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_a_lag_closes_its_gap_geometrically_and_the_slider_nests_it():
    expected = 0.9 - 0.4 * 0.75 ** np.arange(1, len(OUTCOMES) + 1)
    np.testing.assert_allclose(reports("lag", OUTCOMES, 0.9, response_rate=0.25), expected)
    np.testing.assert_allclose(reports("slider", OUTCOMES, 0.9, **STILL), expected)


@pytest.mark.parametrize(
    ("belief", "gamma", "delta", "odds"), [(0.75, 2, 1, 9), (0.2, 0.5, 3, 1.5), (0, 1, 2, 2e-6)]
)
def test_llo_raises_the_odds_to_a_power_and_multiplies_them(belief, gamma, delta, odds):
    (found,) = reports("llo", [1], belief, gamma=gamma, delta=delta)
    assert found / (1 - found) == pytest.approx(odds, rel=1e-5)
