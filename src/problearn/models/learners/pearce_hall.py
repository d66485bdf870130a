from problearn.models.declaration import Model, Parameter, Published


class PearceHall(Model):
    """A delta rule whose learning rate follows the size of recent errors."""

    citation = "Pearce & Hall 1980"
    family = "error_driven"
    tracks_volatility = True
    after = ("prediction_error", "learning_rate")
    published = Published(bounds={"surprise_weight": (0, 1)})

    initial_rate = Parameter(
        1e-4, 0.9, log=True, meaning="learning rate on the first trial", plausible=(0.02, 0.3)
    )
    surprise_weight = Parameter(
        1e-5, 1, log=True, meaning="pull of each error on the rate", plausible=(1e-4, 0.05)
    )

    def start(self) -> None:
        self.estimate = self.first_belief
        self.learning_rate = self.initial_rate
        self.started = False

    def update(self, outcome: int) -> float:
        self.prediction_error = outcome - self.estimate
        weight = self.surprise_weight if self.started else 0.0
        self.started = True
        self.learning_rate += weight * (abs(self.prediction_error) - self.learning_rate)
        self.estimate += self.learning_rate * self.prediction_error
        return self.estimate
