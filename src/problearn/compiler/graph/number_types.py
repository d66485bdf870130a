"""Which of bool, int and float a traced value may be in Python. Compiled, each is a float64."""

from functools import cache
from typing import Any

import numpy as np

type Types = frozenset[type]
BOOL, INT, FLOAT = (frozenset({each}) for each in (bool, int, float))


def of_constant(value: Any) -> Types | None:
    """None for a number with arithmetic of its own, such as a float32 or a fraction."""
    if isinstance(value, float):
        return FLOAT
    if isinstance(value, bool | np.bool_):
        return BOOL
    whole = isinstance(value, int) or (isinstance(value, np.signedinteger) and value.itemsize == 8)
    return INT if whole else None


@cache
def of_result(operation: str, *arguments: Types) -> Types:
    if operation in ("less", "less_equal", "equal"):
        return BOOL
    if operation == "select":
        return arguments[1] | arguments[2]
    if operation == "floor":
        return INT
    if operation not in ("add", "subtract", "multiply", "negate", "abs", "power"):
        return FLOAT
    types = {float} if operation == "power" or any(float in each for each in arguments) else set()
    found: Types = frozenset(types) | (INT if FLOAT not in arguments else FLOAT)
    # NumPy's truth values stay truth values.
    stays = operation in ("multiply", "abs") and all(bool in each for each in arguments)
    return found | BOOL if stays else found
