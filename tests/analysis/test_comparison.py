import numpy as np
import pandas as pd
import pytest
from analysis.synthetic import BOTH, MODELS, make_dataset, make_model, make_run
from scipy import stats

from problearn.analysis.comparison import (
    factorial_comparison,
    model_comparison,
    pairwise_tests,
    winner_lead,
)
from problearn.analysis.inference import holm, mean_intervals
from problearn.analysis.inputs import Unavailable


def noisy_errors(means, subjects=20, seed=0):
    generator = np.random.default_rng(seed)
    table = (
        1 + generator.random((subjects, 1)) + 0.1 * generator.normal(size=(subjects, len(means)))
    )
    return pd.DataFrame(table + list(means.values()), columns=list(means))


def test_holm_matches_a_worked_example():
    corrected = holm([0.01, 0.04, np.nan, 0.03, 0.005, 0.9])
    np.testing.assert_allclose(corrected, [0.04, 0.09, np.nan, 0.09, 0.025, 0.9])
    assert holm([0.6, 0.7]).tolist() == [1, 1]


def test_pairwise_tests_match_scipy_on_the_common_subjects():
    errors = noisy_errors({"a": 0, "b": 0.05, "c": 0.2})
    errors.loc[3, "c"] = np.nan
    tests = pairwise_tests(errors)
    assert len(tests) == 3
    for row in tests.itertuples():
        expected = stats.ttest_rel(errors[row.model].drop(3), errors[row.other].drop(3))
        assert (row.t, row.p) == pytest.approx((expected.statistic, expected.pvalue))
        assert (row.low, row.high) == pytest.approx(tuple(expected.confidence_interval()))


def test_a_winner_is_named_only_if_it_beats_every_model():
    assert winner_lead(noisy_errors({"b": 0.5, "a": 0, "c": 1})).winner == "a"
    close = winner_lead(noisy_errors({"a": 0, "b": 0, "c": 1}))
    assert close.winner is None
    assert {close.best, *close.tied} == {"a", "b"}


def test_a_lead_that_holds_only_against_one_model_of_many_names_no_winner():
    errors = noisy_errors({"a": 0} | dict.fromkeys("cdefg", 0.2), subjects=10)
    gap = stats.zscore(np.arange(10), ddof=1) + 2.6 / np.sqrt(10)
    errors["b"] = errors["a"] + 0.01 * gap
    assert winner_lead(np.exp(errors[["a", "b"]])).winner == "a"
    assert winner_lead(np.exp(errors)).tied == ("b",)


def test_rounding_is_never_a_lead_and_the_simpler_model_heads_the_tie():
    errors = noisy_errors({"simple": 0})
    errors["nesting"] = errors["simple"] * (1 - 1e-12)
    lead = winner_lead(errors, {"simple": 1, "nesting": 2})
    assert (lead.best, lead.tied, lead.p_holm) == ("simple", ("nesting",), {"nesting": 1})


@pytest.mark.parametrize("errors", [{"a": [1.0], "b": [9.0]}, {"a": [1.0, 2.0]}])
def test_one_subject_or_one_model_has_no_winner(errors):
    assert winner_lead(pd.DataFrame(errors)).winner is None
    with pytest.raises(Unavailable, match="two"):
        pairwise_tests(pd.DataFrame(errors))


def test_intervals_are_students_without_skew_and_wider_with_it():
    values = pd.DataFrame({"even": [1.0, 2, 3, 4, 5], "skewed": [1.0, 1, 1, 2, 9]})
    found, t = mean_intervals(values), stats.ttest_1samp(values, 0).confidence_interval()
    assert (found["low"]["even"], found["high"]["even"]) == pytest.approx((t.low[0], t.high[0]))
    assert found["low"]["skewed"] < t.low[1] and found["high"]["skewed"] > t.high[1]
    assert (mean_intervals(values, positive=True)["low"] > 0).all()


@pytest.mark.parametrize("score", BOTH)
def test_the_difference_from_the_best_is_paired(score):
    run = make_run(make_dataset(), scored_by=BOTH)
    errors = run.subject_errors("lab", score)
    row = model_comparison(run, "lab", score).set_index("model").loc["mixture"]
    ratio, difference = errors["mixture"] / errors["hmm"], errors["mixture"] - errors["hmm"]
    expected = stats.gmean(ratio) - 1 if score == "mse" else difference.mean()
    assert row["behind_low"] < row["behind"] == pytest.approx(expected)
    assert (row["subjects_behind"], row["ruled_out"]) == (6, True)


def test_model_comparison_leaves_out_a_subject_with_a_failed_fold():
    run = make_run(make_dataset(), failed={"mixture": ["s2"]})
    table = model_comparison(run, "lab").set_index("model")
    np.testing.assert_allclose(table["summed_mse"], 4 * table["cv_mse"])
    assert table["share_best"].to_dict() == {"hmm": 1, "mixture": 0, "delta_rule": 0}
    assert ((table["low"] < table["cv_mse"]) & (table["cv_mse"] < table["high"])).all()


def test_factorial_comparison_ranks_learners_within_their_stages():
    staged = {"delta_rule+lag": 0.2, "hmm+lag": 0.4}
    models = MODELS | {name: (rate, make_model(name)) for name, rate in staged.items()}
    run = make_run(make_dataset(), models)
    table = factorial_comparison(run, "lab").set_index("model")
    means = run.subject_errors("lab").mean()
    assert set(table.index[table["standing"] == "wins"]) == {"hmm", "delta_rule+lag"}
    assert table.loc["hmm+lag", "change"] == pytest.approx(means["hmm+lag"] / means["hmm"] - 1)
    assert set(table.dropna().index) == set(staged)
