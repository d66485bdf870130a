"""Datasets on their way into and out of a store, a subject at a time."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from problearn.compiler.preparation import prepare
from problearn.data.arranging import joined
from problearn.data.dataset import Dataset, Task
from problearn.data.labels import Column, concatenated
from problearn.data.offsets import offsets_of
from problearn.data.scale import Scale
from problearn.errors import InputError
from problearn.fitting.folds import assign_folds
from problearn.models.catalog import resolve_one
from problearn.runs.storage.store import SUBJECT_ARRAYS, Store, encoded, encoded_column
from problearn.text import listing

_TRIAL_FIELDS = {"trial": np.int64, "outcome": float, "estimate": float, "true_probability": float}
#: What a subject's digest covers. Its other stored arrays follow from these.
_GIVEN_ARRAYS = {name: SUBJECT_ARRAYS[name] for name in ("lengths", *_TRIAL_FIELDS)}
_IDEAL_BATCH = 256
#: The further columns that every model's fit depends on, and that a subject's digest covers.
DEFINING_COLUMNS = ("choice", "cue", "condition")


@dataclass(frozen=True)
class Cohort:
    """A dataset and the scheme that cuts it into folds.

    Attributes
    ----------
    waves
        If its subjects came in separate tables: by each one's digest, a sentence on its timing.
    """

    dataset: Dataset
    scheme: str
    waves: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def _folds_and_notes(self) -> tuple[np.ndarray, list[str]]:
        return assign_folds(self.dataset, self.scheme)

    @property
    def folds(self) -> np.ndarray:
        return self._folds_and_notes[0]

    @cached_property
    def digests(self) -> list[str]:
        """A hash of each subject's labels, trials and responses."""
        task, digests = json.dumps(_task_record(self.dataset.task)), []
        for index in range(len(self.dataset.subjects)):
            labels, arrays = self._subject(index)
            digest = hashlib.sha256((task + labels).encode())
            for blob in encoded(arrays, _GIVEN_ARRAYS):
                digest.update(blob)
            for name in filter(self.dataset.columns.__contains__, DEFINING_COLUMNS):
                names, blob = encoded_column(self._column(name, index))
                digest.update(f"{name}{names}".encode() + blob)
            digests.append(digest.hexdigest())
        return digests

    @property
    def digest(self) -> str:
        return hashlib.sha256("".join(self.digests).encode()).hexdigest()

    @cached_property
    def _trial_offsets(self) -> np.ndarray:
        return self.dataset.subject_trial_offsets

    def _column(self, name: str, subject: int) -> Column:
        return self.dataset.columns[name][slice(*self._trial_offsets[subject : subject + 2])]

    def columns(self) -> Iterator[tuple[str, str, str, Column]]:
        """The further columns for the store, a subject at a time."""
        for name in self.dataset.columns:
            for index, digest in enumerate(self.digests):
                yield self.dataset.name, digest, name, self._column(name, index)

    def hash_of(self, columns: Iterable[str]) -> str | None:
        """A hash of those of these columns that the digests leave out; None if one is lacking."""
        digest = hashlib.sha256()
        for name in sorted({*columns} - {"trial", *DEFINING_COLUMNS}):
            if name not in self.dataset.columns:
                return None
            names, blob = encoded_column(self.dataset.columns[name])
            digest.update(f"{name}{names}".encode() + blob)
        return digest.hexdigest()

    def _subject(self, index: int) -> tuple[str, dict[str, np.ndarray]]:
        data = self.dataset
        first, last = data.subject_offsets[index : index + 2]
        offsets = data.session_offsets[first : last + 1]
        labels = {
            "subject": data.subjects[index],
            "group": data.groups[index] if data.groups else None,
            "sessions": data.sessions[first:last],
        }
        arrays = {"lengths": np.diff(offsets)}
        for name in _TRIAL_FIELDS:
            values = getattr(data, name)
            arrays[name] = np.empty(0) if values is None else values[offsets[0] : offsets[-1]]
        # NaN has many bit patterns, which must not change a hash.
        arrays["estimate"] = np.where(np.isnan(arrays["estimate"]), np.nan, arrays["estimate"])
        return json.dumps(labels), arrays

    def record(self) -> dict[str, Any]:
        """The dataset's record in the manifest, but for its models."""
        data = self.dataset
        return {
            "sha256": self.digest,
            "task": _task_record(data.task),
            "timing": data.timing,
            "citation": data.citation,
            "simulated": data.simulated,
            "notes": list(data.notes),
            "fold_notes": self._folds_and_notes[1],
            "columns": list(data.columns),
            "covariates": list(data.covariates),
            "scale": data.scale and asdict(data.scale),
            "subjects": dict(zip(data.subjects, self.digests)),
        } | ({"waves": self.waves} if self.waves else {})

    def rows(self, stored: set[str]) -> Iterator[list[str | bytes]]:
        """Rows for the store's table of subjects, for those that it does not have."""
        data, offsets = self.dataset, self.dataset.subject_trial_offsets
        new = [index for index, digest in enumerate(self.digests) if digest not in stored]
        for first in range(0, len(new), _IDEAL_BATCH):
            batch = data.select(new[first : first + _IDEAL_BATCH])
            ideals = np.split(ideal_observer(batch), batch.subject_trial_offsets[1:-1])
            for index, ideal in zip(new[first:], ideals):
                labels, arrays = self._subject(index)
                arrays |= {
                    "folds": self.folds[offsets[index] : offsets[index + 1]],
                    "ideal_observer": ideal,
                }
                yield [self.digests[index], labels, *encoded(arrays, SUBJECT_ARRAYS)]

    def extending(self, store: Store, record: Mapping[str, Any]) -> Cohort:
        """This cohort, after the stored subjects that it lacks. Changed data are refused."""
        data, stored = self.dataset, record["subjects"]
        remedy = "Use another --out folder; the results in this one stay as they are."
        if record["task"] != _task_record(data.task):
            raise InputError(
                f"This run holds {data.name} with another hazard or probability range. {remedy}"
            )
        given = dict(zip(data.subjects, self.digests))
        if changed := [
            label for label, digest in given.items() if stored.get(label, digest) != digest
        ]:
            raise InputError(
                f"This run holds other data under the name {data.name}, for the subjects "
                f"{listing(changed)}. {remedy}"
            )
        absent = {label: digest for label, digest in stored.items() if label not in given}
        if not absent:
            return self._with_stored_columns(store, record) if given == stored else self
        waves = record.get("waves") or {record["sha256"]: _wave(stored, record["timing"])}
        if stored.keys() & given.keys() and self.digest not in waves:
            raise InputError(
                f"This run holds subjects that {data.name} no longer has: {listing(absent)}. To "
                "leave them out, use another --out folder. To extend the run, give all of its "
                "subjects, or only new ones."
            )
        waves = waves | {self.digest: _wave(given, data.timing)}
        earlier = stored_dataset(store, data.name, {**record, "subjects": absent})
        for column, name in (("group", "groups"), ("true_probability", "true_probability")):
            if (getattr(earlier, name) is None) != (getattr(data, name) is None):
                raise InputError(
                    f"Of the new and the stored subjects of {data.name}, only some have a "
                    f"{column} column. {remedy}"
                )
        for name in (*DEFINING_COLUMNS, *data.columns):
            if type(earlier.columns.get(name)) is not type(data.columns.get(name)):
                raise InputError(
                    f"The new and the stored subjects of {data.name} differ in their column "
                    f"{name}. Give one table with all of them, or use another --out folder."
                )
        whole = replace(joined([earlier, data]), timing=" ".join(waves.values()))
        return replace(self, dataset=whole, waves=waves)

    def _with_stored_columns(self, store: Store, record: Mapping[str, Any]) -> Cohort:
        """Models that are not named now may read columns that were not asked for now."""
        data = self.dataset
        lacking = [name for name in record.get("columns", ()) if name not in data.columns]
        if not lacking:
            return self
        columns = {**data.columns, **_stored_columns(store, data.name, self.digests, lacking)}
        covariates = data.covariates or tuple(record["covariates"])
        return replace(self, dataset=replace(data, columns=columns, covariates=covariates))


def _wave(subjects: Iterable[str], timing: str) -> str:
    return f"One table gave the subjects {listing(subjects)}. {timing}".strip()


def _task_record(task: Task) -> dict[str, float | None]:
    return {name: None if value is None else float(value) for name, value in asdict(task).items()}


def ideal_observer(dataset: Dataset) -> np.ndarray:
    """The estimates of ``hmm`` at the task's hazard; empty if that is unknown."""
    if dataset.task.hazard is not None:
        # The grid has no points in a very narrow range of probabilities.
        with suppress(InputError):
            program = prepare(resolve_one("hmm"), dataset.task)
            hazards = np.full((1, len(dataset.subjects)), dataset.task.hazard)
            return program.over(dataset, hazards)[0]
    return np.empty(0)


def stored_array(store: Store, digests: Sequence[str], name: str) -> np.ndarray:
    """One of the stored arrays, for all these subjects in order."""
    return np.concatenate([store.subject_array(digest, name) for digest in digests])


def _stored_columns(
    store: Store, dataset: str, digests: Sequence[str], names: Iterable[str]
) -> dict[str, Column]:
    return {
        name: concatenated([store.subject_column(dataset, digest, name) for digest in digests])
        for name in names
    }


def stored_dataset(store: Store, name: str, record: Mapping[str, Any]) -> Dataset:
    """The dataset that a record in the manifest describes."""
    digests = list(record["subjects"].values())
    labels = [store.subject_labels(digest) for digest in digests]
    arrays = {
        column: stored_array(store, digests, column).astype(kind, copy=False)
        for column, kind in _TRIAL_FIELDS.items()
    }
    return Dataset(
        name=name,
        subjects=tuple(record["subjects"]),
        sessions=tuple(session for each in labels for session in each["sessions"]),
        subject_offsets=offsets_of([len(each["sessions"]) for each in labels]),
        session_offsets=offsets_of(stored_array(store, digests, "lengths")),
        trial=arrays["trial"],
        outcome=arrays["outcome"],
        estimate=arrays["estimate"],
        true_probability=arrays["true_probability"] if len(arrays["true_probability"]) else None,
        groups=None if labels[0]["group"] is None else tuple(each["group"] for each in labels),
        task=Task(**record["task"]),
        timing=record["timing"],
        citation=record["citation"],
        simulated=record["simulated"],
        notes=tuple(record["notes"]),
        columns=_stored_columns(store, name, digests, record.get("columns", ())),
        covariates=tuple(record.get("covariates", ())),
        scale=Scale(**record["scale"]) if record.get("scale") else None,
    )
