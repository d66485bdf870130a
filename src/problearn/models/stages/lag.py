from problearn.models.declaration import Parameter, Stage


class Lag(Stage):
    """Moves the slider a fixed share of the way to the belief on each trial."""

    response_rate = Parameter(
        0.01, 1, log=True, meaning="share of the gap closed each trial", plausible=(0.1, 0.8)
    )

    def start(self) -> None:
        self.response = 0.5

    def update(self, belief: float, outcome: int) -> float:
        self.response += self.response_rate * (belief - self.response)
        return self.response
