import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from analysis.synthetic import BOTH, autoregressive, make_dataset, make_model, make_run
from scipy import special, stats

from problearn.analysis.evidence import effective_trials, log_evidence
from problearn.analysis.selection import model_selection


def textbook_selection(evidence):
    """The published updates and free energy, term by term, with exceedance by sampling."""
    models = evidence.shape[1]
    alpha = np.ones(models)
    for _ in range(2000):
        expected_log = special.digamma(alpha) - special.digamma(alpha.sum())
        posterior = special.softmax(evidence + expected_log, axis=1)
        alpha = 1 + posterior.sum(axis=0)
    energy = (posterior * (evidence + expected_log)).sum() + special.gammaln(models)
    energy += special.entr(posterior).sum() + special.gammaln(alpha).sum()
    energy -= special.gammaln(alpha.sum()) + ((alpha - 1) * expected_log).sum()
    null = (special.logsumexp(evidence, axis=1) - np.log(models)).sum()
    draws = np.random.default_rng(0).dirichlet(alpha, 200_000).argmax(axis=1)
    return alpha / alpha.sum(), np.bincount(draws) / len(draws), 1 / (1 + np.exp(energy - null))


def exact_selection(evidence):
    """The posterior mean frequencies and omnibus risk, by summing over every assignment."""
    subjects, models = evidence.shape
    assignments = np.array(list(itertools.product(range(models), repeat=subjects)))
    counts = (assignments[:, :, None] == np.arange(models)).sum(axis=1)
    fit = np.exp(evidence[np.arange(subjects), assignments].sum(axis=1))
    joint = fit * special.factorial(counts).prod(axis=1) / special.poch(models, subjects)
    frequency = joint @ (counts + 1) / (subjects + models) / joint.sum()
    return frequency, fit.mean() / (fit.mean() + joint.sum())


@pytest.mark.parametrize("shape", [(3, 10), (12, 2), (30, 4)])
def test_selection_matches_the_published_equations(shape):
    evidence = 3 * np.random.default_rng(0).normal(size=shape)
    frequency, exceedance, risk = textbook_selection(evidence)
    found = model_selection(pd.DataFrame(evidence - 1e4))
    np.testing.assert_allclose(found["expected_frequency"], frequency, atol=1e-7)
    np.testing.assert_allclose(found["exceedance"], exceedance, atol=0.004)
    np.testing.assert_allclose(found["omnibus_risk"], risk, atol=1e-6)
    protected = exceedance * (1 - risk) + risk / shape[1]
    np.testing.assert_allclose(found["protected_exceedance"], protected, atol=0.004)


@pytest.mark.parametrize(("spread", "slack"), [(1, 0.35), (3, 0.3), (100, 1e-3)])
def test_three_subjects_and_ten_models_against_the_exact_posterior(spread, slack):
    evidence = spread * np.random.default_rng(3).normal(size=(3, 10))
    frequency, risk = exact_selection(evidence - evidence.max(axis=1, keepdims=True))
    found = model_selection(pd.DataFrame(evidence))
    np.testing.assert_allclose(found["expected_frequency"], frequency, atol=slack / 10)
    # The free energy is a lower bound, so the risk can only be overstated.
    assert -1e-9 < found["omnibus_risk"][0] - risk < slack


@pytest.mark.parametrize("shape", [(3, 10), (2, 2), (9600, 35)])
def test_equal_evidence_gives_equal_shares(shape):
    found = model_selection(pd.DataFrame(np.full(shape, -500.0)))
    shares = found[["expected_frequency", "exceedance", "protected_exceedance"]]
    np.testing.assert_allclose(shares, 1 / shape[1])


@pytest.mark.parametrize("wins", [(2, 0), (7, 4), (4850, 4750)])
def test_exceedance_of_two_models_is_a_beta_tail(wins):
    evidence = pd.DataFrame(np.repeat(1000 * np.eye(2), wins, axis=0))
    expected = stats.beta.sf(0.5, wins[0] + 1, wins[1] + 1)
    assert model_selection(evidence)["exceedance"][0] == pytest.approx(expected, abs=1e-8)


def two_model_run(correlation, subjects, missing=0.0, length=250, gap=0.2):
    """Reports are the model "true" plus AR(1) noise. The model "false" strays slowly from it."""
    generator = np.random.default_rng(0)
    shape = (4 * subjects, length)
    reports = 0.5 + 0.05 * autoregressive(generator, correlation, shape).ravel()
    reports[generator.random(len(reports)) < missing] = np.nan
    stray = 0.05 * gap * autoregressive(generator, 0.98, shape).ravel()
    models = {
        "true": (lambda data: np.full(len(reports), 0.5), make_model("true", parameters={})),
        "false": (lambda data: 0.5 + stray, make_model("false", parameters={})),
    }
    return make_run(make_dataset(lengths=[(length,) * 4] * subjects, estimate=reports), models)


@pytest.mark.parametrize(("correlation", "missing"), [(0, 0), (0.5, 0), (0.92, 0), (0.92, 0.95)])
def test_effective_trials_give_the_variance_of_the_mean_residual(correlation, missing):
    run = two_model_run(correlation, 30, missing, length=1000)
    scored = ~np.isnan(run.datasets["lab"].estimate.reshape(120, 1000))
    lags = np.abs(np.subtract.outer(np.arange(1000), np.arange(1000)))
    variance = ((scored @ float(correlation) ** lags) * scored).reshape(30, -1).sum(axis=1)
    expected = scored.reshape(30, -1).sum(axis=1) ** 2 / variance
    found = effective_trials(run, "lab")["effective_trials"]
    assert found.mean() == pytest.approx(expected.mean(), rel=0.07)


def confident_mistakes(correlation, subjects=1000):
    """The share of subjects in whom the false model gets odds above 19 to 1: scaled, unscaled."""
    run = two_model_run(correlation, subjects)
    sizes = effective_trials(run, "lab")
    evidence = log_evidence(run, "lab", sizes)
    scaled = evidence["false"] - evidence["true"]
    unscaled = scaled * sizes["trials"] / sizes["effective_trials"]
    return (scaled > np.log(19)).mean(), (unscaled > np.log(19)).mean()


def test_scaling_calibrates_the_evidence_under_autocorrelated_noise():
    scaled, unscaled = confident_mistakes(0.92)
    assert scaled < 1 / 19  # the bound that a true likelihood ratio obeys
    assert unscaled > 0.1


def test_the_evidence_of_least_squares_is_the_gaussian_density_at_the_held_out_variance():
    run = make_run(make_dataset(subjects=2))
    residuals = (run.datasets["lab"].estimate - run.predictions("lab", "mixture"))[:600]
    density = stats.norm.logpdf(residuals, 0, np.sqrt(np.mean(residuals**2))).sum()
    scale = effective_trials(run, "lab").loc["s0", "effective_trials"] / 600
    assert log_evidence(run, "lab").loc["s0", "mixture"] == pytest.approx(density * scale)


def test_the_evidence_is_the_held_out_likelihood_if_the_run_has_it():
    run = make_run(make_dataset(lengths=[(50, 90), (70, 20, 30)], missing=0.3), scored_by=BOTH)
    reports = run.datasets["lab"].estimate[140:]
    steps = 0.01 * stats.laplace.pdf(reports, run.predictions("lab", "mixture")[140:], 0.05)
    assert log_evidence(run, "lab").loc["s1", "mixture"] == pytest.approx(np.nansum(np.log(steps)))


def test_a_model_that_overfits_its_training_trials_keeps_its_held_out_rank():
    run = make_run(make_dataset())
    train = run.scores["train_mse"].mask(run.scores["model"] == "hmm", 1e-6)
    evidence = log_evidence(replace(run, scores=run.scores.assign(train_mse=train)), "lab")
    assert (evidence.idxmax(axis=1) == "hmm").all()


def test_an_exact_fit_has_finite_and_best_evidence():
    evidence = log_evidence(make_run(make_dataset(noise=0)), "lab")
    assert np.isfinite(evidence).all(axis=None)
    assert (evidence.idxmax(axis=1) == "hmm").all()


@pytest.mark.parametrize("subjects", [200, 20_000])
def test_nearly_equal_models_take_no_more_steps_in_a_large_cohort(subjects, monkeypatch):
    generator, steps, digamma = np.random.default_rng(0), [], special.digamma
    evidence = 5 * generator.normal(size=(subjects, 3))
    evidence[:, 1] = evidence[:, 0] + 0.01 * generator.normal(size=subjects)
    monkeypatch.setattr(special, "digamma", lambda counts: steps.append(1) or digamma(counts))
    counts = model_selection(pd.DataFrame(evidence))["expected_frequency"] * (subjects + 3)
    assert len(steps) < 100
    posterior = special.softmax(evidence + digamma(counts.to_numpy()), axis=1)
    np.testing.assert_allclose(1 + posterior.sum(axis=0), counts, rtol=1e-9)
