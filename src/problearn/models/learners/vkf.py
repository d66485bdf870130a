import math

from problearn.models.declaration import Model, Parameter, Published
from problearn.models.functions import logit, observed_rate, sigmoid
from problearn.models.learners._update_size import kl_of_normal


class VKF(Model):
    """The volatile Kalman filter, which learns how fast the log odds drift."""

    citation = "Piray & Daw 2020"
    family = "bayesian"
    tracks_volatility = True
    before = ("latent_rate", "log_odds")
    after = ("prediction_error", "observed_rate", "variance", "volatility", "update_size")
    published = Published(
        bounds={"volatility_rate": (0, 1), "noise": (0, 1), "initial_volatility": (0, 1)}
    )

    volatility_rate = Parameter(
        1e-4, 1, log=True, meaning="learning rate of the volatility", plausible=(0.05, 0.9)
    )
    noise = Parameter(1e-4, 10, log=True, meaning="observation noise", plausible=(0.05, 1))
    initial_volatility = Parameter(
        1e-4, 10, log=True, meaning="volatility at the start", plausible=(0.01, 1)
    )

    def start(self) -> None:
        self.mean, self.estimate = logit(self.first_belief), self.first_belief
        self.variance, self.volatility = self.noise, self.initial_volatility

    def update(self, outcome: int) -> float:
        spread = self.variance + self.volatility
        gain = spread / (spread + self.noise)
        self.log_odds, self.latent_rate = self.mean, math.sqrt(spread)
        self.prediction_error = outcome - self.estimate
        self.observed_rate = observed_rate(self.mean, self.latent_rate, outcome)
        step = self.latent_rate * self.prediction_error
        self.update_size = kl_of_normal(1 - gain, self.prediction_error**2)

        self.volatility += self.volatility_rate * (
            step**2 + gain * (self.variance - self.volatility)
        )
        self.variance = (1 - gain) * spread
        self.mean += step
        self.estimate = sigmoid(self.mean)
        return self.estimate
