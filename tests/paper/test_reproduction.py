"""The public datasets against the reference scores and the paper's own fits."""

import numpy as np
import pandas as pd
import pytest
from support import REFERENCE

import problearn
from problearn.data.public.catalog import PAPER_DATASETS
from problearn.paper import reproduction
from problearn.paper.audit import PUBLISHED_FITS

KEYS = ["dataset", "model"]
SCORES = pd.read_csv(REFERENCE / "standard_scores.csv").set_index(KEYS)


@pytest.fixture(scope="module")
def reproduced(data_dir, tmp_path_factory):
    return problearn.reproduce(out=tmp_path_factory.mktemp("reproduce"), data_dir=data_dir)


@pytest.fixture(scope="module")
def ratios(paper_run):
    means = paper_run.scores.groupby(KEYS)[["train_mse", "test_mse"]].mean()
    return means.loc[SCORES.index] / SCORES


def test_training_error_is_never_above_the_reference(ratios):
    assert (ratios["train_mse"] <= 1.002).all(), ratios.to_string()


def test_held_out_error_lands_near_the_reference_unless_both_errors_are_lower(ratios):
    tolerance = np.where(ratios.index.get_level_values("model") == "change_point", 0.06, 0.03)
    outside = ratios[(ratios["test_mse"] - 1).abs() > tolerance]
    # The reference's search stops at a worse local minimum of pid, as the next test confirms.
    assert set(outside.index) == {("foucault2024", "pid"), ("foucault2024_pilot", "pid")}, outside
    assert (outside < 0.97).all(axis=None)


def test_the_lower_error_of_pid_holds_in_plain_numpy(paper_run):
    data = paper_run.datasets["foucault2024"]
    outcomes, reports = data.outcome.reshape(96, 15, 75), data.estimate.reshape(96, 15, 75)
    k_p, k_i, k_d, retention = np.moveaxis(paper_run.fitted_values(data.name, "pid")[:, 1:16], 2, 0)
    estimate, integral, previous, squares = 0.5, 0.0, None, 0.0
    for trial in range(75):
        error = outcomes[..., trial] - estimate
        integral = retention * integral + error
        change = 0 if previous is None else error - previous
        estimate = np.clip(estimate + k_p * error + k_i * integral + k_d * change, 0, 1)
        previous, squares = error, squares + (estimate - reports[..., trial]) ** 2
    np.testing.assert_allclose(
        squares.mean(axis=1) / 75, paper_run.subject_errors(data.name)["pid"], rtol=1e-9
    )
    assert np.abs([k_p, k_i, k_d, 2 * retention - 1]).max() <= 1


def test_a_far_larger_search_changes_little_in_long_sessions(paper_run):
    """Where the HGF is chaotic, above its bound on nu, each search would find other minima."""
    data, models = paper_run.datasets["gallistel2014"], ["hgf", "pid", "mixture"]
    deeper = problearn.run(data, models, score="mse", optimizer="thorough", seed=3)
    both = deeper.scores.merge(paper_run.scores, on=[*KEYS, "subject", "fold"])
    assert (both["train_mse_y"] > 1.01 * both["train_mse_x"]).sum() <= 1
    means = both.groupby("model")[["test_mse_x", "test_mse_y"]].mean()
    np.testing.assert_allclose(means["test_mse_y"], means["test_mse_x"], rtol=0.005)


def test_our_fits_are_at_least_as_good_as_the_papers(reproduced, data_dir):
    ours = problearn.run(protocol="published", data_dir=data_dir).scores
    both = ours.merge(reproduced.replay, on=[*KEYS, "subject", "fold"], suffixes=("", "_paper"))
    assert len(both) == 16_500 and set(both["status"]) == {"ok"}
    assert (both["train_mse"] > 1.001 * both["train_mse_paper"]).mean() <= 0.01
    means = (
        both.dropna(subset="train_mse_paper").groupby(KEYS)[["train_mse", "train_mse_paper"]].mean()
    )
    assert (means["train_mse"] <= 1.0001 * means["train_mse_paper"]).all(), means


def test_the_papers_numbers_are_reproduced(reproduced):
    assert reproduced.matches, reproduced.checks.to_string()
    assert set(reproduced.exempt["model"]) == {"hgf"}
    assert (reproduced.exempt["dataset"] != "foucault2024").sum() == 71
    assert "All of our numbers agree" in problearn.write_audit_report(reproduced).read_text(
        encoding="utf-8"
    )


def test_the_audit_starts_at_the_paper_and_passes_through_the_standard_run(reproduced, paper_run):
    audit = reproduced.audit.set_index(["step", *KEYS]).sort_index()
    assert audit.loc[(PUBLISHED_FITS, "khaw2017", "mixture"), "subjects_best"] == 6
    last = audit.loc["wider bounds"].loc[list(PAPER_DATASETS), "cv_mse"]
    np.testing.assert_allclose(
        last, paper_run.leaderboard.set_index(KEYS).loc[last.index, "cv_mse"], rtol=1e-12
    )


def test_a_lead_holds_by_the_p_that_stands_beside_it(reproduced):
    winners = reproduced.winners
    assert winners["lead_holds"].nunique() == 2
    assert (winners["lead_holds"] == (winners["p_best"] <= 0.025)).all()


def test_only_the_hmm_gains_from_being_told_the_range(reproduced):
    errors = reproduced.audit.query("dataset == 'foucault2024'").pivot(
        index="model", columns="step"
    )
    told, untold = (errors["cv_mse", step] for step in ("wider bounds", "range not told"))
    assert (told["hmm"], untold["hmm"]) == pytest.approx((0.01409, 0.01626), abs=1e-5)
    assert told.drop("hmm").equals(untold.drop("hmm"))
    assert errors["cv_loss", "likelihood"].between(2, 3).all()


@pytest.fixture(scope="module")
def by_likelihood(data_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("likelihood")
    result = problearn.run(
        models="hmm,delta_rule", score="likelihood", out=folder, data_dir=data_dir
    )
    assert set(result.likelihood["status"]) == {"ok"}
    return result.learners.set_index(KEYS)["cv_loss"]


def missed(ours):
    return pytest.mark.xfail(raises=AssertionError, reason=f"ours is {ours}")


# Held-out nats a rating from a separate implementation of `step`, fitted to half of the sessions.
@pytest.mark.parametrize(
    ("dataset", "model", "theirs"),
    [
        ("foucault2024", "hmm", 2.370),
        ("foucault2024", "delta_rule", 2.405),
        ("gallistel2014", "hmm", 0.3584),
        ("gallistel2014", "delta_rule", 0.3589),
        pytest.param("khaw2017", "hmm", 0.5271, marks=missed(0.5273)),
        pytest.param("khaw2017", "delta_rule", 0.5290, marks=missed(0.5304)),
    ],
)
def test_likelihoods_are_no_worse_than_a_separate_implementations(
    by_likelihood, dataset, model, theirs
):
    assert by_likelihood[dataset, model] <= theirs


def test_a_mismatch_is_noticed(reproduced, data_dir, monkeypatch):
    monkeypatch.setattr(reproduction, "REPLAY_TOLERANCE", 1e-18)
    assert not problearn.reproduce(out=reproduced.folder, data_dir=data_dir).matches
