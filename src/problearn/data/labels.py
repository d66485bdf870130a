"""A column of labels, held without a Python object for each trial."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class Labels:
    """Trial i has the label ``names[codes[i]]``."""

    codes: np.ndarray
    names: tuple[str, ...]

    @classmethod
    def of(cls, values: ArrayLike) -> Labels:
        """The values as text, with the names in order of appearance."""
        names, codes = np.unique(np.asarray(values).astype(str), return_inverse=True)
        return cls(codes.astype(np.int32), tuple(names.tolist())).compacted()

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, trials: np.ndarray | slice) -> Labels:
        return Labels(self.codes[trials], self.names)

    def compacted(self) -> Labels:
        """The same labels with only the names that occur, in order of appearance."""
        used, first = np.unique(self.codes, return_index=True)
        return self.recoded(tuple(self.names[code] for code in used[np.argsort(first)]))

    def recoded(self, names: tuple[str, ...]) -> Labels:
        """The same labels as codes into other names, which must include all that occur."""
        places = {name: code for code, name in enumerate(names)}
        new_codes = np.array([places.get(name, -1) for name in self.names], np.int32)
        return Labels(new_codes[self.codes], names)


type Column = np.ndarray | Labels


def concatenated(parts: Sequence[Column]) -> Column:
    """One column from several of the same kind."""
    labelled = [part for part in parts if isinstance(part, Labels)]
    if not labelled:
        return np.concatenate([part for part in parts if isinstance(part, np.ndarray)])
    names = tuple(dict.fromkeys(name for part in labelled for name in part.names))
    return Labels(np.concatenate([part.recoded(names).codes for part in labelled]), names)
