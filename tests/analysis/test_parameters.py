from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from analysis.synthetic import BOTH, delta_rule, make_dataset, make_model, make_run
from scipy import stats

from problearn.analysis.groups import group_parameters, group_winners
from problearn.analysis.inputs import Unavailable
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


def grouped_run(values):
    """Two groups, in which every model's unpooled rates are `values`."""
    groups = tuple(np.repeat(["a", "b"], len(values) // 2))
    run = make_run(
        make_dataset(subjects=len(values), lengths=(20, 20), groups=groups), scored_by=BOTH
    )
    fits = run.unpooled_likelihood_parameters.copy()
    fits.loc[fits["parameter"] == "rate", "value"] = np.tile(values, len(run.models))
    return replace(run, unpooled_likelihood_parameters=fits)


def test_groups_are_compared_on_unpooled_fits_and_corrected_within_a_model():
    values = np.random.default_rng(0).uniform(0.1, 0.5, 14) + np.repeat([0, 0.3], 7)
    table = group_parameters(grouped_run(values), "lab").query("parameter == 'rate'")
    p = stats.ranksums(values[:7], values[7:]).pvalue
    np.testing.assert_allclose(table[["p", "p_holm"]], [[p, 2 * p]] * 6)
    np.testing.assert_allclose(table["median"], [*np.median(values.reshape(2, 7), axis=1)] * 3)


def test_rounding_at_a_bound_is_no_group_difference():
    table = group_parameters(grouped_run(1 - 1e-9 * np.arange(10)), "lab")
    assert table["p"].isna().tolist() == (table["parameter"] == "rate").tolist()


def test_groups_are_not_compared_on_least_squares():
    with pytest.raises(Unavailable, match="--score both"):
        group_parameters(one_model_run(np.linspace(0.1, 1, 4), groups=tuple("aabb")), "lab")


def test_a_varied_parameter_is_described_in_each_condition():
    run = grouped_run(np.linspace(0.1, 1, 4))
    fits = run.likelihood_parameters
    rates = fits[fits["parameter"] == "rate"]
    parts = [rates.assign(condition=name, value=v) for name, v in (("drug", 0.1), ("placebo", 0.3))]
    run = replace(run, likelihood_parameters=pd.concat([fits.drop(rates.index), *parts]))
    table = parameter_summary(run, "lab", "likelihood").query("model == 'hmm'")
    assert table["condition"].tolist() == ["drug", "placebo", ""]
    assert table["median"][:2].tolist() == [0.1, 0.3]
    assert (run.fitted_values("lab", "hmm", "likelihood", "placebo")[:, 0, 0] == 0.3).all()


def test_winners_by_group_match_fishers_exact_test():
    data = make_dataset(subjects=12, groups=tuple("aaaaaabbbbbb"))
    fast = np.isin(data.subject_of_trial(), [0, 1, 2, 3, 4, 11])
    reports = np.where(fast, delta_rule(data, 0.3), delta_rule(data, 0.1))
    table = group_winners(make_run(replace(data, estimate=reports)), "lab")
    assert table.query("model == 'mixture'")["subjects_best"].tolist() == [5, 1]
    assert table["p"][0] == pytest.approx(stats.fisher_exact([[5, 1], [1, 5]]).pvalue, abs=0.015)
