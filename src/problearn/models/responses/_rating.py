from typing import ClassVar

from problearn.models.declaration import Parameter, Response
from problearn.models.functions import distorted


class Rating(Response):
    """What the built-in models of ratings share: a distortion of the belief, and lapses."""

    undistorted: ClassVar = {"gamma": 1.0, "delta": 1.0}

    gamma = Parameter(0.125, 8, log=True, meaning="slope in log odds", plausible=(0.7, 1.3))
    delta = Parameter(0.125, 8, log=True, meaning="factor on the odds", plausible=(0.8, 1.25))
    lapse = Parameter(
        1e-4, 0.5, log=True, meaning="chance of a rating at random", plausible=(0.002, 0.03)
    )

    def aim(self, belief: float) -> float:
        return distorted(belief, self.gamma, self.delta)
