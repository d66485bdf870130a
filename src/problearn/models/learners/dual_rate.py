from problearn.models.declaration import Model, Parameter


class DualRate(Model):
    """A delta rule with one learning rate for each outcome."""

    citation = "Frank, Moustafa, Haughey, Curran & Hutchison 2007"
    family = "error_driven"
    tracks_volatility = False
    after = ("prediction_error", "learning_rate")

    rate_after_one = Parameter(
        1e-4, 0.9, log=True, meaning="learning rate when the outcome is 1", plausible=(0.02, 0.3)
    )
    rate_after_zero = Parameter(
        1e-4, 0.9, log=True, meaning="learning rate when it is 0", plausible=(0.02, 0.3)
    )

    def start(self) -> None:
        self.estimate = self.first_belief

    def update(self, outcome: int) -> float:
        self.prediction_error = outcome - self.estimate
        self.learning_rate = self.rate_after_one if outcome else self.rate_after_zero
        self.estimate += self.learning_rate * self.prediction_error
        return self.estimate
