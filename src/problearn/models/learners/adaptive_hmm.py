import math

from problearn.models.declaration import Parameter, Setting
from problearn.models.functions import logit, sigmoid
from problearn.models.learners._grid import GridLearner
from problearn.models.learners._update_size import kl_on_points

REACH = 3.0  # of the grid of hazards, in standard deviations of their prior


class AdaptiveHMM(GridLearner):
    """The HMM, inferring the hazard as well, from a prior that is normal in log odds."""

    citation = "after Wilson, Nassar & Gold 2010"
    family = "bayesian"
    tracks_volatility = True
    after = ("uncertainty", "update_size", "hazard")

    prior_hazard = Parameter(
        1e-4, 0.9, log=True, meaning="median of the hazard's prior", plausible=(0.002, 0.2)
    )
    prior_spread = Setting(1.5, "standard deviation of the hazard's log odds, at the start")
    hazard_points = Setting(8, "grid points for the hazard", range(1, 65))

    def start(self) -> None:
        super().start()
        count = self.hazard_points
        scores = [REACH * ((2 * index + 1) / count - 1) for index in range(count)]
        centre = logit(self.prior_hazard)
        self.hazards = [sigmoid(centre + self.prior_spread * score) for score in scores]
        # A row for each hazard. The posterior is mass over the sum of the rows' totals.
        self.totals = [math.exp(-score * score / 2) for score in scores]
        self.mass = [[total * each for each in self.first_distribution()] for total in self.totals]

    def update(self, outcome: int) -> float:
        scale, predicted = 1 / sum(self.totals), []
        for hazard, row, total in zip(self.hazards, self.mass, self.totals):
            to_each_other = hazard / (len(self.grid) - 1)
            kept, arriving = (1 - hazard - to_each_other) * scale, to_each_other * total * scale
            predicted.append([kept * mass + arriving for mass in row])
        likelihoods = self.likelihoods(outcome)
        self.mass = [[prior * each for prior, each in zip(row, likelihoods)] for row in predicted]
        self.totals = [sum(row) for row in self.mass]

        total = sum(self.totals)
        self.hazard = sum(each * hazard for each, hazard in zip(self.totals, self.hazards)) / total
        self.update_size = kl_on_points(_column_sums(predicted), likelihoods)
        mean, self.uncertainty = self.moments(_column_sums(self.mass), total)
        return mean


def _column_sums(rows: list[list[float]]) -> list[float]:
    return [sum(column) for column in zip(*rows)]
