import math

from problearn.errors import InputError
from problearn.models.declaration import Model, Parameter, Setting


class HMM(Model):
    """Bayesian filtering on a grid of probabilities; the ideal observer at the true hazard."""

    citation = "Behrens, Woolrich, Walton & Rushworth 2007"
    family = "bayesian"
    tracks_volatility = True
    after = ("uncertainty",)

    hazard = Parameter(1e-4, 0.9, log=True, meaning="chance of a change", plausible=(0.002, 0.2))
    grid_size = Setting(20, "grid points from 0 to 1, before the task's range cuts", range(2, 201))

    def start(self) -> None:
        points = [index / (self.grid_size - 1) for index in range(self.grid_size)]
        self.grid = [point for point in points if self.task.low <= point <= self.task.high]
        if len(self.grid) < 2:
            raise InputError(
                f"Fewer than two of the {self.grid_size} grid points of {self.name} lie between "
                f"{self.task.low} and {self.task.high}. Use more, as in --set grid_size=100."
            )
        # The posterior is mass / total, so that normalising takes one division.
        self.mass, self.total = self.prior(), 1.0

    def prior(self) -> list[float]:
        return [1 / len(self.grid)] * len(self.grid)

    def predicted(self) -> list[float]:
        """The distribution once a change may have happened, before the outcome."""
        to_each_other = self.hazard / (len(self.grid) - 1)
        kept = (1 - self.hazard - to_each_other) / self.total
        return [kept * mass + to_each_other for mass in self.mass]

    def update(self, outcome: int) -> float:
        likelihoods = [point if outcome else 1 - point for point in self.grid]
        self.mass = [prior * likelihood for prior, likelihood in zip(self.predicted(), likelihoods)]
        self.total = sum(self.mass)

        mean = sum(mass * point for mass, point in zip(self.mass, self.grid)) / self.total
        spread = sum(mass * (point - mean) ** 2 for mass, point in zip(self.mass, self.grid))
        self.uncertainty = math.sqrt(spread / self.total)
        return mean
