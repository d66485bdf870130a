"""Opening a stored run."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from problearn.data.dataset import Dataset
from problearn.errors import InputError
from problearn.runs.lineup import LIKELIHOOD, MSE, SHARED
from problearn.runs.ranking import score_named
from problearn.runs.results import Run, empty_table
from problearn.runs.settings import Settings
from problearn.runs.storage.cohorts import stored_array, stored_dataset
from problearn.runs.storage.model_records import model_info, section
from problearn.runs.storage.store import Store, open_store
from problearn.runs.storage.tables import Tables, model_tables

_LIKELIHOOD_TABLES = ("likelihood", "likelihood_parameters", "likelihood_halves")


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

        def tables(role: str, key: str = "key") -> list[Tables]:
            return [
                model_tables(store, datasets[name], [*record["subjects"].values()], *item, key)
                for name, record in records.items()
                for item in section(record, role).items()
            ]

        scores, parameters, halves = _joined(tables(MSE), "scores", "parameters", "halves")
        by_likelihood = _joined(tables(LIKELIHOOD), *_LIKELIHOOD_TABLES)
        unpooled = by_likelihood[1]
        if manifest["settings"]["pooling"] != "none":
            unpooled = _joined(tables(LIKELIHOOD, "unpooled_key"), *_LIKELIHOOD_TABLES)[1]
        shared = _joined(tables(SHARED), *_LIKELIHOOD_TABLES)[0]
    infos = {
        role: {
            name: {model: model_info(model, each) for model, each in section(record, role).items()}
            for name, record in records.items()
        }
        for role in (MSE, LIKELIHOOD)
    }
    models = {
        role: {name: info for own in on.values() for name, info in own.items()}
        for role, on in infos.items()
    }

    def record_of(dataset: str) -> Mapping[str, Any]:
        if dataset not in records:
            raise InputError(f"The run has no dataset {dataset!r}. It has {', '.join(records)}.")
        return records[dataset]

    def per_trial(dataset: str, name: str) -> np.ndarray:
        with open_store(folder) as store:
            return stored_array(store, list(record_of(dataset)["subjects"].values()), name)

    def predictions(dataset: str, model: str, score: str = MSE) -> np.ndarray:
        record, _ = record_of(dataset), score_named(score)
        if not (entry := section(record, score).get(model)):
            raise InputError(f"{model!r} was not fitted to {dataset} by {score}. See the tables.")
        offsets = datasets[dataset].subject_trial_offsets
        found = np.full(offsets[-1], np.nan, np.float32)
        with open_store(folder) as store:
            for index, digest in enumerate(record["subjects"].values()):
                if fit := store.fit(entry["key"], digest):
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
        models=models[MSE],
        scores=scores,
        parameters=parameters,
        halves=halves,
        notes=tuple(_notes(records, {MSE: scores, LIKELIHOOD: by_likelihood[0]})),
        predictions=predictions,
        folds=lambda dataset: per_trial(dataset, "folds"),
        ideal_observer=ideal_observer,
        likelihood_models=models[LIKELIHOOD],
        likelihood_models_on=infos[LIKELIHOOD],
        likelihood=by_likelihood[0],
        likelihood_parameters=by_likelihood[1],
        likelihood_halves=by_likelihood[2],
        unpooled_likelihood_parameters=unpooled[unpooled["fold"] == 0].reset_index(drop=True),
        shared_likelihood=shared,
        inert={
            (role, name, model): tuple(entry.get("inert", ()))
            for role in infos
            for name, record in records.items()
            for model, entry in section(record, role).items()
        },
    )


_empty = cache(empty_table)


def _joined(tables: Sequence[Tables], *names: str) -> list[pd.DataFrame]:
    if not tables:
        return [_empty(name).copy() for name in names]
    return [pd.concat(parts, ignore_index=True) for parts in zip(*tables)]


def _notes(records: Mapping[str, Any], folds: Mapping[str, pd.DataFrame]) -> list[str]:
    notes = [note for record in records.values() for note in record["fold_notes"]]
    for role, rows in folds.items():
        fitted = rows[rows["fold"] == 1].groupby(["dataset", "model"]).size()
        for name, record in records.items():
            for model, entry in section(record, role).items():
                notes += entry["notes"]
                if missing := len(record["subjects"]) - fitted[name, model]:
                    notes.append(
                        f"{model} was not fitted to {missing} subjects that were added to {name} "
                        "later. Name it in --models to fit them."
                    )
    return list(dict.fromkeys(notes))
