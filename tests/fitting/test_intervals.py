"""Subjects' intervals cover the truth, keep to the bounds, and are wide if the data are silent."""

from dataclasses import replace

import numpy as np
import pytest
from experiments import experiment
from scipy import optimize, special

import problearn
from problearn import Model, Overrides, Parameter


def fitted(data, model="delta_rule", out="run", **options):
    result = problearn.run(data, [model], score="likelihood", out=out, jobs=1, **options)
    return result.likelihood_parameters.query("fold == 0")


def coverage(fits, truth):
    rows = fits[fits["parameter"].isin(truth)]
    true = [truth[name][int(who) - 1] for who, name in rows[["subject", "parameter"]].to_numpy()]
    return ((rows["low"] <= true) & (true <= rows["high"])).groupby(rows["parameter"]).mean()


@pytest.mark.parametrize("response", ["softmax", "step"])
def test_intervals_cover_the_truth_under_the_fitted_response(response):
    data, truth = experiment(response, 100)
    fits = fitted(data)
    covered = coverage(fits, truth).drop("lapse")
    assert covered.min() >= 0.89 and 0.93 <= covered.mean() <= 0.98
    assert (fits["low"] <= fits["value"]).all() and (fits["value"] <= fits["high"]).all()
    rates = fits[fits["parameter"] == "learning_rate"]
    assert rates["low"].min() >= 1e-4 and rates["high"].max() <= 0.9
    assert (rates["high"] / rates["low"]).median() < 2.2


@pytest.mark.parametrize("hand", ["sluggish", "nudging", "habitual"])
def test_a_learning_rate_is_covered_under_other_hands(hand):
    data, truth = experiment(hand, 80)
    assert coverage(fitted(data), truth)["learning_rate"] >= 0.85


def test_the_interval_holds_the_profile_likelihood_interval():
    """With one short session of choices, the likelihood is far from a bell."""
    data, _ = experiment("softmax", 12, size=(1, 150))
    fixed = Overrides(fix={"bias": 0, "stickiness": 0, "lapse": 0.02})
    rates = fitted(data, overrides=fixed, folds=2).query("parameter == 'learning_rate'")

    def deviance(subject, rate):
        seen, chosen = (each.reshape(12, -1)[subject] for each in (data.outcome, data.responses))
        beliefs = [0.5]
        for outcome in seen[:-1]:
            beliefs.append(beliefs[-1] + rate * (outcome - beliefs[-1]))
        odds = special.logit(np.clip(beliefs, 1e-9, 1 - 1e-9)) * (2 * chosen - 1)
        return optimize.minimize_scalar(
            lambda slope: -2 * np.log(0.01 + 0.98 * special.expit(np.exp(slope) * odds)).sum(),
            bounds=np.log([0.02, 30]),
        ).fun

    rises = [
        deviance(subject, end) - deviance(subject, row.value)
        for subject, row in enumerate(rates.itertuples())
        for end in (row.low, row.high)
        if 1e-4 < end < 0.9
    ]
    assert len(rises) > 12 and min(rises) > 3.4


class Product(Model):
    first = Parameter(0.01, 1, log=True)
    second = Parameter(0.01, 1, log=True)

    def start(self):
        self.estimate = 0.5

    def update(self, outcome):
        self.estimate += self.first * self.second * (outcome - self.estimate)
        return self.estimate


def test_factors_of_which_only_the_product_acts_span_all_that_fits():
    data, truth = experiment("softmax", 6)
    factors = fitted(data, Product).query("parameter == 'first'")
    assert (factors["high"] == 1).all() and (factors["low"] < truth["learning_rate"]).all()


def test_choices_at_random_leave_the_learning_rate_open():
    data, _ = experiment("softmax", 12)
    coins = np.random.default_rng(0).integers(2, size=len(data.outcome))
    rates = fitted(replace(data, columns={"choice": coins})).query("parameter == 'learning_rate'")
    assert ((rates["low"] == 1e-4) & (rates["high"] == 0.9)).sum() >= 10


def test_an_interval_does_not_depend_on_the_other_subjects():
    data, _ = experiment("sluggish", 5, size=(4, 40), conditions=["a", "b"] * 2)
    last = np.arange(len(data.outcome)) >= len(data.outcome) - 40
    data = replace(data, estimate=np.where(last, np.nan, data.estimate))
    together = fitted(data, vary="learning_rate").query("subject == '5'")
    alone = fitted(data.select([4]), out="alone", vary="learning_rate")
    assert np.array_equal(together[["low", "high"]], alone[["low", "high"]])


def test_pooled_intervals_are_narrower_and_still_cover():
    data, truth = experiment("softmax", 80, size=(3, 50))
    unpooled, pooled = fitted(data), fitted(data, pooling="group", out="pooled")
    widths = [
        np.log(fits.eval("high / low")[fits["parameter"] == "learning_rate"]).mean()
        for fits in (unpooled, pooled)
    ]
    assert widths[1] < 0.8 * widths[0] and coverage(pooled, truth)["learning_rate"] >= 0.88


def test_a_fit_with_nothing_free_has_its_values_for_intervals():
    values = {"learning_rate": 0.2, "slope": 2, "bias": 0, "stickiness": 0, "lapse": 0.02}
    fits = fitted(experiment("softmax", 2)[0], overrides=Overrides(fix=values))
    assert (fits["low"] == fits["value"]).all() and (fits["high"] == fits["value"]).all()
