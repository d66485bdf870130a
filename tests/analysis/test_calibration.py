"""Small versions of benchmarks/verdicts.py and benchmarks/group_tests.py."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from analysis.synthetic import BOTH


def benchmark(name):
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / name)))


@pytest.fixture(scope="module")
def verdicts():
    return benchmark("verdicts.py")


@pytest.fixture(scope="module")
def population():
    """Skewed errors: subjects differ several times over, and each model fails a few badly."""
    generator = np.random.default_rng(0)
    level = generator.lognormal(-4.4, 0.55, (300, 1))
    misfit = generator.gamma([0.7, 1.5, 2, 4], 0.12, (300, 4))
    return pd.DataFrame(level * (1 + misfit), columns=list("abcd"))


def allowance(rate, count):
    """Two standard errors of a simulated rate."""
    return 2 * np.sqrt(rate * (1 - rate) / count)


@pytest.mark.parametrize("score", BOTH)
def test_a_false_sole_winner_is_rare(verdicts, population, score):
    rates = verdicts.false_winners(population, score, 10, 200)
    assert rates.min() > 0 and rates.max() < 0.06 + allowance(0.06, 200)


def test_the_best_is_kept_and_poor_models_are_not(verdicts, population):
    rates = verdicts.kept_models(population, "mse", 10, 100)
    assert rates["an equal model is kept"] > 0.95 - allowance(0.95, 400)
    assert rates["the real best is kept"] > 0.95 and rates["a real rival is ruled out"] > 0.5


@pytest.mark.parametrize("subjects", [5, 10, 100])
def test_intervals_cover_skewed_errors(verdicts, population, subjects):
    rates = verdicts.coverage(population, "mse", subjects, 3000)
    assert min(rates.values()) > 0.92 and max(rates.values()) < 0.99


def test_model_selection_seldom_names_one_of_equals(verdicts, population):
    assert verdicts.false_selections(-100 * np.log(population.iloc[:, :2]), 20, 60) <= 0.05


def test_a_slow_hand_is_a_slow_learner_to_least_squares_alone():
    groups = benchmark("group_tests.py")
    fits = groups.fits_of_both_groups("a slow or a quick hand", 20)
    found = {
        way: groups.rejections(each.query("parameter == 'learning_rate'"), 10, 30)["learning rate"]
        for way, each in fits.items()
    }
    assert found["likelihood, unpooled"] <= 0.1 and found["least squares, pooled"] > 0.4
