"""Writing into a folder that holds other people's files."""

import hashlib
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from problearn.errors import InputError
from problearn.files import replacing

#: The hash and the path of each file that was written. BIDS tools skip a name with a leading dot.
RECORD = ".problearn-events"


def write_own_files(folder: Path, texts: Mapping[PurePosixPath, str]) -> list[Path]:
    """Write all the files, or none if one would replace what anyone else has written or edited."""
    contents = {name: text.encode() for name, text in texts.items()}
    try:
        record = folder / RECORD
        ours = set(record.read_bytes().splitlines()) if record.exists() else set()
        ours |= {_line(name, content) for name, content in contents.items()}
        for name in contents:
            path = folder / name
            if path.is_symlink() or (path.exists() and _line(name, path.read_bytes()) not in ours):
                raise InputError(
                    f"{path} was not written by problearn, or has been edited since. Move it, or "
                    "give --bids another folder, such as derivatives/problearn."
                )
        # The record comes first, so that an interrupted export can be repeated.
        listed = {PurePosixPath(RECORD): b"".join(line + b"\n" for line in sorted(ours))}
        for name, content in (listed | contents).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with replacing(folder / name) as path:
                path.write_bytes(content)
    except OSError as error:
        raise InputError(
            f"Cannot write the events files: {error.strerror}, at {error.filename or folder}. "
            "Give --bids a folder that can be written."
        ) from None
    return [folder / name for name in contents]


def _line(name: PurePosixPath, content: bytes) -> bytes:
    return f"{hashlib.sha256(content).hexdigest()}  {name}".encode()
