from problearn.models.declaration import Model, Parameter
from problearn.models.learners._update_size import kl_of_normal

# That of a fair coin. The estimates depend only on the variances' ratios, so one must be fixed.
OUTCOME_VARIANCE = 0.25


class Kalman(Model):
    """The Kalman filter for a probability that drifts at a known, constant pace."""

    citation = "Kalman 1960"
    family = "bayesian"
    tracks_volatility = False
    before = ("learning_rate",)
    after = ("prediction_error", "variance", "update_size")

    drift = Parameter(
        1e-8, 2, log=True, meaning="variance that each trial adds", plausible=(1e-4, 0.03)
    )
    initial_variance = Parameter(
        1e-5, 10, log=True, meaning="variance at the start", plausible=(0.01, 0.25)
    )

    def start(self) -> None:
        self.estimate, self.variance = self.first_belief, self.initial_variance

    def update(self, outcome: int) -> float:
        spread = self.variance + self.drift
        precision = 1 / (spread + OUTCOME_VARIANCE)
        self.learning_rate = spread * precision
        self.prediction_error = outcome - self.estimate
        self.estimate += self.learning_rate * self.prediction_error
        self.variance = self.learning_rate * OUTCOME_VARIANCE
        self.update_size = kl_of_normal(
            1 - self.learning_rate, self.learning_rate * precision * self.prediction_error**2
        )
        return self.estimate
