from problearn.models.declaration import Parameter
from problearn.models.distributions import Distribution, Either, Normal, Uniform
from problearn.models.responses._rating import Rating


class NormalNoise(Rating):
    """Rates the belief with independent normal noise."""

    name = "normal"

    sd = Parameter(0.002, 1, log=True, meaning="size of the noise", plausible=(0.04, 0.15))

    def distribution(self, belief: float) -> Distribution:
        return Either(self.lapse, Uniform(), Normal(self.aim(belief), self.sd))
