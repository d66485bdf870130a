"""Writing a page's files without touching any that are not ours."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from problearn.errors import InputError
from problearn.files import replacing
from problearn.runs.storage.folder import REPORT_MANIFEST

FIGURES = "figures"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _refusal(path: Path) -> InputError:
    return InputError(
        f"The report needs the name {path}, but problearn did not write what is there, or it has "
        "been edited since. Move or rename it, then build the report again."
    )


def _write(path: Path, content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def _read_manifest(path: Path) -> dict[str, list[str]]:
    if not path.exists():
        return {}
    try:
        files = json.loads(path.read_bytes())["problearn_report_files"]
        return {name: [*digests] for name, digests in files.items()}
    except ValueError, LookupError, TypeError, AttributeError, IsADirectoryError:
        raise _refusal(path) from None


def _write_manifest(path: Path, files: Mapping[str, list[str]]) -> None:
    _write(path, json.dumps({"problearn_report_files": files}, indent=1, sort_keys=True).encode())


def replace_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write `files`, and remove the figures of an earlier page that are no longer among them.

    A manifest of hashes says which files are ours. If any other file is in the way, nothing is
    written.
    """
    manifest, figures = folder / REPORT_MANIFEST, folder / FIGURES
    earlier = _read_manifest(manifest)
    current = {name: [_digest(content)] for name, content in files.items()}
    either = {name: earlier.get(name, []) + current.get(name, []) for name in earlier | current}

    def ours(name: str) -> bool:
        path = folder / name
        return name in either and path.is_file() and _digest(path.read_bytes()) in either[name]

    if figures.exists() and not figures.is_dir():
        raise _refusal(figures)
    for name in files:
        if (folder / name).exists() and not ours(name):
            raise _refusal(folder / name)
    figures.mkdir(parents=True, exist_ok=True)
    # Until the end both versions count as ours, so an interrupted build can be repeated.
    _write_manifest(manifest, either)
    for name, content in files.items():
        _write(folder / name, content)
    for path in figures.iterdir():
        name = f"{FIGURES}/{path.name}"
        if name not in files and ours(name):
            path.unlink()
    _write_manifest(manifest, current)
