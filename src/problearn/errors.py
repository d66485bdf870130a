"""Errors that the user can mend. The command prints them without a traceback."""


class InputError(ValueError):
    """Bad input. The message names the cause, the place and the remedy."""


class ModelError(InputError):
    """A mistake in a model's declaration or code."""
