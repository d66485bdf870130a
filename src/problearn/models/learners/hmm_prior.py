from problearn.models.declaration import Parameter
from problearn.models.learners.hmm import HMM


class HMMPrior(HMM):
    """The HMM with a prior that favours middling or extreme probabilities."""

    concentration = Parameter(
        0.05, 20, log=True, meaning="a in a Beta(a, a) prior; 1 is uniform", plausible=(0.3, 3)
    )

    def prior(self) -> list[float]:
        # The density is read at the middle of each point's cell, as it can be infinite at 0 and 1.
        size = self.grid_size
        middles = [(point * (size - 1) + 0.5) / size for point in self.grid]
        density = [(4 * middle * (1 - middle)) ** (self.concentration - 1) for middle in middles]
        total = sum(density)
        return [value / total for value in density]

    def prior_count(self) -> float:
        return 2 * self.concentration

    def predicted(self) -> list[float]:
        # A redraw from the prior may land where it began. At this rate a uniform prior is the HMM.
        redraw = min(self.hazard * len(self.grid) / (len(self.grid) - 1), 1.0)
        kept = (1 - redraw) / self.total
        return [kept * mass + redraw * prior for mass, prior in zip(self.mass, self.prior())]
