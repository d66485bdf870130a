from problearn.models.declaration import Model, Parameter


class Constant(Model):
    """Learns nothing: the baseline that any learner should beat."""

    tracks_volatility = False

    level = Parameter(0, 1, meaning="the estimate on every trial", plausible=(0.3, 0.7))

    def update(self, outcome: int) -> float:
        return self.level
