from typing import ClassVar

from problearn.models.declaration import Parameter, Response
from problearn.models.distributions import Bernoulli, Distribution, Either, Uniform
from problearn.models.functions import finite_logit, sigmoid


class Softmax(Response):
    """Chooses the outcome that it expects, the more surely the stronger the belief."""

    kind = "choice"
    undistorted: ClassVar = {"slope": 1.0, "bias": 0.0}

    slope = Parameter(0.02, 30, log=True, meaning="weight of the log odds", plausible=(1, 4))
    bias = Parameter(-5, 5, meaning="log odds added to a choice of 1", plausible=(-0.3, 0.3))
    stickiness = Parameter(
        -5, 5, meaning="log odds added to the previous choice", plausible=(0, 0.6)
    )
    lapse = Parameter(
        0.005, 0.5, log=True, meaning="chance of a choice at random", plausible=(0.01, 0.06)
    )

    def start(self) -> None:
        self.previous = 0.0

    def distribution(self, belief: float) -> Distribution:
        log_odds = self.slope * finite_logit(belief) + self.bias + self.stickiness * self.previous
        return Either(self.lapse, Uniform(), Bernoulli(sigmoid(log_odds)))

    def update(self, belief: float, response: float) -> None:
        self.previous = 2.0 * response - 1
