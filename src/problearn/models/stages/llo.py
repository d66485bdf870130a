from problearn.models.declaration import Parameter, Stage
from problearn.models.functions import distorted


class LLO(Stage):
    """Distorts the belief linearly in log odds."""

    citation = "Gonzalez & Wu 1999"
    distorts = True

    gamma = Parameter(0.05, 5, log=True, meaning="slope in log odds", plausible=(0.6, 1.5))
    delta = Parameter(0.2, 5, log=True, meaning="factor on the odds", plausible=(0.8, 1.25))

    def update(self, belief: float, outcome: int) -> float:
        return distorted(belief, self.gamma, self.delta)
