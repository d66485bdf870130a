import numpy as np
import pandas as pd
import pytest
from analysis.synthetic import BOTH, MODELS, make_dataset, make_model, make_run
from scipy import stats

from problearn.runs.ranking import best_models, comparable, p_best
from problearn.runs.ruling_out import p_allowing_for_skew, p_by_flips


def errors_of(subjects, shifts=(0, 0.3, 0.6, 1.5)):
    noise = np.random.default_rng(subjects).normal(size=(subjects, len(shifts)))
    return pd.DataFrame(np.exp(0.3 * (noise + shifts)), columns=list("abcd"))


@pytest.mark.parametrize(("subjects", "slack"), [(6, 1e-12), (10, 1e-12), (15, 0.015)])
def test_flips_match_scipys_permutation_test_of_the_largest_t(subjects, slack):
    values = errors_of(subjects)
    found = dict(zip(values, p_by_flips(values.to_numpy())))
    for model in values.columns.drop(values.mean().idxmin()):
        gaps = values.drop(columns=model).rsub(values[model], axis=0).to_numpy().T

        def largest_t(signs, axis, gaps=gaps):
            return stats.ttest_1samp(signs[..., None, :] * gaps, 0, axis=-1).statistic.max(axis=-1)

        expected = stats.permutation_test(
            [np.ones(subjects)],
            largest_t,
            permutation_type="samples",
            n_resamples=np.inf,
            alternative="greater",
        )
        assert found[model] == pytest.approx(expected.pvalue, abs=slack)


@pytest.mark.parametrize("side", [-1, 0, 1])
def test_the_skewed_test_rejects_from_its_edgeworth_quantile_on(side):
    noise = stats.zscore(stats.skewnorm.ppf(np.arange(1, 13) / 13, 5 * side), ddof=1)
    q = stats.t.isf(0.025, 11)
    t = q - stats.skew(noise, bias=False) * (2 * q**2 + 1) / (6 * np.sqrt(12))
    assert p_allowing_for_skew(noise[:, None] + t / np.sqrt(12)) == pytest.approx([0.025])


def test_a_model_that_is_much_better_for_a_few_is_not_ruled_out_on_flips_alone():
    errors = pd.DataFrame({"plain": 5.0, "flexible": [6.0] * 18 + [2.5] * 2})
    assert p_by_flips(errors.to_numpy())[1] < 0.025 < p_best(errors, "likelihood")["flexible"]


def test_errors_are_compared_by_ratio_and_losses_by_difference():
    errors = errors_of(10)
    each_subject = np.arange(1.0, 11)[:, None]
    for score, same in (("mse", errors * each_subject), ("likelihood", errors + each_subject)):
        pd.testing.assert_series_equal(p_best(same, score), p_best(errors, score))
    assert not p_best(errors + each_subject, "mse").equals(p_best(errors, "mse"))


def test_p_does_not_depend_on_the_order_of_subjects_or_models():
    errors = errors_of(40)
    pd.testing.assert_series_equal(
        p_best(errors.iloc[::-1, ::-1], "mse")[::-1], p_best(errors, "mse")
    )


def test_the_model_in_first_place_is_never_ruled_out():
    errors = pd.DataFrame({"steady": [1.1] * 30, "erratic": [1.0] * 29 + [4.5]})
    assert p_best(errors, "mse")["steady"] == 1


@pytest.mark.parametrize("shift", [-3, -1.5, 0])
def test_the_best_model_is_found_at_any_sign_of_the_loss(shift):
    errors = pd.DataFrame({"a": [2.0, 1, 1 + 1e-13], "b": [1.0, 2, 1]}) + shift
    assert best_models(errors, {"a": 1, "b": 2}).tolist() == ["b", "a", "a"]


@pytest.mark.parametrize("score", BOTH)
def test_a_fragile_model_is_set_aside_and_changes_no_other_figure(score):
    data = make_dataset(subjects=20, lengths=(50, 50))
    models = MODELS | {"fragile": (0.21, make_model("fragile"))}
    run = make_run(data, models, failed={"fragile": data.subjects[2:]}, scored_by=BOTH)
    board = run.board("lab", score)
    pd.testing.assert_frame_equal(board[:3], make_run(data, scored_by=BOTH).board("lab", score))
    assert board.loc[3, ["model", "subjects_ranked", "ruled_out"]].tolist() == ["fragile", 0, False]
    assert run.excluded("lab", score) == []


@pytest.mark.parametrize(
    ("failures", "shape"),
    [
        ({"a": range(4)}, (16, 4)),
        ({"a": range(5)}, (20, 3)),
        ({"a": range(4), "b": range(4, 7)}, (17, 3)),
        (dict.fromkeys("abcd", range(15)), (5, 4)),
    ],
)
def test_failures_may_cost_a_fifth_of_the_subjects(failures, shape):
    errors = errors_of(20)
    for model, subjects in failures.items():
        errors.loc[subjects, model] = np.nan
    assert comparable(errors).shape == shape


def test_a_missing_score_has_its_columns_and_no_rows():
    run, both = (make_run(make_dataset(), scored_by=by) for by in (["likelihood"], BOTH))
    assert (run.scored_by, len(run.leaderboard)) == (("likelihood",), 0)
    assert list(run.leaderboard) == list(both.leaderboard)
    assert list(run.learners)[:5] == ["dataset", "model", "cv_loss", "subjects_best", "ruled_out"]


def test_a_model_that_suits_a_few_people_far_better_is_seldom_ruled_out_by_the_rest():
    random = np.random.default_rng(0)
    # Equal means, with a skewness of -2.5.
    gaps = 0.64 - random.gamma(0.64, size=(10, 4000))
    wrongly = [np.mean(p_allowing_for_skew(gaps, unseen) <= 0.025) for unseen in (0, 1.25)]
    assert wrongly[1] < 0.75 * wrongly[0]
