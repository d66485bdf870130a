from problearn.models.declaration import Model, Parameter, Published, Setting
from problearn.models.functions import clip, sigmoid


class PID(Model):
    """Corrects by the error, its leaky sum and its latest change."""

    citation = "Ritz, Nassar, Frank & Shenhav 2018"
    family = "error_driven"
    tracks_volatility = False
    after = ("prediction_error", "integral", "derivative")
    published = Published(settings={"squash": True})

    k_p = Parameter(-1, 1, focus=(0, 0.02), meaning="gain on the error", plausible=(0.02, 0.3))
    k_i = Parameter(
        -1, 1, focus=(0, 0.001), meaning="gain on the leaky sum of errors", plausible=(0, 0.05)
    )
    k_d = Parameter(
        -1, 1, focus=(0, 0.02), meaning="gain on the change in error", plausible=(-0.1, 0.1)
    )
    retention = Parameter(
        0, 1, focus=(1, 0.01), meaning="share of the sum kept each trial", plausible=(0.1, 0.9)
    )
    squash = Setting(False, "bound the estimate with a sigmoid instead of a clip")

    def start(self) -> None:
        self.estimate = self.first_belief
        self.integral = 0.0
        self.prediction_error = 0.0
        self.started = False

    def update(self, outcome: int) -> float:
        error = outcome - self.estimate
        self.integral = self.retention * self.integral + error
        self.derivative = error - self.prediction_error if self.started else 0.0
        self.prediction_error, self.started = error, True
        corrected = (
            self.estimate + self.k_p * error + self.k_i * self.integral + self.k_d * self.derivative
        )
        self.estimate = sigmoid(corrected) if self.squash else clip(corrected, 0.0, 1.0)
        return self.estimate
