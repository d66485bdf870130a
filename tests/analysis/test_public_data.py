"""The statistics that Chung & Meyniel report, from their data."""

from functools import cache

import numpy as np
import pytest
from analysis.synthetic import make_run

from problearn.analysis import changes
from problearn.analysis.accuracy import accuracy, distortion
from problearn.analysis.inference import over_subjects
from problearn.data.public.catalog import load_public


@cache
def load(name, data_dir, aligned):
    return load_public(name, data_dir=data_dir, aligned=aligned)


def ideal_observer(data):
    """The forward algorithm on a grid, for all sessions at once."""
    grid = np.arange(20) / 19
    grid = grid[(data.task.low <= grid) & (grid <= data.task.high)]
    hazard, points = data.task.hazard, len(grid)
    transition = np.where(np.eye(points), 1 - hazard, hazard / (points - 1))
    belief, means = np.ones((len(data.sessions), points)), []
    for outcome in data.outcome.reshape(len(belief), -1).T:
        belief = belief @ transition * np.where(outcome[:, None], grid, 1 - grid)
        belief /= belief.sum(axis=1, keepdims=True)
        means.append(belief @ grid)
    return np.transpose(means).ravel()


@pytest.mark.parametrize(
    ("name", "r", "t", "delta", "gamma"),
    [
        ("foucault2024", 0.7975, 55.79, 1.020, 0.891),
        ("gallistel2014", 0.9215, 120.14, 0.971, 0.969),
        ("khaw2017", 0.8823, 44.36, 1.042, 0.884),
    ],
)
def test_accuracy_and_distortion(data_dir, name, r, t, delta, gamma):
    data = load(name, data_dir, False)
    ideal = ideal_observer(data)
    test = over_subjects(accuracy(data, ideal)).loc["r"]
    assert (round(test["mean"], 4), round(test["t"], 2)) == (r, t)
    assert distortion(data, ideal).median(skipna=False).round(3).tolist() == [delta, gamma]


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize(
    ("name", "offset"), [("foucault2024", 3), ("gallistel2014", 8), ("khaw2017", 7)]
)
def test_the_new_probability_takes_over(data_dir, name, offset, aligned):
    weights = changes.update_weights(make_run(load(name, data_dir, aligned)), name, [])
    assert abs(changes.crossing_offsets(weights)[changes.REPORTS] - offset) <= 1


@pytest.mark.parametrize(
    ("name", "aligned", "rises"),
    [
        ("foucault2024", True, True),
        ("gallistel2014", True, True),
        ("khaw2017", False, False),
        ("khaw2017", True, True),
    ],
)
def test_the_learning_rate_rises_unless_khaws_rows_are_unaligned(data_dir, name, aligned, rises):
    run = make_run(load(name, data_dir, aligned))
    table = changes.learning_rate_around_changes(run, name, []).set_index("measure")
    assert (table.loc["mean rise", "low"] > 0) == rises
