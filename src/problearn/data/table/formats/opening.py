"""Opening files, folders, archives and frames as sheets."""

import gzip
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO
from zipfile import ZipFile

import pandas as pd

from problearn.data import limits
from problearn.data.table.formats.containers import CONTAINERS, open_container
from problearn.data.table.formats.delimited import open_delimited
from problearn.data.table.formats.encoding import BLOCK_BYTES
from problearn.data.table.formats.frames import open_frame, open_parquet
from problearn.data.table.formats.sheet import Sheet, explaining_read_errors
from problearn.data.table.formats.workbooks import open_workbook
from problearn.data.table.header import Wanted
from problearn.errors import InputError
from problearn.text import listing

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_ONLY_EVER_TABLES = (".csv", ".tsv", *_WORKBOOKS, *_PARQUET)
# Beside those, files of these kinds are mostly notes, settings or second copies.
_SOMETIMES_TABLES = (".txt", ".dat", *CONTAINERS)
_WORKBOOK_STARTS = (b"PK", b"\xd0\xcf")
_JSON_START = re.compile(rb'\s*(\[\s*)?\{\s*"')


def unzipped_name(name: str) -> PurePosixPath:
    """A file's name without any .gz."""
    return PurePosixPath(name[:-3] if name.lower().endswith(".gz") else name)


@dataclass
class Opener:
    """Opens a source's tables, which can be read for as long as `cleanup` is open.

    Attributes
    ----------
    notes
        What a folder holds besides.
    opened
        The sheets given so far.
    """

    wanted: Wanted
    cleanup: ExitStack
    notes: list[str] = field(default_factory=list)
    opened: list[Sheet] = field(default_factory=list)
    size: int = 0

    def sheets(self, source: Path | pd.DataFrame) -> Iterator[Sheet]:
        """The source's tables: one, or one for each file of a folder or zip archive."""
        if isinstance(source, pd.DataFrame):
            self.opened.append(sheet := open_frame(source, "The frame"))
            yield sheet
            return
        with explaining_read_errors(str(source)):
            files = self._files(source)
            self._count(sum(path.stat().st_size for path in files.values()), str(source))
        for place, path in files.items():
            with explaining_read_errors(place):
                sheet = self._open(path, place)
            if path != source:
                sheet.subject = unzipped_name(path.name).stem
            self.opened.append(sheet)
            yield sheet

    def _files(self, source: Path) -> dict[str, Path]:
        if source.is_dir():
            entries = sorted(source.iterdir())
            names = self._tables_among(
                [path.name + "/" * path.is_dir() for path in entries], source
            )
            return {str(source / name): source / name for name in names}
        if source.suffix.lower() != ".zip":
            return {str(source): source}
        files = {}
        with ZipFile(source) as archive:
            members = sorted(name for name in archive.namelist() if not name.endswith("/"))
            for name in self._tables_among(members, source):
                if archive.getinfo(name).flag_bits & 1:
                    raise InputError(f"{source} has a password. Unpack it, and give the folder.")
                with archive.open(name) as stream:
                    files[f"{source}/{name}"] = self._unpacked(stream, name, str(source))
        self.size = 0  # They are counted again as files.
        return files

    def _tables_among(self, names: list[str], folder: Path) -> list[str]:
        # Names that start like this are the system's own files and Excel's locks.
        names = [name for name in names if not PurePosixPath(name).name.startswith((".", "~$"))]
        kinds = {name: unzipped_name(name).suffix.lower() for name in names if name[-1] != "/"}
        others = Counter(kind for kind in kinds.values() if kind in _SOMETIMES_TABLES)
        for accepted in (_ONLY_EVER_TABLES, dict(others.most_common(1))):
            if tables := [name for name, kind in kinds.items() if kind in accepted]:
                if unread := sorted(set(names) - set(tables)):
                    self.notes.append(f"Not read, as they are of other kinds: {listing(unread)}.")
                return tables
        raise InputError(
            f"{folder} holds no table, but {listing(names) or 'nothing'}. Give it files that end "
            f"in {', '.join(_ONLY_EVER_TABLES + _SOMETIMES_TABLES)}."
        )

    def _count(self, size: int, place: str) -> None:
        self.size += size
        limits.check_limit(self.size, limits.MAX_FILE_BYTES, "bytes", place)

    def _unpacked(self, stream: IO[bytes] | gzip.GzipFile, name: str, place: str) -> Path:
        folder = self.cleanup.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))
        path = Path(folder, Path(name).name)
        with path.open("wb") as target:
            while block := stream.read(BLOCK_BYTES):
                self._count(len(block), place)
                target.write(block)
        return path

    def _open(self, path: Path, place: str) -> Sheet:
        suffix = path.suffix.lower()
        if suffix == ".gz":
            with gzip.open(path) as stream:
                return self._open(self._unpacked(stream, path.stem, place), place)
        if suffix in _PARQUET:
            return open_parquet(path, place)
        with path.open("rb") as file:
            start = file.read(64)
        # JATOS saves JSON as .txt, and several programs save text as .xls so that Excel opens it.
        suffix = ".json" if suffix == ".txt" and _JSON_START.match(start) else suffix
        if suffix in CONTAINERS:
            return self._chosen(open_container(path, place, suffix), place)
        if suffix in _WORKBOOKS and (suffix != ".xls" or start.startswith(_WORKBOOK_STARTS)):
            return self._chosen(open_workbook(path, place, self.wanted), place)
        return open_delimited(path, place, self.wanted)

    def _chosen(self, sheets: dict[str, Sheet], place: str) -> Sheet:
        if (name := self.wanted.options.sheet) is not None:
            if name not in sheets:
                raise InputError(
                    f"{place} has no sheet {name!r}. Give --sheet one of {listing(sheets)}."
                )
            return sheets[name]
        usable = [name for name, sheet in sheets.items() if self.wanted.score(sheet.header).will_do]
        if len(usable) > 1:
            raise InputError(
                f"{place} has trials on several sheets: {listing(usable)}. "
                "Choose one with --sheet NAME, or join them into one."
            )
        return max(sheets.values(), key=lambda sheet: self.wanted.score(sheet.header))
