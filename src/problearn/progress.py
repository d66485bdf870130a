"""How long jobs tell their caller what is happening."""

import warnings


class Progress:
    """Shows no progress and turns notices into warnings. The command line overrides both."""

    def update(self, label: str, done: int, total: int) -> None:
        """Say that `done` of the `total` steps of the job called `label` are finished."""

    def notice(self, text: str) -> None:
        """Say something that the user should know, though the job goes on."""
        warnings.warn(text, stacklevel=3)
