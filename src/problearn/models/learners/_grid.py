import math

from problearn.errors import InputError
from problearn.models.declaration import EVEN_ODDS, Model, Setting
from problearn.models.functions import clip


class GridLearner(Model):
    """What the learners with a distribution on a grid of probabilities have in common."""

    grid_size = Setting(20, "grid points from 0 to 1, before the task's range cuts", range(2, 201))

    def start(self) -> None:
        points = [index / (self.grid_size - 1) for index in range(self.grid_size)]
        self.grid = [point for point in points if self.task.low <= point <= self.task.high]
        if len(self.grid) < 2:
            raise InputError(
                f"Fewer than two of the {self.grid_size} grid points of {self.name} lie between "
                f"{self.task.low} and {self.task.high}. Use more, as in --set grid_size=100."
            )

    def prior(self) -> list[float]:
        return [1 / len(self.grid)] * len(self.grid)

    def prior_count(self) -> float:
        """How many trials the prior is worth."""
        return 2.0

    def first_distribution(self) -> list[float]:
        """The prior; or, given a first belief, a beta-binomial with that mean."""
        if type(self).first_belief == EVEN_ODDS:
            return self.prior()
        share = (self.first_belief - self.grid[0]) / (self.grid[-1] - self.grid[0])
        share, steps = clip(share, 1e-3, 1 - 1e-3), len(self.grid) - 1
        ones, zeros = share * self.prior_count(), (1 - share) * self.prior_count()
        weights = [1.0]
        for step in range(steps):
            ratio = (steps - step) / (step + 1) * (step + ones) / (steps - step - 1 + zeros)
            weights.append(weights[-1] * ratio)
        total = sum(weights)
        return [weight / total for weight in weights]

    def likelihoods(self, outcome: int) -> list[float]:
        return [point if outcome else 1 - point for point in self.grid]

    def moments(self, masses: list[float], total: float) -> tuple[float, float]:
        """The mean and standard deviation of a distribution on the grid."""
        mean = sum(mass * point for mass, point in zip(masses, self.grid)) / total
        spread = sum(mass * (point - mean) ** 2 for mass, point in zip(masses, self.grid))
        return mean, math.sqrt(spread / total)
