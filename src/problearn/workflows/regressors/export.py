"""A run's fitted variables, joined to the rows of its data."""

from pathlib import Path

import numpy as np
import pandas as pd

from problearn.data.dataset import Dataset
from problearn.data.table.rows_as_typed import NO_TRIAL
from problearn.errors import InputError
from problearn.models.catalog import Models
from problearn.runs.fitted_programs import fitted_programs
from problearn.runs.loading import as_run
from problearn.runs.results import Run
from problearn.runs.storage.source_rows import StoredRows, StoredTables
from problearn.workflows.regressors.variables import ESTIMATE, Variables

SCORED = "scored_estimate"


class Export:
    """The fits of a run that are asked for, a dataset at a time."""

    def __init__(
        self, run: Run | str | Path, models: Models | None, score: str | None, held_out: bool
    ) -> None:
        run = as_run(run)
        # Least squares is the default, but choices have only the likelihood.
        scores = [score] if score else run.scored_by[::-1]
        self.datasets: list[DatasetExport] = []
        for name in run.datasets:
            exports = (DatasetExport(run, name, models, each, held_out) for each in scores)
            if found := next((each for each in exports if each.fits), None):
                self.datasets.append(found)
        if not self.datasets:
            raise InputError(
                f"The run did not fit {'these' if models else 'any'} models with --score {score}. "
                "Repeat it with --score both, or leave out --score."
            )
        variables = [name for each in self.datasets for own, _ in each.fits for name in own.names]
        self.variables = list(dict.fromkeys([ESTIMATE, *variables]))
        self.own_names = {"dataset", "model", "fold", SCORED, *self.variables}


def made_way(names: list[str], taken: set[str]) -> dict[str, str]:
    """New names for those of a table's columns whose names the export needs."""
    renamed, others = {}, {*names, *taken}
    for name in dict.fromkeys(names):
        if name in taken:
            new = name
            while new in others:
                new += "_in_table"
            renamed[name] = new
    return renamed


class DatasetExport:
    """One dataset's rows, and its fits by one score.

    Attributes
    ----------
    fits
        For each model, its variables and its fitted values.
    """

    def __init__(
        self, run: Run, name: str, models: Models | None, score: str, held_out: bool
    ) -> None:
        self.data, self.score = run.datasets[name], score
        self.fits = [
            (Variables(each.program, self.data.has_choices), each.values)
            for each in fitted_programs(run, name, models, score)
        ]
        self.tables = StoredTables(run.folder, self.data)
        self._folds = run.folds(name) if held_out else None

    @property
    def columns_read(self) -> list[str]:
        """The dataset's columns, which stand in for any that a table has no column named for."""
        names = _as_read(self.data.select([0]))
        return [name for name in names if name != "estimate" or not self.tables.all_moved]

    def part(self, rows: StoredRows) -> Part:
        return Part(self.data, rows, self._folds)


class Part:
    """Some rows, and the subjects whose trials are among them."""

    def __init__(self, data: Dataset, rows: StoredRows, folds: np.ndarray | None) -> None:
        offsets, self._rows = data.subject_trial_offsets, rows
        self._is_trial = rows.trials != NO_TRIAL
        trials = rows.trials[self._is_trial]
        owner = np.searchsorted(offsets, trials, side="right") - 1
        wanted = np.bincount(owner, minlength=len(data.subjects)) > 0
        # Rows that hold no trial at all still need a subject, to give the columns their types.
        wanted[0] |= not len(trials)
        self._subjects = np.flatnonzero(wanted)
        self._batch = data.select(self._subjects)
        starts = self._batch.subject_trial_offsets[(np.cumsum(wanted) - 1)[owner]]
        self._places = starts + trials - offsets[owner]
        self._folds = None if folds is None else folds[np.repeat(wanted, np.diff(offsets))]

    def completed(self, own: pd.DataFrame) -> pd.DataFrame:
        """The table's own columns, then those of the dataset that it has no column named for."""
        read = _as_read(self._batch)
        moved = ["estimate"] if self._rows.reports_moved else []
        lacking = read.drop(columns=[*own.columns, *moved], errors="ignore")
        return pd.concat([own, self._on_rows(lacking)], axis=1)

    def variables(self, variables: Variables, values: np.ndarray) -> pd.DataFrame:
        """``fold`` and one model's variables, which are empty on a row that is no trial."""
        outputs = variables.of(self._batch, values[self._subjects], self._folds)
        fold = np.int16(0) if self._folds is None else self._folds
        frame = pd.DataFrame({"fold": fold, **outputs}, copy=False)
        return self._on_rows(frame)

    def _on_rows(self, by_trial: pd.DataFrame) -> pd.DataFrame:
        found = by_trial.take(self._places).set_axis(np.flatnonzero(self._is_trial))
        return found.reindex(range(len(self._is_trial)))


def _as_read(data: Dataset) -> pd.DataFrame:
    frame = data.to_frame()
    return frame if data.has_choices else frame.assign(**{SCORED: data.estimate})
