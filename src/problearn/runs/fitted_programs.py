"""Getting back the models that a stored run fitted."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from problearn.compiler.preparation import prepare
from problearn.compiler.program import Program
from problearn.errors import InputError
from problearn.fitting.scoring.stretches import outputs_by_label
from problearn.fitting.subject_fit import HALVES
from problearn.models.catalog import Models, resolve
from problearn.models.chain import Chain
from problearn.runs.loading import finished_manifest
from problearn.runs.ranking import score_named
from problearn.runs.results import Run
from problearn.runs.storage.model_records import section, stored_program
from problearn.runs.storage.store import Store, open_store

_TRIALS_COMPARED = 20_000


@dataclass(frozen=True)
class Fitted:
    """A model as a run fitted it to a dataset.

    Attributes
    ----------
    values : (subjects, folds + 1, the program's parameters)
        Fold 0 is the fit to all trials. NaN where there is no fit.
    """

    program: Program
    values: np.ndarray


def fitted_programs(run: Run, dataset: str, models: Models | None, score: str) -> list[Fitted]:
    """The models that the run fitted to a dataset by this score: all of them, or those named.

    A compiled model is stored whole. One that runs as written is found by name or among `models`.
    Code that is given must not have changed. Opening a run never executes a file that the user
    did not name.
    """
    score_named(score)
    listed = models if isinstance(models, list) else [models]
    specs = [
        part for spec in listed for part in (spec.split(",") if isinstance(spec, str) else [spec])
    ]
    names = [spec for spec in specs if isinstance(spec, str) and spec in run.all_models]
    others = [spec for spec in specs if spec is not None and spec not in names]
    supplied = (
        {chain.name: chain for chain in resolve(others, run.settings.protocol)} if others else {}
    )
    if unknown := [name for name in supplied if name not in run.all_models]:
        raise InputError(f"The run has no model {unknown[0]}. It has {', '.join(run.all_models)}.")

    found = []
    with open_store(run.folder) as store:
        record = finished_manifest(store, run.folder)["datasets"][dataset]
        model_records = section(record, score)
        wanted = model_records if models is None else dict.fromkeys([*names, *supplied])
        for name in filter(model_records.__contains__, wanted):
            model_record, task = model_records[name], run.datasets[dataset].task
            values = _values(store, model_record["key"], list(record["subjects"].values()))
            if model_record["arithmetic"] is not None and name not in supplied:
                found.append(Fitted(stored_program(name, model_record, task), values))
            else:
                found.append(
                    _from_code(run, dataset, score, name, supplied.get(name), model_record, values)
                )
    return found


def _values(store: Store, key: str, digests: list[str]) -> np.ndarray:
    fits = {index: store.fit(key, digest, False) for index, digest in enumerate(digests)}
    rows = {index: fit.parameters[: -len(HALVES)] for index, fit in fits.items() if fit}
    values = np.full((len(digests), *max(each.shape for each in rows.values())), np.nan)
    for index, own in rows.items():
        values[index, : len(own)] = own
    return values


def _from_code(
    run: Run,
    dataset: str,
    score: str,
    name: str,
    chain: Chain | None,
    model_record: Mapping[str, Any],
    values: np.ndarray,
) -> Fitted:
    try:
        chain = chain or resolve(name, run.settings.protocol)[0]
    except InputError:
        raise InputError(
            f"{name} runs as written, so the run does not hold it. Name its file among the "
            f"models, or name only compiled ones."
        ) from None
    links = tuple(
        replace(link, settings=own) for link, own in zip(chain.links, model_record["settings"])
    )
    task, stored = run.datasets[dataset].task, list(model_record["parameters"])
    own = stored[: len(stored) - (model_record.get("response") or {}).get("parameters", 0)]
    if list(chain.parameters) == own:
        reason = "" if model_record["arithmetic"] else "it was fitted as written"
        learner = prepare(replace(chain, links=links), task, reason)
        fitted = Fitted(stored_program(name, model_record, task, learner), values)
        if _gives_the_stored_estimates(run, dataset, score, fitted):
            return fitted
    raise InputError(
        f"{name} has changed since the run in {run.folder} fitted it. Repeat the run, which "
        "fits that model again."
    )


def _gives_the_stored_estimates(run: Run, dataset: str, score: str, fitted: Fitted) -> bool:
    """What a model gives is the one mark of it that is the same in every version of problearn."""
    subjects, trials = next(run.datasets[dataset].batches(_TRIALS_COMPARED))
    batch, folds = run.datasets[dataset].select(subjects), run.folds(dataset)[trials]
    found = outputs_by_label(fitted.program, batch, folds, fitted.values[subjects])[0]
    stored = run.predictions(dataset, fitted.program.name, score)[trials]
    return np.allclose(found, stored, rtol=0, atol=1e-6, equal_nan=True)
