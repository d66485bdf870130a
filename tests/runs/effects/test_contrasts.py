"""Effects against SciPy's tests, and their calibration on values that are far from normal."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from problearn import Parameter
from problearn.runs.effects.contrasts import parameter_effects
from problearn.runs.effects.trimmed import TrimmedFit

RATE, BIAS = {"x": Parameter(1e-4, 0.9, log=True)}, {"x": Parameter(-100, 100)}


def effects(values, parameters=BIAS, groups=None, **covariates):
    """`values` has a row a subject, and a column a condition if there are several."""
    wide = pd.DataFrame(values)
    wide.columns = list("abcdef")[: wide.shape[1]] if wide.shape[1] > 1 else [""]
    long = wide.rename_axis(index="subject", columns="condition").stack().dropna()
    frame = long.rename("value").reset_index().assign(parameter="x")
    groups = None if groups is None else pd.Series(list(groups))
    table = parameter_effects(frame, parameters, groups, pd.DataFrame(covariates))
    return table.set_index("contrast")


def numbers(row):
    return row[["low", "high", "p"]].to_list()


def scipy_s(test):
    return pytest.approx([*test.confidence_interval(), test.pvalue])


@pytest.mark.parametrize("sizes", [(2, 3), (7, 23), (20, 20)])
def test_a_group_effect_is_yuen_s_test_on_the_logarithms(sizes):
    rng = np.random.default_rng(0)
    first, second = rng.uniform(0.1, 0.2, sizes[0]), rng.uniform(0.01, 0.8, sizes[1])
    table = effects(np.r_[first, second], RATE, "p" * sizes[0] + "q" * sizes[1])
    yuen = stats.ttest_ind(np.log(second), np.log(first), equal_var=False, trim=0.2)
    assert list(table["effect"]) == ["group"] and numbers(table.loc["log(q / p)"]) == scipy_s(yuen)


def test_conditions_are_compared_within_subjects_and_interact_with_groups():
    values = np.random.default_rng(1).normal(size=(30, 2))
    table, change = effects(values, groups="p" * 12 + "q" * 18), values[:, 1] - values[:, 0]
    assert list(table["effect"]) == ["group", "condition", "group:condition"]
    yuen = stats.ttest_ind(change[12:], change[:12], equal_var=False, trim=0.2)
    assert numbers(table.loc["q - p : b - a"]) == scipy_s(yuen)
    either = stats.trim_mean(change[:12], 0.2), stats.trim_mean(change[12:], 0.2)
    assert table.loc["b - a", "estimate"] == pytest.approx(np.mean(either))
    assert numbers(effects(values[:4]).loc["b - a"]) == scipy_s(stats.ttest_1samp(change[:4], 0))
    assert table["p_holm"].min() == pytest.approx(min(3 * table["p"].min(), 1))


def test_few_levels_are_compared_in_pairs_and_many_with_the_first():
    values = np.random.default_rng(2).normal(size=(10, 5))
    assert list(effects(values[:, :3]).index) == ["b - a", "c - a", "c - b"]
    assert list(effects(values).index) == ["b - a", "c - a", "d - a", "e - a"]


def test_a_covariate_has_its_slope_and_explains_the_groups_that_differ_in_it():
    rng = np.random.default_rng(3)
    age = rng.uniform(20, 50, 200) + np.repeat([0, 20], 100)
    values = np.exp(0.03 * age - 4 + rng.normal(0, 0.05, 200))
    values[::15] = 1e-4
    groups = "p" * 100 + "q" * 100
    assert effects(values, RATE, groups).loc["log(q / p)", "low"] > 0.4
    table = effects(values, RATE, groups, age=age)
    assert table.loc["log per unit", "estimate"] == pytest.approx(0.03, abs=0.002)
    assert table.loc["log(q / p)", "low"] < 0 < table.loc["log(q / p)", "high"] < 0.06


def test_a_condition_that_one_group_often_lacks_makes_no_group_effect():
    values = np.random.default_rng(4).normal([0, 10], 1, (60, 2))
    values[35:, 1] = np.nan
    table = effects(values, groups="p" * 30 + "q" * 30)
    assert abs(table.loc["q - p", "estimate"]) < 0.5
    assert table.loc[["q - p", "b - a"], "subjects"].to_list() == [60, 35]


def test_what_cannot_be_tested_has_no_p():
    at_bound = 1e-4 * np.r_[np.ones(10), 1.001 + np.arange(10) / 1e4]
    assert effects(at_bound, RATE, "p" * 10 + "q" * 10)["p"].isna().all()
    values = np.random.default_rng(5).normal(size=12)
    table = effects(values, groups="pq" * 6, same=np.full(12, 0.1), coded=[0, 1] * 6)
    assert list(table["p"].isna()) == [False, True, True]
    assert effects(values[:3], groups="ppq").empty
    assert effects(values, {"x": Parameter(1, 1)}, "pq" * 6).empty


def at_bounds(rng, size):
    return np.where(rng.random(size) < 0.15, -9, rng.normal(-2, 0.5, size))


NULLS = {
    "a small group that varies more": lambda rng, group, x: rng.normal(0, 1 + 3 * group),
    "fits at a bound": lambda rng, group, x: at_bounds(rng, len(x)),
    "most fits at a bound": lambda rng, group, x: np.maximum(rng.normal(-0.3, 1, len(x)), 0),
    "spread that grows with the covariate": lambda rng, group, x: rng.normal(0, np.sqrt(x)),
}


@pytest.mark.parametrize("null", NULLS)
def test_false_positives_are_rare(null):
    rng, group, found = np.random.default_rng(6), np.repeat([0, 1], [25, 10]), []
    for _ in range(600):
        x = rng.gamma(3, size=35)
        fit = TrimmedFit(NULLS[null](rng, group, x), group, (x - x.mean())[:, None])
        found.append([fit.contrast(np.array(each)).p < 0.05 for each in ([-1, 1, 0], [0, 0, 1])])
    assert np.mean(found, axis=0).max() <= 0.07
