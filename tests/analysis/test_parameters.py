from dataclasses import replace

import numpy as np
import pytest
from analysis.synthetic import delta_rule, make_dataset, make_model, make_run
from scipy import stats

from problearn.analysis.groups import group_parameters, group_winners
from problearn.analysis.parameters import fitted_parameters, parameter_summary
from problearn.models.parameter import Parameter


def one_model_run(values, **fields):
    parameters = {"rate": Parameter(0.001, 1, log=True), "fixed": Parameter(2, 2)}
    data = make_dataset(subjects=len(values), lengths=(20, 20), **fields)
    run = make_run(data, {"m": (0.2, make_model("m", parameters=parameters))})
    fits = run.parameters.copy()
    fits.loc[(fits["fold"] == 0) & (fits["parameter"] == "rate"), "value"] = values
    return replace(run, parameters=fits)


def test_bounds_are_judged_on_the_search_scale():
    fits = fitted_parameters(one_model_run([0.001, 0.0015, 0.5, 0.9999, np.nan]), "lab")
    assert fits["bound"].tolist() == ["lower", "", "", "upper"]
    assert set(fits["parameter"]) == {"rate"}


def test_spread_and_reliability_match_their_formulas():
    run = one_model_run(np.linspace(0.1, 1, 12))
    odd, even = run.halves.query("parameter == 'rate'")["value"].to_numpy().reshape(12, 2).T
    r = stats.spearmanr(odd, even).statistic
    row = parameter_summary(run, "lab").iloc[0]
    assert row["reliability"] == pytest.approx(2 * r / (1 + r))
    assert row["fold_sd"] == pytest.approx(np.median(np.abs(odd - even)) / np.sqrt(2))
    assert (row["median"], row["at_lower"], row["at_upper"]) == pytest.approx((0.55, 0, 1))


def test_two_groups_parameters_match_the_rank_sum_test():
    values = np.random.default_rng(0).uniform(0.1, 0.5, 14) + np.repeat([0, 0.2], 7)
    table = group_parameters(one_model_run(values, groups=("a",) * 7 + ("b",) * 7), "lab")
    np.testing.assert_allclose(table["p"], stats.ranksums(values[:7], values[7:]).pvalue)
    np.testing.assert_allclose(table["median"], np.median(values.reshape(2, 7), axis=1))


def test_rounding_at_a_bound_is_no_group_difference():
    run = one_model_run(1 - 1e-9 * np.arange(10), groups=tuple("aaaaabbbbb"))
    assert group_parameters(run, "lab")["p"].isna().all()


def test_winners_by_group_match_fishers_exact_test():
    data = make_dataset(subjects=12, groups=tuple("aaaaaabbbbbb"))
    fast = np.isin(data.subject_of_trial(), [0, 1, 2, 3, 4, 11])
    reports = np.where(fast, delta_rule(data, 0.3), delta_rule(data, 0.1))
    table = group_winners(make_run(replace(data, estimate=reports)), "lab")
    assert table.query("model == 'mixture'")["subjects_best"].tolist() == [5, 1]
    assert table["p"][0] == pytest.approx(stats.fisher_exact([[5, 1], [1, 5]]).pvalue, abs=0.015)
