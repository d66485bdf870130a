"""A run's regressors as BIDS events files."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from problearn.data.table.cells import NumberFormat, without_zero_decimals
from problearn.data.table.header import matching
from problearn.data.table.rows_as_typed import NO_TRIAL
from problearn.errors import InputError
from problearn.models.catalog import Models
from problearn.progress import Progress
from problearn.runs.results import Run
from problearn.runs.storage.source_rows import StoredRows
from problearn.text import counted, defused, listing
from problearn.workflows.regressors.export import DatasetExport, Export, made_way
from problearn.workflows.regressors.numbers import cells_of, with_numbers
from problearn.workflows.regressors.own_files import write_own_files
from problearn.workflows.regressors.sidecar import sidecar

_LONGEST_LABEL = 40


def write_bids_events(
    run: Run | str | Path,
    folder: str | Path,
    models: Models | None = None,
    *,
    score: str | None = None,
    held_out: bool = False,
    task: str | None = None,
    onset: str | None = None,
    duration: str | None = None,
    progress: Progress | None = None,
) -> list[Path]:
    """Write an ``events.tsv`` for each subject and session, and a sidecar for each dataset.

    A file that is in the way is replaced only if this function wrote it, and it is unchanged.

    Parameters
    ----------
    models, score, held_out
        As for `predict_from`. With several models, each one's columns begin with its name.
    task
        The task's label in the files' names; by default the dataset's name.
    onset, duration
        The table's columns of seconds, if they have other names. Without durations, each is 0.

    Returns
    -------
    The events files.
    """
    export, progress = Export(run, models, score, held_out), progress or Progress()
    timed = [each for each in export.datasets if matching(onset or "onset", each.tables.columns)]
    if not timed:
        raise InputError(
            f"Events need onsets, and the run holds no column {onset or 'onset'!r}. Name the "
            "table's column of seconds with --onset COLUMN. If the table has gained it since, or "
            "an earlier version of problearn made the run, repeat the run's command first."
        )
    if task and len(timed) > 1:
        raise InputError("The run has onsets for several datasets, so leave out --task.")
    files: dict[PurePosixPath, str] = {}
    for each, label in zip(timed, bids_labels([task or each.data.name for each in timed], "task")):
        events = _Events(each, export.own_names, onset or "onset", duration)
        files |= events.files(label, progress)
        described = sidecar(events.frame.columns, events.variables, each.score, held_out)
        files[PurePosixPath(f"{label}_events.json")] = json.dumps(described, indent=2) + "\n"
    for each in export.datasets:
        if each not in timed:
            progress.notice(f"{each.data.name} has no onsets, and so no events files.")
    written = write_own_files(Path(folder).expanduser(), files)
    return [path for path in written if path.suffix == ".tsv"]


def bids_labels(labels: Iterable[str], entity: str) -> list[str]:
    """Such as ``sub-P01`` for "P_01". Labels that differ stay different, whatever their case."""
    labels = list(labels)
    bare = {label: without_zero_decimals(label.removeprefix(f"{entity}-")) for label in labels}
    plain = {
        label: re.sub(r"[^0-9A-Za-z]", "", own)[:_LONGEST_LABEL] for label, own in bare.items()
    }
    uses = Counter(each.lower() for each in plain.values())
    for label, own in plain.items():
        if not own or uses[own.lower()] > 1:
            plain[label] += f"x{hashlib.sha256(label.encode()).hexdigest()[:12]}"
    return [f"{entity}-{plain[label]}" for label in labels]


class _Events:
    """A row for each of a dataset's trials, in the dataset's order.

    Attributes
    ----------
    variables
        For each of the models' columns, the model and the variable.
    """

    def __init__(
        self, export: DatasetExport, own_names: set[str], onset: str, duration: str | None
    ) -> None:
        self._export, self._onset, self._duration = export, onset, duration
        if duration and not matching(duration, export.tables.columns):
            raise InputError(
                f"--duration names {duration!r}, and {export.data.name} has no such column. Its "
                f"columns are {listing(export.tables.columns, 40)}."
            )
        several = len(export.fits) > 1
        self.variables = {
            f"{own.model}.{name}" if several else name: (own.model, name)
            for own, _ in export.fits
            for name in own.names
        }
        taken = {"", "onset", "duration", *own_names, *self.variables}
        self._renamed = made_way(export.tables.columns, taken)
        self.frame = pd.concat(map(self._part, export.tables)).sort_index()

    def _part(self, stored: StoredRows) -> pd.DataFrame:
        is_trial = stored.trials != NO_TRIAL
        own, trials = stored.frame[is_trial].reset_index(drop=True), stored.trials[is_trial]
        times = {
            "onset": self._seconds(own, self._onset, np.nan),
            "duration": self._seconds(own, self._duration or "duration", 0.0),
        }
        if (times["duration"] < 0).any():
            raise InputError(f"{self._export.data.name} has a negative duration. Correct it.")
        timing = matching(self._onset, own.columns)[:1]
        timing += matching(self._duration or "duration", own.columns)[:1]
        own = with_numbers(own.drop(columns=own.columns[timing])).rename(columns=self._renamed)
        part = self._export.part(stored._replace(trials=trials))
        outputs = [part.variables(*fit) for fit in self._export.fits]
        folds = [each.pop("fold") for each in outputs]
        variables = pd.concat(outputs, axis=1).set_axis(list(self.variables), axis=1)
        # A model may have read a column of times as an input.
        given = part.completed(own).drop(columns=[*times, "fold"], errors="ignore")
        columns = pd.DataFrame(times), given, folds[0], variables
        return pd.concat(columns, axis=1).set_axis(trials)

    def _seconds(self, frame: pd.DataFrame, name: str, otherwise: float) -> np.ndarray:
        if not (found := matching(name, frame.columns)):
            return np.full(len(frame), otherwise)
        column = frame.iloc[:, found[0]]
        seconds, unreadable = NumberFormat().parse(cells_of(column.astype("str")))
        if (wrong := unreadable | np.isinf(seconds)).any():
            raise InputError(
                f"The column {column.name!r} of {self._export.data.name} holds "
                f"{str(column.iloc[wrong.argmax()])[:60]!r}, which is not a number of seconds. "
                "Correct the table and repeat the run's command, which keeps its fits."
            )
        return seconds

    def files(self, task: str, progress: Progress) -> Iterator[tuple[PurePosixPath, str]]:
        """Each session's path and text."""
        data, frame = self._export.data, self.frame
        texts = frame.select_dtypes(["object", "string"])
        frame = frame.assign(**{name: texts[name].replace("", None).map(defused) for name in texts})
        subjects = np.repeat(bids_labels(data.subjects, "sub"), np.diff(data.subject_offsets))
        sessions, untimed = bids_labels(data.sessions, "ses"), 0
        for subject, session, first, end in zip(
            subjects, sessions, data.session_offsets, data.session_offsets[1:]
        ):
            own = frame.iloc[first:end].sort_values("onset", kind="stable")
            if own["onset"].isna().all():
                untimed += 1
                continue
            header = [str(defused(name)) for name in own]
            yield (
                PurePosixPath(subject, session, "func", f"{subject}_{session}_{task}_events.tsv"),
                own.to_csv(sep="\t", na_rep="n/a", header=header, index=False, lineterminator="\n"),
            )
        if untimed == len(sessions):
            raise InputError(
                f"Events need onsets, and the column {self._onset!r} of {data.name} is empty on "
                "every trial. Name another with --onset COLUMN."
            )
        if untimed:
            progress.notice(
                f"{data.name} has {counted(untimed, 'session')} with no onsets or file."
            )
