from problearn.models.declaration import Model, Parameter
from problearn.models.functions import clip
from problearn.models.learners._update_size import kl_on_points


class ReversalHMM(Model):
    """Infers which of two states holds, one that favours 1 and its mirror image."""

    citation = "Hampton, Bossaerts & O'Doherty 2006"
    family = "bayesian"
    tracks_volatility = True
    after = ("high_state", "update_size")

    hazard = Parameter(1e-4, 0.5, log=True, meaning="chance of a reversal", plausible=(0.002, 0.2))
    noise = Parameter(
        0.001, 0.499, meaning="chance of the outcome that is not favoured", plausible=(0.1, 0.35)
    )

    def start(self) -> None:
        # The chance that the next trial's state is the one that favours 1.
        self.next_high = clip((self.first_belief - self.noise) / (1 - 2 * self.noise), 0.0, 1.0)

    def update(self, outcome: int) -> float:
        if_high = 1 - self.noise if outcome else self.noise
        high, low = self.next_high * if_high, (1 - self.next_high) * (1 - if_high)
        self.high_state = high / (high + low)
        self.update_size = kl_on_points(
            [self.next_high, 1 - self.next_high], [if_high, 1 - if_high]
        )
        self.next_high = self.hazard + (1 - 2 * self.hazard) * self.high_state
        return self.noise + (1 - 2 * self.noise) * self.next_high
