"""The SQLite file that holds a run. docs/stored-runs.md describes the format."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from problearn.data.labels import Column, Labels
from problearn.errors import InputError
from problearn.fitting.subject_fit import SubjectFit

DATABASE = "results.sqlite"
FORMAT_VERSION = 2
_APPLICATION_ID = int.from_bytes(b"prln", "big")

#: The arrays that are stored for a subject and for a fit, with their types on disk.
SUBJECT_ARRAYS = {
    "lengths": "<i8",
    "trial": "<i8",
    "outcome": "u1",
    "estimate": "<f8",
    "true_probability": "<f8",
    "folds": "<i2",
    "ideal_observer": "<f8",
}
FIT_ARRAYS = {
    "parameters": "<f8",
    "train_loss": "<f8",
    "test_loss": "<f8",
    "n_test": "<i8",
    "predictions": "<f4",
    "intervals": "<f8",
}

#: What turns each format into the next.
_MIGRATIONS = (
    f"""
    PRAGMA application_id = {_APPLICATION_ID};
    CREATE TABLE run (manifest TEXT NOT NULL);
    CREATE TABLE subjects (
        digest TEXT PRIMARY KEY, labels TEXT NOT NULL,
        {", ".join(f"{name} BLOB NOT NULL" for name in SUBJECT_ARRAYS)}
    );
    CREATE TABLE fits (
        model TEXT NOT NULL, subject TEXT NOT NULL, failed INTEGER NOT NULL,
        parameters BLOB NOT NULL, train_mse BLOB NOT NULL, test_mse BLOB NOT NULL,
        n_test BLOB NOT NULL, predictions BLOB NOT NULL,
        PRIMARY KEY (model, subject)
    );
    """,
    """
    ALTER TABLE fits RENAME COLUMN train_mse TO train_loss;
    ALTER TABLE fits RENAME COLUMN test_mse TO test_loss;
    ALTER TABLE fits ADD COLUMN intervals BLOB NOT NULL DEFAULT x'';
    CREATE TABLE columns (
        dataset TEXT NOT NULL, subject TEXT NOT NULL, name TEXT NOT NULL, labels TEXT,
        numbers BLOB NOT NULL, PRIMARY KEY (dataset, subject, name)
    );
    CREATE TABLE sources (
        key INTEGER PRIMARY KEY AUTOINCREMENT, dataset TEXT NOT NULL, description TEXT NOT NULL
    );
    CREATE TABLE source_rows (
        source INTEGER NOT NULL, part INTEGER NOT NULL, parquet BLOB NOT NULL,
        PRIMARY KEY (source, part)
    );
    """,
)
#: How a file in format 1 is read without being changed.
_VIEWS_OF_FORMAT_1 = """
    CREATE TEMP VIEW fits AS SELECT
        *, train_mse AS train_loss, test_mse AS test_loss, x'' AS intervals FROM main.fits;
    CREATE TEMP VIEW sources AS SELECT 0 AS key, '' AS dataset, '' AS description WHERE 0;
"""


def encoded(arrays: Mapping[str, np.ndarray], types: Mapping[str, str]) -> list[bytes]:
    """The arrays as they are stored, in the order of `types`."""
    return [arrays[name].astype(kind, copy=False).tobytes() for name, kind in types.items()]


def encoded_column(column: Column) -> tuple[str | None, bytes]:
    """A further column as it is stored: its labels, if it has any, and its numbers or codes."""
    if isinstance(column, Labels):
        own = column.compacted()
        return json.dumps(own.names), own.codes.astype("<i4").tobytes()
    # NaN has many bit patterns, which must not change a hash.
    return None, np.where(np.isnan(column), np.nan, column).astype("<f8").tobytes()


class Store:
    """Each write is one transaction, so an interruption leaves all of it or none."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def manifest(self) -> dict[str, Any] | None:
        """The run's settings, and its datasets and models as they stood when it last finished."""
        row = self._connection.execute("SELECT manifest FROM run").fetchone()
        return json.loads(row[0]) if row else None

    def begin(self, manifest: dict[str, Any]) -> dict[str, Any]:
        """The stored manifest, which becomes this one if nothing is fitted. Kinds must agree."""
        fitted = self._connection.execute("SELECT 1 FROM fits LIMIT 1").fetchone()
        stored = self.manifest() if fitted else None
        if not stored:
            self.commit(manifest)
        elif stored["kind"] != manifest["kind"]:
            raise InputError(
                f"This folder holds the results of `problearn {stored['kind']}`. "
                "Use another --out folder."
            )
        return stored or manifest

    def commit(
        self,
        manifest: Mapping[str, Any],
        subjects: Iterable[Sequence[str | bytes]] = (),
        columns: Iterable[tuple[str, str, str, Column]] = (),
    ) -> None:
        """Replace the manifest, and store the subjects that it names.

        `columns` gives a dataset's name, a subject's digest, and a further column with its name.
        """
        marks = ", ".join("?" * (2 + len(SUBJECT_ARRAYS)))
        rows = ((*key, *encoded_column(column)) for *key, column in columns)
        self.upgrade()
        with self._connection as connection:
            connection.executemany(f"INSERT OR IGNORE INTO subjects VALUES ({marks})", subjects)
            connection.executemany("INSERT OR REPLACE INTO columns VALUES (?, ?, ?, ?, ?)", rows)
            connection.execute("DELETE FROM run")
            connection.execute("INSERT INTO run VALUES (?)", [json.dumps(manifest)])

    def upgrade(self) -> None:
        """An earlier format is migrated when it is first written to, in one transaction."""
        version = self._connection.execute("PRAGMA user_version").fetchone()[0]
        if version < FORMAT_VERSION:
            self._connection.executescript(
                "BEGIN; DROP VIEW IF EXISTS temp.fits; DROP VIEW IF EXISTS temp.sources; "
                f"{''.join(_MIGRATIONS[version:])} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
            )

    def sources(self, dataset: str) -> list[tuple[int, dict[str, Any]]]:
        """The key and the description of each of the user's tables that a dataset came from."""
        query = "SELECT key, description FROM sources WHERE dataset = ?"
        return [(key, json.loads(text)) for key, text in self._connection.execute(query, [dataset])]

    def source_part(self, key: int, part: int) -> bytes:
        query = "SELECT parquet FROM source_rows WHERE source = ? AND part = ?"
        if not (row := self._connection.execute(query, [key, part]).fetchone()):
            raise InputError("The run was changed while it was being read. Repeat the command.")
        return bytes(row[0])

    def save_source(
        self,
        dataset: str,
        description: Mapping[str, Any],
        parts: Sequence[bytes],
        replaced: Sequence[int],
    ) -> None:
        self.upgrade()
        # A column that the user has taken out, perhaps of names, must not linger in free pages.
        self._connection.execute("PRAGMA secure_delete = ON")
        with self._connection as connection:
            for key in replaced:
                connection.execute("DELETE FROM sources WHERE key = ?", [key])
                connection.execute("DELETE FROM source_rows WHERE source = ?", [key])
            new = connection.execute(
                "INSERT INTO sources VALUES (NULL, ?, ?)", [dataset, json.dumps(description)]
            ).lastrowid
            rows = ((new, *numbered) for numbered in enumerate(parts))
            connection.executemany("INSERT INTO source_rows VALUES (?, ?, ?)", rows)

    def subject_column(self, dataset: str, digest: str, name: str) -> Column:
        query = "SELECT labels, numbers FROM columns WHERE dataset = ? AND subject = ? AND name = ?"
        labels, blob = self._connection.execute(query, [dataset, digest, name]).fetchone()
        if labels is None:
            return np.frombuffer(blob, "<f8")
        return Labels(np.frombuffer(blob, "<i4"), tuple(json.loads(labels)))

    def subject_labels(self, digest: str) -> dict[str, Any]:
        query = "SELECT labels FROM subjects WHERE digest = ?"
        return json.loads(self._connection.execute(query, [digest]).fetchone()[0])

    def subject_array(self, digest: str, name: str) -> np.ndarray:
        query = f"SELECT {name} FROM subjects WHERE digest = ?"
        blob = self._connection.execute(query, [digest]).fetchone()[0]
        return np.frombuffer(blob, SUBJECT_ARRAYS[name])

    def finished(self, model: str) -> set[str]:
        """The subjects that need no fitting. A failed fit is kept to be shown, and tried again."""
        query = "SELECT subject FROM fits WHERE model = ? AND NOT failed"
        return {subject for (subject,) in self._connection.execute(query, [model])}

    def save(self, model: str, fits: Iterable[tuple[str, SubjectFit]]) -> None:
        rows = ((model, who, fit.failed, *encoded(vars(fit), FIT_ARRAYS)) for who, fit in fits)
        marks = ", ".join("?" * (3 + len(FIT_ARRAYS)))
        self.upgrade()
        with self._connection:
            self._connection.executemany(f"INSERT OR REPLACE INTO fits VALUES ({marks})", rows)
        self._connection.execute("PRAGMA synchronous = FULL")

    def fit(self, model: str, subject: str, predictions: bool = True) -> SubjectFit | None:
        columns = ", ".join(
            name if predictions or name != "predictions" else "x''" for name in FIT_ARRAYS
        )
        query = f"SELECT {columns} FROM fits WHERE model = ? AND subject = ?"
        if not (row := self._connection.execute(query, [model, subject]).fetchone()):
            return None
        arrays: dict[str, np.ndarray] = {
            name: np.frombuffer(blob, kind) for (name, kind), blob in zip(FIT_ARRAYS.items(), row)
        }
        for name, rows in (("parameters", len(arrays["train_loss"])), ("intervals", 2)):
            arrays[name] = arrays[name].reshape(rows, len(arrays[name]) // rows)
        return SubjectFit(**arrays)


@contextmanager
def open_store(folder: Path, create: bool = False) -> Iterator[Store]:
    """The folder's store. Trouble with the file becomes an `InputError`."""
    path = folder / DATABASE
    if not create and not path.is_file():
        raise InputError(
            f"{folder} holds no run: it has no {DATABASE}. "
            "Give the folder that `problearn run` wrote."
        )
    try:
        with closing(sqlite3.connect(path, timeout=60)) as connection:
            if create and not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                # A power cut has nothing to destroy yet. `Store.save` turns this on again.
                connection.execute("PRAGMA synchronous = OFF")
                _blank().backup(connection)
            if _checked_format(connection, path) == 1:
                connection.executescript(_VIEWS_OF_FORMAT_1)
            yield Store(connection)
    except sqlite3.DatabaseError as error:
        remedy = "Restore it from a copy, or use another folder."
        if isinstance(error, sqlite3.OperationalError):
            remedy = (
                "Check that the disk has room and can be written, then run the same command "
                "again; finished fits are kept."
            )
        raise InputError(f"Cannot use {path}: {error}. {remedy}") from None


@cache
def _blank() -> sqlite3.Connection:
    """An empty store. Copying it is quicker than taking each new file through the migrations."""
    connection = sqlite3.connect(":memory:", check_same_thread=False)
    Store(connection).upgrade()
    return connection


def _checked_format(connection: sqlite3.Connection, path: Path) -> int:
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise InputError(f"{path} was not written by problearn. Use another folder.")
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this problearn reads up to {FORMAT_VERSION}. "
            "Upgrade problearn."
        )
    return int(version)
