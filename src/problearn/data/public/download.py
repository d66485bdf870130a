"""The public files: downloaded once or read from a mirror, and always checked against a hash."""

import hashlib
import logging
import os
from dataclasses import dataclass
from pathlib import Path

from problearn.cache import cache_dir
from problearn.errors import InputError
from problearn.progress import Progress

_CONNECT_SECONDS = 3
_STALL_SECONDS = 15
_CHUNK_BYTES = 1 << 16
_REMEDIES = (
    "Name a local mirror with --data-dir (or PROBLEARN_DATA), "
    "or try `problearn run simulated`, which needs no download."
)


@dataclass(frozen=True)
class PinnedFile:
    """A public file: at `path` below `address`, and below `folder` in the cache or a mirror."""

    address: str
    folder: str
    path: str
    sha256: str
    size: int

    @property
    def url(self) -> str:
        return f"{self.address.rstrip('/')}/{self.path}"

    @property
    def local_path(self) -> Path:
        return Path(self.folder, self.path)

    def matches(self, path: Path) -> bool:
        """Whether `path` holds exactly this file."""
        if not path.is_file() or path.stat().st_size != self.size:
            return False
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest() == self.sha256


def fetch(
    pinned: PinnedFile, *, data_dir: str | Path | None = None, progress: Progress | None = None
) -> Path:
    """Find a verified local copy of a public file, downloading it if there is no mirror.

    Parameters
    ----------
    data_dir
        A mirror with the same paths; ``PROBLEARN_DATA`` by default. It is never written to.
    progress
        Told how many bytes have arrived.

    Returns
    -------
    Path
        A file whose SHA-256 hash is the pinned one.
    """
    mirror = data_dir or os.environ.get("PROBLEARN_DATA")
    if mirror:
        return _from_mirror(Path(mirror).expanduser(), pinned)
    target = cache_dir() / "data" / pinned.local_path
    if not pinned.matches(target):
        _download(pinned, target, progress or Progress())
    return target


def _from_mirror(mirror: Path, pinned: PinnedFile) -> Path:
    path = mirror / pinned.local_path
    remedy = (
        f"Copy it from {pinned.url}, "
        "or leave out --data-dir and PROBLEARN_DATA to have it downloaded."
    )
    try:
        if pinned.matches(path):
            return path
        fault = "differs from the published file" if path.is_file() else "is missing"
    except OSError as error:
        fault = f"cannot be read ({error.strerror})"
    raise InputError(f"In the mirror {mirror}, {pinned.local_path} {fault}. {remedy}")


@dataclass
class _Bar:
    """Passes Pooch's progress-bar calls on to a `Progress`."""

    progress: Progress
    label: str
    size: int
    done: int = 0
    total: int = 0  # Pooch sets this to the compressed size, so `size` is used instead.

    def update(self, arrived: int) -> None:
        self.done = min(self.done + arrived, self.size)
        self.progress.update(self.label, self.done, self.size)

    def reset(self) -> None:
        """Pooch rewinds the bar at the end in order to fill it; `close` does that here."""

    def close(self) -> None:
        self.update(self.size)


def _download(pinned: PinnedFile, target: Path, progress: Progress) -> None:
    import pooch
    from requests import RequestException

    url = pinned.url
    downloader = pooch.HTTPDownloader(
        progressbar=_Bar(progress, f"Downloading {target.name}", pinned.size),
        chunk_size=_CHUNK_BYTES,
        timeout=(_CONNECT_SECONDS, _STALL_SECONDS),
    )
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        pooch.retrieve(url, pinned.sha256, target.name, target.parent, downloader=downloader)
    except RequestException as error:
        raise InputError(
            f"Could not download {url} ({type(error).__name__}). "
            f"Check the connection and try again. {_REMEDIES}"
        ) from error
    except ValueError as error:
        raise InputError(
            f"The download of {url} does not have the pinned hash and was discarded. "
            f"Try again. {_REMEDIES}"
        ) from error
    except OSError as error:
        raise InputError(
            f"Could not write to the cache {target.parent} ({error.strerror or error}). "
            f"Set PROBLEARN_CACHE to a writable folder. {_REMEDIES}"
        ) from error
    finally:
        logger.setLevel(level)
