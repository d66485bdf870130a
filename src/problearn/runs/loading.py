"""Opening a stored run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from problearn.data.dataset import Dataset
from problearn.errors import InputError
from problearn.runs.columns import rows_where, stacked_table
from problearn.runs.lineup import LIKELIHOOD, MSE, SHARED
from problearn.runs.ranking import score_named
from problearn.runs.results import Run
from problearn.runs.settings import Settings
from problearn.runs.storage.cohorts import stored_array, stored_dataset
from problearn.runs.storage.model_records import model_info, section
from problearn.runs.storage.store import Store, open_store
from problearn.runs.storage.tables import ModelRows, model_rows

#: What a `Run` calls each score's folds, parameters and halves.
_TABLES = {
    MSE: ("scores", "parameters", "halves"),
    LIKELIHOOD: ("likelihood", "likelihood_parameters", "likelihood_halves"),
}


def load_run(folder: str | Path) -> Run:
    """Open the run in a folder. Neither its source data nor its models' code is needed.

    If a later extension of the run was interrupted, this is the run as it last finished.
    """
    folder = Path(folder).expanduser().resolve()
    with open_store(folder) as store:
        return assembled(folder, store, finished_manifest(store, folder), {})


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


def assembled(
    folder: Path, store: Store, manifest: Mapping[str, Any], at_hand: Mapping[str, Dataset]
) -> Run:
    """The run that a manifest describes, reusing datasets that are already in memory."""
    records = manifest["datasets"]
    datasets = {
        name: at_hand.get(name) or stored_dataset(store, name, record)
        for name, record in records.items()
    }

    def rows_of(role: str, key: str = "key") -> dict[tuple[str, str], ModelRows]:
        return {
            (name, model): model_rows(
                store, datasets[name], [*record["subjects"].values()], model, model_record, key
            )
            for name, record in records.items()
            for model, model_record in section(record, role).items()
        }

    rows = {role: rows_of(role) for role in (MSE, LIKELIHOOD)}
    pooled = manifest["settings"]["pooling"] != "none"
    unpooled = rows_of(LIKELIHOOD, "unpooled_key") if pooled else rows[LIKELIHOOD]
    tables = {
        name: stacked_table(name, [getattr(each, part) for each in rows[role].values()])
        for role, names in _TABLES.items()
        for part, name in zip(ModelRows._fields, names)
    }
    tables["unpooled_likelihood_parameters"] = stacked_table(
        "likelihood_parameters",
        [rows_where(each.parameters, each.parameters["fold"] == 0) for each in unpooled.values()],
    )
    tables["shared_likelihood"] = stacked_table(
        "likelihood", [each.folds for each in rows_of(SHARED).values()]
    )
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
        score_named(score)
        record = record_of(dataset)
        if not (model_record := section(record, score).get(model)):
            raise InputError(f"{model!r} was not fitted to {dataset} by {score}. See the tables.")
        offsets = datasets[dataset].subject_trial_offsets
        found = np.full(offsets[-1], np.nan, np.float32)
        with open_store(folder) as store:
            for index, digest in enumerate(record["subjects"].values()):
                if fit := store.fit(model_record["key"], digest):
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
        notes=tuple(_notes(records, rows)),
        predictions=predictions,
        folds=lambda dataset: per_trial(dataset, "folds"),
        ideal_observer=ideal_observer,
        likelihood_models=models[LIKELIHOOD],
        likelihood_models_on=infos[LIKELIHOOD],
        inert={
            (role, name, model): tuple(model_record.get("inert", ()))
            for role in infos
            for name, record in records.items()
            for model, model_record in section(record, role).items()
        },
        **tables,
    )


def _notes(
    records: Mapping[str, Any], rows: Mapping[str, Mapping[tuple[str, str], ModelRows]]
) -> list[str]:
    notes = [note for record in records.values() for note in record["fold_notes"]]
    for role, own in rows.items():
        for name, record in records.items():
            for model, model_record in section(record, role).items():
                notes += model_record["notes"]
                fitted = np.count_nonzero(own[name, model].folds["fold"] == 1)
                if missing := len(record["subjects"]) - fitted:
                    notes.append(
                        f"{model} was not fitted to {missing} subjects that were added to {name} "
                        "later. Name it in --models to fit them."
                    )
    return list(dict.fromkeys(notes))
