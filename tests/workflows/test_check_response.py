"""Each check of a response fails on a response that is wrong in that way."""

import inspect
import math
import re

import numpy as np
import pytest
from support import cohort, model_file

import problearn
from problearn import (
    Bernoulli,
    Either,
    Exactly,
    Input,
    Logistic,
    Model,
    ModelError,
    Normal,
    Parameter,
    Response,
    Uniform,
)
from problearn.compiler.preparation import prepare
from problearn.compiler.responses.probe import refuse_if_improper
from problearn.compiler.responses.responding import responding
from problearn.models.catalog import RESPONSES, as_named
from problearn.models.distributions import Distribution


class Overweight(Response):
    weight = Parameter(0, 1.2)

    def distribution(self, belief):
        return Either(self.weight, Logistic(belief, 0.05), Uniform())


class NegativeScale(Response):
    spread = Parameter(0.01, 0.3)

    def distribution(self, belief):
        return Logistic(belief, self.spread - 0.011)


class Bell(Distribution):
    """A density times the step's width, which forgets the ends of the scale."""

    def __init__(self, mean):
        self.mean = mean

    def within(self, span):
        middle = (max(span.low, 0) + min(span.high, 1)) / 2
        return span.share * math.exp(-50 * (middle - self.mean) ** 2) / math.sqrt(0.02 * math.pi)


class Unnormalised(Response):
    def distribution(self, belief):
        return Bell(belief)


class Hundredths(Distribution):
    def within(self, span):
        return 1 / 101


class ForOneScale(Response):
    def distribution(self, belief):
        return Hundredths()


class OneStep(Distribution):
    """Right about any single step, and wrong about several together."""

    def within(self, span):
        return span.share if span.share < 0.3 else 1.0


class Unsampleable(Response):
    def distribution(self, belief):
        return OneStep()


class Peeking(Response):
    def distribution(self, belief):
        frame = inspect.currentframe()
        while "response" not in frame.f_locals:
            frame = frame.f_back
        return Exactly(frame.f_locals["response"])


class Idle(Response):
    kind = "choice"
    forgotten = Parameter(0, 1)

    def distribution(self, belief):
        return Bernoulli(belief)


class TwoBiases(Response):
    kind = "choice"
    bias, slope, leaning = Parameter(-1, 1), Parameter(0.5, 3), Parameter(-1, 1)

    def distribution(self, belief):
        return Bernoulli(problearn.sigmoid(self.slope * (belief - 0.5) + self.bias + self.leaning))


class Hoarding(Response):
    def start(self):
        self.ratings = [0.5]

    def distribution(self, belief):
        return Normal((belief + sum(self.ratings) / len(self.ratings)) / 2, 0.1)

    def update(self, belief, response):
        self.ratings.append(response)


class Faint(Response):
    kind = "choice"
    whisper = Parameter(0, 1e-3)

    def distribution(self, belief):
        return Bernoulli(problearn.sigmoid(belief + self.whisper))


def results(model):
    return problearn.check_model(model).results.set_index("check")


@pytest.mark.parametrize(
    ("response", "check", "words"),
    [
        (Overweight, "probabilities from 0 to 1", "weight = 1."),
        (NegativeScale, "probabilities sum to 1", "sum to -1 with spread = 0.01"),
        (Unnormalised, "probabilities sum to 1", "of 101 responses"),
        (ForOneScale, "probabilities sum to 1", "of 5 responses"),
        (Unsampleable, "the sampler agrees", "many steps"),
        (Peeking, "never sees the response that it scores", "same trial"),
        (Idle, "the response's parameters are used", "forgotten"),
        (TwoBiases, "recovers the response's parameters", "one of bias, leaning is"),
        (Hoarding, "the response compiles", "self.ratings"),
    ],
)
def test_a_wrong_response_fails_its_check(response, check, words):
    found = results(response).loc[check]
    assert found["result"] == "FAIL" and words in found["detail"]


def test_a_parameter_too_faint_to_recover_is_a_warning():
    assert results(Faint).loc["recovers the response's parameters", "result"] == "warning"


@pytest.mark.parametrize("name", RESPONSES)
def test_the_built_in_responses_pass(name):
    found = results(name)
    *others, recovery = found.itertuples()
    assert "the sampler agrees" in found.index and {each.result for each in others} == {"pass"}
    # Near 1, where it is simulated, quickness does nearly what following does.
    weak = {name for name, r in re.findall(r"(\w+) (-?\d\.\d+)", recovery.detail) if float(r) < 0.8}
    assert weak <= {"quickness"} and recovery.result == ("warning" if weak else "pass")


def test_a_response_is_found_in_its_file_alone_or_behind_a_learner():
    model_file(
        "from problearn import Either, Logistic, Parameter, Response, Uniform\n"
        + inspect.getsource(Overweight),
        "mine.py",
    )
    checks = problearn.check_models(["mine.py", "constant+mine.py"])
    assert [(each.model, each.passed) for each in checks] == [
        ("delta_rule+overweight", False),
        ("constant+overweight", False),
    ]


class ByPhase(Model):
    phase = Input(levels=["early", "late"])
    size = Input("reward")
    early, late = Parameter(0.05, 0.5), Parameter(0.05, 0.5)

    def start(self):
        self.estimate = 0.5

    def update(self, outcome):
        rate = self.late if self.phase else self.early
        self.estimate += rate * self.size * (outcome - self.estimate)
        return self.estimate


class ByCue(Response):
    kind = "choice"
    cue = Input(levels=["left", "right"])
    bias = Parameter(-2, 2)

    def distribution(self, belief):
        return Bernoulli(problearn.sigmoid(4 * (belief - 0.5) + self.bias * self.cue))


def test_a_model_and_a_response_with_inputs_pass():
    assert set(results((ByPhase, ByCue))["result"]) == {"pass"}


class Rewarded(Response):
    reward = Input()

    def distribution(self, belief):
        return Either(0.1 * self.reward, Uniform(), Normal(belief, 0.1))


def refuse(response, **columns):
    frame = cohort().assign(**columns)
    data = problearn.read_table(frame, problearn.TableOptions(timing="after", inputs=[*columns]))
    (chain,) = as_named(("hmm", response), "standard")
    refuse_if_improper(responding(prepare(chain.without_response(), data.task), chain), data)


@pytest.mark.parametrize("response", [Overweight, NegativeScale, Unnormalised, Peeking])
def test_a_response_that_could_win_unfairly_is_refused(response):
    with pytest.raises(ModelError, match=f"{response.name} cannot be fitted"):
        refuse(response)


def test_a_response_is_judged_on_the_datas_own_inputs_and_scale():
    refuse(ForOneScale)
    refuse(Rewarded, reward=np.resize([1, 10], 800))
    with pytest.raises(ModelError, match="the probability"):
        refuse(Rewarded, reward=np.r_[np.ones(799), 20])
