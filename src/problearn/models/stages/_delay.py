from problearn.models.declaration import Stage


class Delay(Stage):
    """Answers one trial late, as three learners do under the published protocol."""

    def start(self) -> None:
        self.held = 0.5

    def update(self, belief: float, outcome: int) -> float:
        previous, self.held = self.held, belief
        return previous
