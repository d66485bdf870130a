"""What decides a run's results, apart from its data and models."""

from dataclasses import dataclass

import numpy as np

from problearn.errors import InputError
from problearn.fitting.folds import checked_scheme
from problearn.models.protocol import PROTOCOLS


@dataclass(frozen=True)
class Settings:
    """The options that every fit of a run shares.

    Attributes
    ----------
    protocol
        "standard" or "published".
    optimizer
        "default" (a spread of candidates, then Levenberg-Marquardt), "quick", "thorough" or
        "powell".
    folds
        "session", "sequence", or a number of folds written out, such as "5".
    pooling
        "none" or "group".
    """

    protocol: str = "standard"
    seed: int = 0
    optimizer: str = "default"
    folds: str = "session"
    pooling: str = "none"

    @classmethod
    def checked(
        cls, protocol: str, seed: int, optimizer: str, folds: str | int, pooling: str
    ) -> Settings:
        """Settings from a user's options, or an `InputError` that names the wrong one."""
        for option, value, choices in (
            ("protocol", protocol, tuple(PROTOCOLS)),
            ("optimizer", optimizer, ("default", "quick", "powell", "thorough")),
            ("pooling", pooling, ("none", "group")),
        ):
            if value not in choices:
                raise InputError(f"--{option} cannot be {value!r}. Use {' or '.join(choices)}.")
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"--seed cannot be {seed!r}. Give a whole number, 0 or more.")
        return cls(protocol, int(seed), optimizer, checked_scheme(folds), pooling)
