"""Opening a stored run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from problearn.data.dataset import Dataset
from problearn.errors import InputError
from problearn.fitting.subject_fit import HALVES, SubjectFit
from problearn.runs.results import Run
from problearn.runs.settings import Settings
from problearn.runs.storage.cohorts import stored_array, stored_dataset
from problearn.runs.storage.model_records import model_info
from problearn.runs.storage.store import Store, open_store


def load_run(folder: str | Path) -> Run:
    """Open the run in a folder. Neither its source data nor its models' code is needed.

    If a later extension of the run was interrupted, this is the run as it last finished.
    """
    return assembled(Path(folder).expanduser().resolve(), {})


def as_run(run: Run | str | Path) -> Run:
    """The run itself, or the one stored in this folder."""
    return run if isinstance(run, Run) else load_run(run)


def finished_manifest(store: Store, folder: Path) -> dict[str, Any]:
    """The manifest of a run that has finished at least once."""
    manifest = store.manifest()
    if manifest and manifest["kind"] != "run":
        raise InputError(
            f"{folder} was written by `problearn {manifest['kind']}`. Repeat that command to "
            "rebuild its report, or give the folder of a `problearn run`."
        )
    if not manifest or not manifest["datasets"]:
        raise InputError(f"The run in {folder} did not finish. Run the same command to resume it.")
    return manifest


def assembled(folder: Path, at_hand: Mapping[str, Dataset]) -> Run:
    """The stored run, reusing datasets that are already in memory."""
    with open_store(folder) as store:
        manifest = finished_manifest(store, folder)
        records = manifest["datasets"]
        datasets = {
            name: at_hand.get(name) or stored_dataset(store, name, record)
            for name, record in records.items()
        }
        tables = [
            _tables(store, name, record["subjects"], model, entry)
            for name, record in records.items()
            for model, entry in record["models"].items()
        ]
    scores, parameters, halves = (pd.concat(parts, ignore_index=True) for parts in zip(*tables))
    entries = {name: each for record in records.values() for name, each in record["models"].items()}

    def record_of(dataset: str) -> Mapping[str, Any]:
        if dataset not in records:
            raise InputError(f"The run has no dataset {dataset!r}. It has {', '.join(records)}.")
        return records[dataset]

    def per_trial(dataset: str, name: str) -> np.ndarray:
        with open_store(folder) as store:
            return stored_array(store, list(record_of(dataset)["subjects"].values()), name)

    def predictions(dataset: str, model: str) -> np.ndarray:
        record = record_of(dataset)
        if model not in record["models"]:
            raise InputError(f"{model!r} was not fitted to {dataset}. See the run's leaderboard.")
        offsets = datasets[dataset].subject_trial_offsets
        found = np.full(offsets[-1], np.nan, np.float32)
        with open_store(folder) as store:
            for index, digest in enumerate(record["subjects"].values()):
                if fit := store.fit(record["models"][model]["key"], digest):
                    found[offsets[index] : offsets[index + 1]] = fit.predictions
        return found

    def ideal_observer(dataset: str) -> np.ndarray | None:
        found = per_trial(dataset, "ideal_observer")
        return found if len(found) else None

    return Run(
        folder=folder,
        version=manifest["package_version"],
        settings=Settings(**manifest["settings"]),
        datasets=datasets,
        models={name: model_info(name, entry) for name, entry in entries.items()},
        scores=scores,
        parameters=parameters,
        halves=halves,
        notes=tuple(_notes(records, scores)),
        predictions=predictions,
        folds=lambda dataset: per_trial(dataset, "folds"),
        ideal_observer=ideal_observer,
    )


def _notes(records: Mapping[str, Any], scores: pd.DataFrame) -> list[str]:
    notes = []
    fitted = scores[scores["fold"] == 1].groupby(["dataset", "model"]).size()
    for name, record in records.items():
        notes += record["fold_notes"]
        for model, entry in record["models"].items():
            notes += entry["notes"]
            if missing := len(record["subjects"]) - fitted[name, model]:
                notes.append(
                    f"{model} was not fitted to {missing} subjects that were added to {name} "
                    "later, so they are left out of the ranking. Name it in --models to fit them."
                )
    return list(dict.fromkeys(notes))


def _tables(
    store: Store, dataset: str, subjects: Mapping[str, str], model: str, entry: Mapping[str, Any]
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """One model's rows of the scores, the parameters and the halves."""
    found = {label: store.fit(entry["key"], digest, False) for label, digest in subjects.items()}
    labels = pd.Index([label for label, fit in found.items() if fit], dtype="str")
    fits: Sequence[SubjectFit] = [fit for fit in found.values() if fit]
    folds = np.array([len(fit.test_mse) for fit in fits])
    names = pd.Index(list(entry["parameters"]), dtype="str")

    def frame(counts: np.ndarray, **columns: Any) -> pd.DataFrame:
        named = {"dataset": dataset, "model": model}
        same = {key: pd.Index([name]).repeat(counts.sum()) for key, name in named.items()}
        return pd.DataFrame({**same, "subject": labels.repeat(counts), **columns}, copy=False)

    def parameters(column: str, first: int, rows: list[np.ndarray]) -> pd.DataFrame:
        numbers = np.concatenate([np.arange(first, first + len(each)) for each in rows])
        return frame(
            np.array([each.size for each in rows]),
            **{column: np.repeat(numbers, len(names))},
            parameter=names.take(np.tile(np.arange(len(names)), len(numbers))),
            value=np.concatenate(rows).ravel(),
        )

    scores = frame(
        folds,
        fold=np.concatenate([np.arange(1, count + 1) for count in folds]),
        train_mse=np.concatenate([fit.train_mse[1 : -len(HALVES)] for fit in fits]),
        test_mse=np.concatenate([fit.test_mse for fit in fits]),
        n_test=np.concatenate([fit.n_test for fit in fits]),
        status=[status for fit in fits for status in fit.statuses],
    )
    return (
        scores,
        parameters("fold", 0, [fit.parameters[: -len(HALVES)] for fit in fits]),
        parameters("half", HALVES[0], [fit.parameters[-len(HALVES) :] for fit in fits]),
    )
