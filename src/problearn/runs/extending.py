"""Adding a lineup's fits to what a run's folder holds, and leaving nothing stale in its tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import chain as chained
from typing import Any

import numpy as np

from problearn.compiler.agreement import disagreement
from problearn.compiler.influence import inert_parameters
from problearn.data.dataset import Dataset
from problearn.errors import InputError
from problearn.fitting.pooling import check_cohort
from problearn.runs.contestants import Entry
from problearn.runs.lineup import Lineup, Planned
from problearn.runs.settings import Settings
from problearn.runs.storage.cohorts import Cohort, stored_dataset
from problearn.runs.storage.model_records import (
    SECTIONS,
    describe,
    how_fitted,
    model_info,
    section,
    why_outdated,
)
from problearn.runs.workspace import Workspace
from problearn.version import __version__

Records = Mapping[str, Mapping[str, Any]]


def run_manifest(settings: Settings, records: Records) -> dict[str, Any]:
    return {
        "kind": "run",
        "package_version": __version__,
        "settings": asdict(settings),
        "datasets": records,
    }


def entered(lineup: Lineup, cohort: Cohort, settings: Settings) -> list[tuple[Planned, Entry]]:
    """The lineup's fits on one cohort."""
    planned = lineup.on(cohort.dataset)
    return [(each, Entry.of(each.contestant, cohort, settings)) for each in planned]


def extend(
    opened: Workspace, lineup: Lineup, given: Mapping[str, Cohort], keep_others: bool
) -> tuple[dict[str, Any], list[Dataset]]:
    """Fit what is missing, and make the new results the run's all at once.

    Unless it is to `keep_others`, the run then shows only these models. The fits of the rest
    stay in the store. Returns the manifest, and the datasets that are at hand.
    """
    records: Records = opened.manifest["datasets"]
    known = {digest for record in records.values() for digest in record["subjects"].values()}
    records = records if keep_others else {}
    while True:
        pairs = list(_pairs(opened, records, lineup, given))
        opened.fit([entry for _, entry in pairs])
        if not (unlike := dict(_unlike_their_python(opened, pairs))):
            break
        for name, how in unlike.items():
            lineup.run_as_written(name, how)

    cohorts = {entry.cohort.dataset.name: entry.cohort for _, entry in pairs}
    manifest = run_manifest(opened.settings, _updated(opened, records, cohorts, pairs))
    opened.store.commit(
        manifest,
        chained.from_iterable(each.rows(known) for each in cohorts.values()),
        chained.from_iterable(each.columns() for each in cohorts.values()),
    )
    return manifest, [each.dataset for each in cohorts.values()]


def _pairs(
    opened: Workspace, records: Records, lineup: Lineup, given: Mapping[str, Cohort]
) -> Iterator[tuple[Planned, Entry]]:
    """The models on the data given, and on stored datasets where an edit would leave one stale."""
    store, settings = opened.store, opened.settings
    for name in {**records, **given}:
        record = records.get(name, {})
        if name in given:
            cohort = given[name].extending(store, record) if record else given[name]
        elif any(section(record, role).keys() & {*lineup.names} for role in SECTIONS):
            dataset = stored_dataset(store, name, record)
            cohort = Cohort(dataset, settings.folds, record.get("waves", {}))
        else:
            continue
        if settings.pooling == "group":
            check_cohort(cohort.dataset)
        for planned in lineup.on(cohort.dataset):
            stored = section(record, planned.role).get(planned.chain.name)
            if stored:
                _refuse_other_options(planned, stored)
            if stored or name in given:
                yield planned, Entry.of(planned.contestant, cohort, settings)


def _unlike_their_python(
    opened: Workspace, pairs: Sequence[tuple[Planned, Entry]]
) -> Iterator[tuple[str, str]]:
    """The models whose compiled code is wrong on these data at their fits, and where it is."""
    for planned, entry in pairs:
        if not all(link.built_in for link in planned.chain.links):
            values = np.column_stack([fit.parameters[0] for fit in opened.fits(entry)])
            # A fit may have failed only because the compiled code did.
            typical = [[each.from_unit(each.typical)] for each in entry.program.parameters.values()]
            values = np.where(np.isnan(values), np.reshape(typical, (-1, 1)), values)
            if how := disagreement(planned.chain, entry.program, entry.cohort.dataset, values):
                yield planned.chain.name, how


def _refuse_other_options(planned: Planned, stored: Mapping[str, Any]) -> None:
    name, program = planned.chain.name, planned.contestant.program
    was = model_info(name, stored)
    before = how_fitted(was.response, was.varied, stored["overrides"])
    now = how_fitted(
        program.response.name if program.response else "",
        program.variation.varied if program.variation else (),
        planned.chain.overrides,
    )
    if before != now:
        raise InputError(
            f"This run fitted {name} with other --fix, --bounds, --set, --response or --vary "
            f"options: {before}. Repeat them to extend it, or use another --out folder."
        )


def _updated(
    opened: Workspace,
    records: Records,
    cohorts: Mapping[str, Cohort],
    pairs: Sequence[tuple[Planned, Entry]],
) -> Records:
    fresh: dict[tuple[str, str], dict[str, Any]] = {}
    inert: dict[tuple[str, str], list[str]] = {}
    for planned, entry in pairs:
        dataset, model = entry.cohort.dataset, planned.chain.name
        if (dataset.name, model) not in inert:
            inert[dataset.name, model] = inert_parameters(planned.learner, dataset)
        models = fresh.setdefault((dataset.name, planned.role), {})
        models[model] = describe(planned, entry, inert[dataset.name, model])
    described = [each for models in fresh.values() for each in models.values()]
    links = {name: code for each in described for name, code in each["links"].items()}

    updated = {}
    for name in {**records, **cohorts}:
        old, cohort = records.get(name, {}), cohorts.get(name)
        record = {**(cohort.record() if cohort else old)}
        for role, heading in SECTIONS.items():
            new = fresh.get((name, role), {})
            record[heading] = section(old, role) | new
            for model in [each for each in record[heading] if each not in new]:
                if why := why_outdated(record[heading][model], links, cohort):
                    del record[heading][model]
                    opened.progress.notice(
                        f"{model} leaves the tables of {name}, as {why} since it was fitted. Name "
                        "it in --models to fit it again."
                    )
        if any(record[heading] for heading in SECTIONS.values()):
            updated[name] = record
    return updated
