from problearn.models.declaration import Parameter
from problearn.models.learners._grid import GridLearner
from problearn.models.learners._update_size import kl_on_points


class HMM(GridLearner):
    """Bayesian filtering on a grid of probabilities; the ideal observer at the true hazard."""

    citation = "Behrens, Woolrich, Walton & Rushworth 2007; Meyniel et al. 2015; Meyniel 2020"
    family = "bayesian"
    tracks_volatility = True
    after = ("uncertainty", "update_size")

    hazard = Parameter(1e-4, 0.9, log=True, meaning="chance of a change", plausible=(0.002, 0.2))

    def start(self) -> None:
        super().start()
        # The posterior is mass / total, so that normalising takes one division.
        self.mass, self.total = self.first_distribution(), 1.0

    def predicted(self) -> list[float]:
        """The distribution once a change may have happened, before the outcome."""
        to_each_other = self.hazard / (len(self.grid) - 1)
        kept = (1 - self.hazard - to_each_other) / self.total
        return [kept * mass + to_each_other for mass in self.mass]

    def update(self, outcome: int) -> float:
        predicted, likelihoods = self.predicted(), self.likelihoods(outcome)
        self.mass = [prior * likelihood for prior, likelihood in zip(predicted, likelihoods)]
        self.total = sum(self.mass)

        self.update_size = kl_on_points(predicted, likelihoods)
        mean, self.uncertainty = self.moments(self.mass, self.total)
        return mean
