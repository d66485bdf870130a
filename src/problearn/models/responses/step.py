from problearn.models.declaration import Parameter
from problearn.models.distributions import Distribution, Either, Exactly, Logistic, Uniform
from problearn.models.functions import sigmoid
from problearn.models.responses._rating import Rating


class Step(Rating):
    """Holds the slider still or moves it toward the belief, the more often the further away."""

    readiness = Parameter(-10, 10, meaning="log odds of a move at no gap", plausible=(-2, 1))
    gap_weight = Parameter(
        0, 80, focus=(0, 5), meaning="rise in those log odds with the gap", plausible=(2, 10)
    )
    momentum = Parameter(-6, 8, meaning="rise in them just after a move", plausible=(0.5, 2.5))
    reach = Parameter(0, 1.5, meaning="share of the gap that a move closes", plausible=(0.15, 0.6))
    following = Parameter(
        -1, 1.5, meaning="share of the aim's last change added", plausible=(0, 0.4)
    )
    spread = Parameter(
        9e-4, 1, log=True, meaning="scale of a move's error", plausible=(0.015, 0.05)
    )
    spread_growth = Parameter(
        0, 1, focus=(0, 0.1), meaning="rise in that scale with the gap", plausible=(0.02, 0.2)
    )
    # A lag and a learning rate can swap places. The lower bound leaves the slower to the learner.
    quickness = Parameter(
        0.25, 1, meaning="share of the way that the aim follows the belief", plausible=(0.8, 1)
    )

    def start(self) -> None:
        self.rating, self.last_aim, self.moved = 0.5, 0.5, 1.0

    def aim(self, belief: float) -> float:
        return self.last_aim + self.quickness * (Rating.aim(self, belief) - self.last_aim)

    def distribution(self, belief: float) -> Distribution:
        aim = self.aim(belief)
        gap = aim - self.rating
        moving = sigmoid(self.readiness + self.gap_weight * abs(gap) + self.momentum * self.moved)
        landing = Logistic(
            self.rating + self.reach * gap + self.following * (aim - self.last_aim),
            self.spread + self.spread_growth * abs(gap),
        )
        return Either(moving, Either(self.lapse, Uniform(), landing), Exactly(self.rating))

    def update(self, belief: float, response: float) -> None:
        self.moved = 1.0 * (abs(response - self.rating) > 1e-9)
        self.rating, self.last_aim = response, self.aim(belief)

    def total_delay(self) -> float:
        of_the_moves = (1 - self.reach - self.following) / (self.reach + 0.001)
        # If a lead could cancel the aim's lag, a slow hand's lag would go to the learner.
        return (1 - self.quickness) / self.quickness + abs(of_the_moves)
