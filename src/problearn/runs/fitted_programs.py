"""Getting back the models that a stored run fitted."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from problearn.compiler.fingerprint import fingerprint, link_fingerprints
from problearn.compiler.inspection.code_reader import NoFingerprint
from problearn.compiler.preparation import prepare
from problearn.compiler.program import Program
from problearn.data.dataset import Task
from problearn.errors import InputError
from problearn.models.catalog import Models, resolve
from problearn.models.chain import Chain
from problearn.runs.loading import finished_manifest
from problearn.runs.results import Run
from problearn.runs.storage.model_records import stored_program
from problearn.runs.storage.store import open_store


def fitted_programs(run: Run, dataset: str, models: Models | None) -> list[Program]:
    """The models as the run fitted them to a dataset: all of them, or those named.

    A compiled model is stored whole. One that runs as written is found by name or among `models`.
    Code that is given must not have changed. Opening a run never executes a file that the user
    did not name.
    """
    with open_store(run.folder) as store:
        entries = finished_manifest(store, run.folder)["datasets"][dataset]["models"]
    listed = models if isinstance(models, list) else [models]
    specs = [
        part for spec in listed for part in (spec.split(",") if isinstance(spec, str) else [spec])
    ]
    names = (
        list(entries)
        if models is None
        else [spec for spec in specs if isinstance(spec, str) and spec in run.models]
    )
    others = [spec for spec in specs if spec is not None and spec not in names]
    supplied = (
        {chain.name: chain for chain in resolve(others, run.settings.protocol)} if others else {}
    )
    if unknown := [name for name in supplied if name not in run.models]:
        raise InputError(f"The run has no model {unknown[0]}. It has {', '.join(run.models)}.")

    task, programs = run.datasets[dataset].task, []
    for name in filter(entries.__contains__, dict.fromkeys([*names, *supplied])):
        entry = entries[name]
        program = None if name in supplied else stored_program(name, entry, task)
        programs.append(program or _from_code(run, name, supplied.get(name), entry, task))
    return programs


def _from_code(
    run: Run, name: str, chain: Chain | None, entry: Mapping[str, Any], task: Task
) -> Program:
    try:
        chain = chain or resolve(name, run.settings.protocol)[0]
    except InputError:
        raise InputError(
            f"{name} runs as written, so the run does not hold it. Name its file among the "
            f"models, or name only compiled ones."
        ) from None
    links = tuple(replace(link, settings=own) for link, own in zip(chain.links, entry["settings"]))
    program = replace(
        prepare(replace(chain, links=links), task), parameters=run.models[name].parameters
    )
    if entry["sha256"] is None:
        changed = entry.get("links") not in (None, link_fingerprints(chain))
    else:
        try:
            changed = entry["sha256"] != fingerprint(program)
        except NoFingerprint:
            changed = True
    if changed:
        raise InputError(
            f"{name} has changed since the run in {run.folder} fitted it. Repeat the run, which "
            "fits that model again."
        )
    return program
