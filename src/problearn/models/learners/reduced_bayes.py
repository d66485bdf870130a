from typing import Any

from problearn.models.declaration import Model, Parameter
from problearn.models.learners._update_size import kl_of_beta, kl_of_mixture


class ReducedBayes(Model):
    """A delta rule whose rate is set by the chance of a change and the expected run length."""

    citation = "Nassar, Wilson, Heasly & Gold 2010"
    family = "bayesian"
    tracks_volatility = True
    after = ("change_probability", "learning_rate", "run_length", "update_size")

    hazard = Parameter(1e-4, 0.9, log=True, meaning="chance of a change", plausible=(0.002, 0.1))
    likelihood_weight: Any = 1.0  # A parameter in the weighted model.

    def start(self) -> None:
        # P(0) and P(1) are kept apart: 1 - P(1) would lose every digit as P(1) nears 1.
        self.belief = [1 - self.first_belief, self.first_belief]
        self.run_length = 1.0

    def update(self, outcome: int) -> float:
        seen, other, run = self.belief[outcome], self.belief[1 - outcome], self.run_length
        evidence_to_stay = (1 - self.hazard) * (2 * seen) ** self.likelihood_weight
        scale = 1 / (self.hazard + evidence_to_stay)
        change, stay = self.hazard * scale, evidence_to_stay * scale
        one_trial = 1 / (run + 1)

        self.change_probability = change
        self.learning_rate = (1 + change * run) * one_trial
        self.belief[outcome] = seen + self.learning_rate * other
        self.belief[1 - outcome] = other * stay * run * one_trial
        self.run_length = stay * (run + 1) + change
        # The update is that of two Betas: one worth no trials, for a change, and one worth the run.
        sizes = [kl_of_beta(0.5, 0.0), kl_of_beta(seen, run)]
        prior = [self.hazard, 1 - self.hazard]
        self.update_size = kl_of_mixture(prior, [change, stay], sizes)
        return min(self.belief[1], 1.0)
