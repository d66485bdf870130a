"""The steps that a response can take."""

from dataclasses import dataclass

import numpy as np

from problearn.errors import InputError

MAX_STEPS = 1001
# Thirds and sixths are often saved with three decimals.
_ON_A_STEP = 6e-4
# With fewer ratings than this, all may lie on coarse steps by chance.
_FEWEST_TO_TELL = 30


@dataclass(frozen=True)
class Scale:
    """Evenly spaced probabilities from `low` to `high`. A rating counts as the nearest one."""

    low: float = 0.0
    high: float = 1.0
    step: float = 0.01

    def __post_init__(self) -> None:
        ordered = 0 <= self.low < self.high <= 1 and self.step > 0
        gaps = (self.high - self.low) / self.step if ordered else 0.0
        if not 1 <= gaps + 1e-9 < MAX_STEPS or abs(gaps - round(gaps)) > 0.01:
            raise InputError(
                f"Ratings cannot run from {self.low} to {self.high} in steps of {self.step}. Give "
                f"ends from 0 to 1 and a step that divides them into at most {MAX_STEPS - 1} parts."
            )

    @classmethod
    def shown_by(cls, ratings: np.ndarray) -> Scale:
        """The coarsest scale from 0 to 1 that holds every rating; failing that, hundredths."""
        given = ratings[~np.isnan(ratings)]
        for parts in range(2, 51) if len(given) >= _FEWEST_TO_TELL else ():
            # A sample refutes most scales at once.
            if all(
                (abs(some - np.round(some * parts) / parts) <= _ON_A_STEP).all()
                for some in (given[:: len(given) // 1000 + 1], given)
            ):
                return cls(step=1 / parts)
        return cls()

    @property
    def size(self) -> int:
        """How many steps there are."""
        return round((self.high - self.low) / self.step) + 1

    def nearest(self, ratings: np.ndarray) -> np.ndarray:
        """The number of each rating's step, from 0. Halves go up, and NaN stays NaN."""
        return np.clip(np.floor((ratings - self.low) / self.step + (0.5 + 1e-9)), 0, self.size - 1)


CHOICES = Scale(step=1.0)
