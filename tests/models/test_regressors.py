"""Exported variables, against integration and the definitions."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.integrate import quad
from scipy.special import expit, rel_entr

import problearn
from problearn.compiler.preparation import probe_outcomes
from problearn.data.arranging import regular_dataset
from problearn.models.catalog import LEARNERS, find
from problearn.models.regressors import with_outcome_regressors

OUTCOMES = np.array([1, 1, 1, 0, 1, 0])


def predicted(model, values, outcomes=OUTCOMES, **settings):
    trials, overrides = (
        pd.DataFrame({"subject": 1, "session": 1, "outcome": outcomes}),
        problearn.Overrides(settings=settings),
    )
    return problearn.predict(model, trials, values, overrides=overrides)


def divergence_by_integration(prior, outcome):
    """Of the posterior from a density on 0 to 1, after one outcome."""

    def joint(p):
        return prior(p) * (p if outcome else 1 - p)

    evidence = quad(joint, 0, 1)[0]
    return quad(
        lambda p: rel_entr(joint(p) / evidence, prior(p)), 0, 1, epsabs=1e-12, epsrel=1e-12
    )[0]


def normal_divergence(mean, variance, prior_mean, prior_variance):
    after, before = stats.norm(mean, variance**0.5), stats.norm(prior_mean, prior_variance**0.5)
    return after.expect(lambda x: after.logpdf(x) - before.logpdf(x))


def test_every_bayesian_learner_exports_the_size_of_its_update():
    bayesian = [find(name) for name in LEARNERS if find(name).family == "bayesian"]
    assert len(bayesian) >= 12 and all("update_size" in each.after for each in bayesian)


@pytest.mark.parametrize(
    ("model", "values", "settings", "points"),
    [
        ("hmm", {"hazard": 0.2}, {"grid_size": 4}, np.linspace(0, 1, 4)),
        ("reversal_hmm", {"hazard": 0.2, "noise": 0.3}, {}, np.array([0.3, 0.7])),
        (
            "adaptive_hmm",
            {"prior_hazard": 0.2},
            {"grid_size": 4, "prior_spread": 0.0},
            np.linspace(0, 1, 4),
        ),
    ],
)
def test_update_size_on_points(model, values, settings, points):
    count = len(points)
    moves = np.where(np.eye(count), 0.8, 0.2 / (count - 1))
    posterior, expected = np.full(count, 1 / count), []
    for outcome in OUTCOMES:
        prior = moves @ posterior
        posterior = prior * stats.bernoulli.pmf(outcome, points)
        posterior /= posterior.sum()
        expected.append(stats.entropy(posterior, prior))
    assert_allclose(predicted(model, values, **settings).update_size_after, expected, atol=1e-12)


def test_update_size_of_leaky_beta():
    kept = 0.8 ** np.arange(5, 0, -1)
    prior = stats.beta(1.5 + kept @ OUTCOMES[:5], 1.5 + kept @ (1 - OUTCOMES[:5]))
    found = predicted("leaky_beta", {"forgetting": 0.2, "prior_count": 1.5}).update_size_after
    assert found.iloc[-1] == pytest.approx(divergence_by_integration(prior.pdf, 0), abs=1e-8)


@pytest.mark.parametrize("first", [0.5, 0.7])
def test_update_size_of_bocpd(first):
    """The density is carried forward on a fine grid, with no run lengths."""
    p = (np.arange(200_000) + 0.5) / 200_000
    prior, sizes, means = (
        np.diff(stats.beta(2 * first, 2 - 2 * first).cdf(np.r_[0, p + p[0]])),
        [],
        [],
    )
    for outcome in OUTCOMES:
        posterior = prior * (p if outcome else 1 - p)
        posterior /= posterior.sum()
        sizes.append(stats.entropy(posterior, prior))
        means.append(posterior @ p)
        prior = 0.8 * posterior + 0.2 / len(p)
    found = predicted("bocpd+first_belief", {"hazard": 0.2, "first_belief": first})
    assert_allclose(found[["update_size_after", "model_estimate"]].T, [sizes, means], atol=1e-6)


def test_update_size_of_mixture():
    values = {"gap_1": 2, "gap_2": 4, "hazard": 0.1, "prior_strength": 3}
    found = predicted("mixture", values, [1, 0]).update_size_after
    # The nodes are worth 3, 5 and 9 trials. All weight starts on the first, and half moves on.
    first = np.array([0.1 + 0.45, 0.45, 0])
    second = [0.1 + 0.45 * first[0], 0.45 * first[0] + 0.675 * first[1], 0.225 * first[1]]
    counts = np.array([3, 5, 9])
    means = 0.5 + 0.5 / (counts + 1)
    nodes = stats.beta(means * counts, (1 - means) * counts)
    expected = divergence_by_integration(lambda p: nodes.pdf(p) @ second, 0)
    assert found[1] == pytest.approx(expected, abs=1e-7)


def test_update_size_of_reduced_bayes():
    found = predicted("reduced_bayes", {"hazard": 0.1})
    mean, run = found.model_estimate[2], found.run_length_after[2]
    stay = stats.beta(mean * run, (1 - mean) * run)
    # After a change the probability is 0 or 1, since the learner then moves all the way.
    evidence = 0.1 * 0.5 + 0.9 * (1 - mean)
    expected = 0.9 * stay.expect(lambda p: rel_entr((1 - p) / evidence, 1))
    expected += 0.1 * 0.5 * rel_entr(1 / evidence, 1)
    assert found.update_size_after[3] == pytest.approx(expected, abs=1e-7)
    assert found.model_estimate[3] == pytest.approx(
        0.9 * stay.expect(lambda p: p * (1 - p)) / evidence
    )


def test_update_size_of_the_kalman_filters():
    found = predicted("kalman", {"drift": 0.02, "initial_variance": 0.1})
    mean, variance = found.model_estimate, found.variance_after
    expected = normal_divergence(mean[3], variance[3], mean[2], variance[2] + 0.02)
    assert found.update_size_after[3] == pytest.approx(expected)

    found = predicted("vkf", {"volatility_rate": 0.3, "noise": 0.5, "initial_volatility": 0.2})
    mean, variance = found.log_odds_before, found.variance_after
    spread = variance[2] + found.volatility_after[2]
    expected = normal_divergence(mean[4], variance[3], mean[3], spread)
    assert found.update_size_after[3] == pytest.approx(expected)


def test_the_hgfs_exports_follow_its_equations_in_precisions():
    outcomes, (nu, kappa, omega) = probe_outcomes(40), (0.3, 0.8, -2.5)
    mu2, pi2, mu3, pi3, rows = 0.0, 10.0, 1.0, 1.0, []
    for x in outcomes:
        muhat1, v2 = expit(mu2), np.exp(kappa * mu3 + omega)
        pihat2 = 1 / (1 / pi2 + v2)
        pi2 = pihat2 + muhat1 * (1 - muhat1)
        epsilon2 = (x - muhat1) / pi2
        delta2, w2 = (1 / pi2 + epsilon2**2) * pihat2 - 1, v2 * pihat2
        pi3 = 1 / (1 / pi3 + nu) + kappa**2 / 2 * w2 * (w2 + (2 * w2 - 1) * delta2)
        epsilon3 = pihat2 / pi3 * delta2
        mu2, mu3 = mu2 + epsilon2, mu3 + kappa / 2 * v2 * epsilon3
        rows.append(
            {
                "outcome_variance_before": muhat1 * (1 - muhat1),
                "predicted_variance_before": 1 / pihat2,
                "variance_after": 1 / pi2,
                "volatility_variance_after": 1 / pi3,
                "weighted_error_after": epsilon2,
                "volatility_error_after": delta2,
                "weighted_volatility_error_after": epsilon3,
            }
        )
    values = {"nu": nu, "kappa": kappa, "omega": omega}
    found = predicted("hgf", values, outcomes, equations="classic")
    assert_allclose(found[list(rows[0])], pd.DataFrame(rows), atol=1e-12)
    size = normal_divergence(mu2, 1 / pi2, mu2 - epsilon2, 1 / pihat2)
    assert found.update_size_after.iloc[-1] == pytest.approx(size)


@pytest.fixture
def cued():
    outcomes = probe_outcomes(48).reshape(2, 2, 12)
    cues = problearn.Labels.of(np.random.default_rng(1).integers(0, 3, 48))
    return replace(regular_dataset("cued", outcomes, outcomes, outcomes), columns={"cue": cues})


def test_the_general_error_is_a_delta_rules_own_within_each_cue_and_before_any_stage(cued):
    values = {"learning_rate": 0.3, "first_belief": 0.2, "response_rate": 0.5}
    found = problearn.predict("delta_rule+first_belief+lag", cued, values)
    belief, own = found.belief_after.to_numpy(), found.prediction_error_after.to_numpy()
    added = with_outcome_regressors(cued, belief, {}, 0.2)
    assert_allclose(added["prediction_error_after"], own)
    assert_allclose(found.surprise_after, added["surprise_after"])
    assert_allclose(
        added["surprise_after"], -stats.bernoulli.logpmf(cued.outcome, cued.outcome - own)
    )


def test_a_learners_own_error_is_kept_and_certainty_gives_finite_surprise(cued):
    added = with_outcome_regressors(cued, np.ones(48), {"prediction_error_after": np.full(48, 7.0)})
    assert (added["prediction_error_after"] == 7).all()
    assert added["surprise_after"].max() == pytest.approx(np.log(1e6))
    assert np.isnan(list(with_outcome_regressors(cued, np.full(48, np.nan), {}).values())).all()


def test_a_variable_that_a_learner_calls_belief_is_not_taken_for_its_estimate():
    class InLogOdds(problearn.Model):
        after = ("belief",)

        def start(self):
            self.belief = 0.0

        def update(self, outcome):
            self.belief += outcome - 0.5
            return problearn.sigmoid(self.belief)

    found, log_odds = predicted(InLogOdds, {}), np.cumsum(OUTCOMES - 0.5)
    assert_allclose(found.belief_after, log_odds)
    assert_allclose(found.prediction_error_after, OUTCOMES - expit(np.r_[0, log_odds[:-1]]))
