"""Where downloads and compiled code are kept between runs."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_dir() -> Path:
    """The root of the cache: ``PROBLEARN_CACHE``, or the user's cache folder. It may not exist."""
    override = os.environ.get("PROBLEARN_CACHE")
    return Path(override).expanduser() if override else user_cache_path("problearn", False)
