"""The likelihood at given parameters, against outside numbers and against a run's own."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat
from scipy.special import expit
from scipy.stats import norm
from support import cohort, run

import problearn
from problearn import Bernoulli, Input, InputError, Parameter, Response, logit, sigmoid

AFTER = problearn.TableOptions(timing="after")
PIRAY_AND_DAWS_FITS = "payampiray/piray_daw_2020_ploscb/pipe/fit_A1/lap_vkf.mat"


class CueBias(Response):
    """Leans toward going or not, by the cue's valence, its emotion and their interaction."""

    kind = "choice"
    cue = Input(levels=["happy-reward", "angry-reward", "happy-punish", "angry-punish"])
    slope = Parameter(0.01, 30, log=True)
    valence = Parameter(-5, 5)
    emotion = Parameter(-5, 5)
    interaction = Parameter(-5, 5)

    def distribution(self, belief):
        reward = 1 if self.cue < 2 else -1
        happy = 1 if self.cue in (0, 2) else -1
        bias = reward * self.valence + happy * self.emotion + reward * happy * self.interaction
        return Bernoulli(sigmoid(self.slope * logit(belief) + bias))


def test_a_bias_for_each_cue_gives_piray_and_daws_log_likelihoods(data_dir):
    published = loadmat(data_dir / PIRAY_AND_DAWS_FITS, simplify_cells=True)["cbm"]["output"]
    raw = published["parameters"]
    expected = published["loglik"] - norm.logpdf(raw, scale=2.5).sum(axis=1)
    values = {
        "volatility_rate": expit(raw[:, 0]),
        "initial_volatility": 10 * expit(raw[:, 1]),
        "noise": np.exp(raw[:, 2]),
        "slope": np.exp(raw[:, 3]),
        **dict(zip(["valence", "emotion", "interaction"], raw[:, 4:].T)),
    }
    found = problearn.log_likelihood("vkf", "piray2019", values, response=CueBias)
    assert found["responses"].tolist() == [480] * 44
    np.testing.assert_allclose(found["log_likelihood"], expected, rtol=0, atol=1e-8)


def test_ratings_are_scored_on_their_steps():
    frame = cohort(subjects=2)
    frame = frame.assign(estimate=frame["estimate"].round(1).where(frame["trial"] % 3 > 0))
    belief = problearn.predict("delta_rule", frame, {"learning_rate": 0.2})["model_estimate"]
    rating = frame["estimate"]
    below = np.where(rating < 0.05, 0, norm.cdf(rating - 0.05, belief, 0.2))
    above = np.where(rating > 0.95, 1, norm.cdf(rating + 0.05, belief, 0.2))
    expected = pd.Series(np.log(0.01 / 11 + 0.99 * (above - below))).groupby(frame["subject"])
    values = {"learning_rate": 0.2, "gamma": 1, "delta": 1, "lapse": 0.01, "sd": 0.2}
    found = problearn.log_likelihood("delta_rule+normal", frame, values, table=AFTER)
    np.testing.assert_allclose(found["log_likelihood"], expected.sum(), rtol=1e-10)
    assert found["responses"].tolist() == expected.count().tolist()


def test_a_folds_parameters_give_its_losses_whatever_the_order_of_their_rows():
    frame = cohort(subjects=3)
    result = run(frame, "delta_rule", score="likelihood", optimizer="quick")
    fold = result.likelihood.query("fold == 2")
    values = result.likelihood_parameters.query("fold == 2")
    values = values.pivot(index="subject", columns="parameter", values="value").iloc[::-1]
    expected = -(150 * fold["train_loss"] + 50 * fold["test_loss"])
    for given in (values, values.reset_index()):
        found = problearn.log_likelihood("delta_rule", frame, given, table=AFTER)
        np.testing.assert_allclose(found["log_likelihood"], expected, rtol=1e-10)
    for wrong, message in [
        (values.iloc[1:], "no row for the subjects '3'"),
        (pd.concat([values, values]), "several rows"),
        (values.iloc[1:].to_dict("list"), "3 subjects, and the parameters have 2"),
    ]:
        with pytest.raises(InputError, match=message):
            problearn.log_likelihood("delta_rule", frame, wrong, table=AFTER)
