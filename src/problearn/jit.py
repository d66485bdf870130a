"""Numba's compiler, with a cache wherever one can be written."""

from collections.abc import Callable
from typing import Any

from numba import config, njit

from problearn.cache import cache_dir


def cached_njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """``njit(cache=True)``, which by itself fails on import if none of its folders is writable.

    The code is kept where Numba would keep it, or else in problearn's cache, or else not at all.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        settings = vars(config)
        users_choice = settings["CACHE_DIR"]
        for folder in (users_choice, str(cache_dir() / "numba")):
            # Numba reads the setting as it decorates, so other functions are not affected.
            settings["CACHE_DIR"] = folder
            try:
                return njit(cache=True, **options)(function)
            except RuntimeError:
                continue
            finally:
                settings["CACHE_DIR"] = users_choice
        return njit(**options)(function)

    return decorate
