"""Telling a user's code from a library's, so that an error is shown at the user's own line."""

import os
import sysconfig
import traceback
from pathlib import Path

import problearn
from problearn.errors import InputError

_OURS = f"{Path(problearn.__file__).parent}{os.sep}"
_GENERATED = "<string>"  # as in a dataclass's __init__
_LIBRARIES = tuple({sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")})


def is_library(filename: str) -> bool:
    """Whether a source file belongs to Python or to an installed package."""
    return filename.startswith((*_LIBRARIES, "<frozen")) or "site-packages" in Path(filename).parts


def location(module: object) -> str:
    """A module's file, or its folder if it is a package without ``__init__.py``."""
    attributes = getattr(module, "__dict__", {})
    return attributes.get("__file__") or next(iter(attributes.get("__path__") or ()), "")


def explain(error: BaseException) -> str:
    """The error's cause, and the innermost line of the user's own code that led to it."""
    if isinstance(error, SyntaxError):
        return f"{error.msg} ({Path(error.filename or '').name}, line {error.lineno})"
    # Numba appends pages of its own workings to the first lines of a message.
    lines = [line for line in str(error).splitlines() if line and not line.startswith("Failed in")]
    kind = [] if isinstance(error, InputError) else [type(error).__name__]
    cause = ": ".join([*kind, *lines[:1]])
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((_OURS, _GENERATED))
    ]
    own = [frame for frame in frames if not is_library(frame.filename)] or frames[:1]
    if not own:
        return cause
    frame = own[-1]
    source = f": {frame.line}" if frame.line else ""
    return f"{cause} ({Path(frame.filename).name}, line {frame.lineno}{source})"


def is_users(filename: str) -> bool:
    """Whether a source file is neither problearn's nor a library's."""
    return not filename.startswith(_OURS) and not is_library(filename)
