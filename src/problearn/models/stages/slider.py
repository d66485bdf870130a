from problearn.models.declaration import Parameter, Stage
from problearn.models.functions import clip


class Slider(Stage):
    """A lag that hurries when the slider is far from the belief, and that each outcome jogs."""

    response_rate = Parameter(
        0.005, 1, log=True, meaning="share of a small gap closed", plausible=(0.05, 0.5)
    )
    urgency = Parameter(0, 4, meaning="rise in that share with the gap", plausible=(0.1, 1.5))
    nudge = Parameter(
        -0.2, 0.3, focus=(0, 0.02), meaning="fixed step to the outcome's side", plausible=(0, 0.08)
    )
    pull = Parameter(
        -0.2,
        0.3,
        focus=(0, 0.02),
        meaning="share of the way to the outcome",
        plausible=(-0.03, 0.05),
    )

    def start(self) -> None:
        self.response = 0.5

    def update(self, belief: float, outcome: int) -> float:
        gap = belief - self.response
        share = min(self.response_rate + self.urgency * abs(gap), 1.0)
        jog = self.nudge * (outcome - 0.5) + self.pull * (outcome - self.response)
        self.response = clip(self.response + share * gap + jog, 0.0, 1.0)
        return self.response
