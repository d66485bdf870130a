import math

from problearn.models.declaration import Parameter, Stage
from problearn.models.functions import clip, logit, sigmoid


class LLO(Stage):
    """Distorts the belief linearly in log odds."""

    citation = "Gonzalez & Wu 1999"

    gamma = Parameter(0.05, 5, log=True, meaning="slope in log odds", plausible=(0.6, 1.5))
    delta = Parameter(0.2, 5, log=True, meaning="factor on the odds", plausible=(0.8, 1.25))

    def update(self, belief: float, outcome: int) -> float:
        return sigmoid(self.gamma * logit(clip(belief, 1e-6, 1 - 1e-6)) + math.log(self.delta))
