import math

from problearn.models.declaration import Model, Parameter
from problearn.models.learners._update_size import kl_of_beta


class LeakyBeta(Model):
    """Counts the outcomes under a Beta prior, and forgets them at a fixed rate."""

    citation = "Meyniel, Maheu & Dehaene 2016"
    tracks_volatility = False
    after = ("uncertainty", "update_size")

    forgetting = Parameter(
        1e-4, 0.9, log=True, meaning="share of the counts lost each trial", plausible=(0.02, 0.3)
    )
    prior_count = Parameter(
        0.01, 50, log=True, meaning="a in a Beta(a, a) prior", plausible=(0.3, 3)
    )

    def start(self) -> None:
        # A first belief leans on the counts, and so is forgotten as they are.
        self.ones, self.trials = self.prior_count * (2 * self.first_belief - 1), 0.0

    def update(self, outcome: int) -> float:
        self.ones = (1 - self.forgetting) * self.ones + outcome
        self.trials = (1 - self.forgetting) * self.trials + 1
        total = self.trials + 2 * self.prior_count
        mean = (self.ones + self.prior_count) / total
        self.uncertainty = math.sqrt(mean * (1 - mean) / (total + 1))
        seen = (mean if outcome else 1 - mean) * total
        self.update_size = kl_of_beta((seen - 1) / (total - 1), total - 1)
        return mean
