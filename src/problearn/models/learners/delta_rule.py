from problearn.models.declaration import Model, Parameter


class DeltaRule(Model):
    """Moves a fixed share of the way to each outcome."""

    citation = "Rescorla & Wagner 1972"
    family = "error_driven"
    tracks_volatility = False
    after = ("prediction_error",)

    learning_rate = Parameter(
        1e-4, 0.9, log=True, meaning="share of each error corrected", plausible=(0.02, 0.3)
    )

    def start(self) -> None:
        self.estimate = self.first_belief

    def update(self, outcome: int) -> float:
        self.prediction_error = outcome - self.estimate
        self.estimate += self.learning_rate * self.prediction_error
        return self.estimate
