"""Fitting what a store lacks, and saving each batch as it finishes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from problearn.data.offsets import spans
from problearn.fitting import pooling
from problearn.fitting.subject_fit import SubjectFit
from problearn.fitting.unit import Unit, batches
from problearn.progress import Progress
from problearn.runs.contestants import Entry
from problearn.runs.settings import Settings
from problearn.runs.storage.store import Store
from problearn.runs.workers import Workers


def fit_missing(
    store: Store,
    pool: Workers,
    settings: Settings,
    entries: Sequence[Entry],
    progress: Progress,
    for_report: bool = True,
) -> None:
    """Make sure that the store has a fit for every subject of every entry."""
    # The costliest models go first, so that no worker is left with a long unit at the end.
    ordered = sorted(
        entries, key=lambda each: (not each.program.written, -len(each.program.parameters))
    )
    unpooled = [(entry, entry.unpooled_key) for entry in ordered]
    pooled = [(entry, entry.key) for entry in ordered if entry.key != entry.unpooled_key]
    for label, keyed in (("Fitting", unpooled), ("Pooling", pooled)):
        work = list(_missing(store, keyed))
        done, total = 0, sum(len(subjects) for _, _, subjects in work)
        if total:
            progress.update(label, done, total)
        units = chain.from_iterable(_units(store, settings, for_report, *each) for each in work)
        for (key, digests), fits in pool.run(units):
            store.save(key, zip(digests, fits))
            done += len(fits)
            progress.update(label, done, total)


def stored_fits(store: Store, key: str, entry: Entry) -> Iterator[SubjectFit]:
    """The fits under a key, for each of the entry's subjects in turn."""
    return filter(None, (store.fit(key, digest) for digest in entry.cohort.digests))


def _missing(
    store: Store, keyed: list[tuple[Entry, str]]
) -> Iterator[tuple[Entry, str, list[int]]]:
    """Entries with the same key and subject share one fit."""
    taken = {key: store.finished(key) for key in {key for _, key in keyed}}
    for entry, key in keyed:
        digests = entry.cohort.digests
        if subjects := [index for index, digest in enumerate(digests) if digest not in taken[key]]:
            taken[key].update(digests)
            yield entry, key, subjects


def _units(
    store: Store, settings: Settings, for_report: bool, entry: Entry, key: str, subjects: list[int]
) -> Iterator[tuple[tuple[str, list[str]], Unit]]:
    program, cohort = entry.program, entry.cohort
    dataset, priors, scale = cohort.dataset, None, cohort.dataset.response_scale
    if key != entry.unpooled_key:
        priors = pooling.priors(program, dataset, stored_fits(store, entry.unpooled_key, entry))
    offsets = dataset.subject_trial_offsets
    for batch in batches(program, settings.optimizer, dataset, cohort.folds, subjects):
        unit = Unit(
            program,
            # A few subjects' ratings might suggest another scale than everyone's do.
            replace(dataset.select(batch), scale=scale),
            cohort.folds[spans(offsets[batch], np.diff(offsets)[batch])],
            settings.seed,
            settings.optimizer,
            priors and [priors[index] for index in batch],
            for_report,
        )
        yield (key, [cohort.digests[index] for index in batch]), unit
