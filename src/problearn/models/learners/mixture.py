from problearn.models.declaration import Model, Parameter, Published, Setting
from problearn.models.learners._update_size import kl_of_beta, kl_of_mixture

# A mean that underflowed to 0 in a long streak would make the next outcome impossible.
ALMOST_ZERO = 1e-200


class Mixture(Model):
    """Weighs three delta rules, from fast to slow, by how well each has predicted."""

    citation = "Wilson, Nassar & Gold 2013"
    family = "bayesian"
    tracks_volatility = True
    after = ("run_length", "learning_rate", "update_size")
    published = Published(
        lagged=True,
        settings={"weigh_after_update": True},
        bounds={
            "gap_1": (1.01, 8),
            "gap_2": (1.01, 17),
            "hazard": (0, 1),
            "prior_strength": (0, 5),
        },
    )

    gap_1 = Parameter(1.01, 100, log=True, meaning="run length from node 1 to 2", plausible=(2, 20))
    gap_2 = Parameter(
        1.01, 500, log=True, meaning="run length from node 2 to 3", plausible=(5, 100)
    )
    hazard = Parameter(1e-5, 1, log=True, meaning="chance of a change", plausible=(0.002, 0.2))
    prior_strength = Parameter(
        0.01, 50, log=True, meaning="trials that the prior is worth", plausible=(1, 10)
    )
    weigh_after_update = Setting(False, "judge a node by its mean after the outcome has moved it")

    def start(self) -> None:
        self.lengths = [1, 1 + self.gap_1, 1 + self.gap_1 + self.gap_2]
        self.rates = [1 / (length + self.prior_strength) for length in self.lengths]
        self.weights = [1.0, 0.0, 0.0]
        # Each node's P(0) and P(1) are kept apart, since fast nodes saturate.
        self.means = [[1 - self.first_belief] * 3, [self.first_belief] * 3]

    def update(self, outcome: int) -> float:
        kept = [(1 - self.hazard) * weight for weight in self.weights]
        moving = [kept[0] * (1 / self.gap_1), kept[1] * (1 / self.gap_2)]
        prior = [
            self.hazard + kept[0] - moving[0],
            kept[1] - moving[1] + moving[0],
            kept[2] + moving[1],
        ]

        predicted = self.means[outcome]
        targets = (ALMOST_ZERO, 1.0) if outcome else (1.0, ALMOST_ZERO)
        self.means = [
            [(1 - rate) * mean + rate * target for rate, mean in zip(self.rates, means)]
            for target, means in zip(targets, self.means)
        ]
        likelihoods = self.means[outcome] if self.weigh_after_update else predicted
        joint = [weight * likelihood for weight, likelihood in zip(prior, likelihoods)]
        scale = 1 / sum(joint)
        self.weights = [weight * scale for weight in joint]

        self.run_length = self.average(self.lengths)
        self.learning_rate = self.average(self.rates)
        # A node that moves at a rate of 1 / (n + 1) is a Beta that is worth n trials.
        sizes = [kl_of_beta(mean, 1 / rate - 1) for mean, rate in zip(predicted, self.rates)]
        self.update_size = kl_of_mixture(prior, self.weights, sizes)
        return min(self.average(self.means[1]), 1.0)

    def average(self, values: list[float]) -> float:
        return sum(weight * value for weight, value in zip(self.weights, values))
