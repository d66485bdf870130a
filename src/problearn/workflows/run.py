"""Cross-validating models on datasets, into a folder that can be resumed and extended."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import chain as chained
from pathlib import Path
from typing import Any

from problearn.data.dataset import Dataset, Task
from problearn.data.public.catalog import PAPER_DATASETS
from problearn.data.table.options import TableOptions
from problearn.errors import InputError
from problearn.fitting import pooling as group_priors
from problearn.models.catalog import Models, resolve
from problearn.models.chain import Chain
from problearn.models.overrides import Overrides
from problearn.progress import Progress
from problearn.runs.contestants import Contestant, Entry, contestants
from problearn.runs.loading import assembled
from problearn.runs.results import Run
from problearn.runs.scheduling import fit_missing
from problearn.runs.settings import Settings
from problearn.runs.storage.cohorts import Cohort, stored_dataset
from problearn.runs.storage.folder import RUN_FILES, claimed, default_folder, write_tables
from problearn.runs.storage.model_records import describe, outdated
from problearn.runs.storage.store import Store, open_store
from problearn.runs.workers import workers
from problearn.version import __version__
from problearn.workflows.load_data import DataSpec, check_options_apply, load_data


def run(
    data: DataSpec | Sequence[DataSpec] = PAPER_DATASETS,
    models: Models = "paper",
    *,
    protocol: str = "standard",
    out: str | Path | None = None,
    seed: int = 0,
    folds: str | int = "session",
    pooling: str = "none",
    optimizer: str = "default",
    overrides: Overrides | None = None,
    table: TableOptions | None = None,
    data_dir: str | Path | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> Run:
    """Cross-validate models on datasets. Fits that the folder already holds are not repeated.

    Parameters
    ----------
    data
        One or more of: a dataset's name, "simulated", a file, a folder, a frame, a `Dataset`.
    models
        A list of names, files and classes, or "paper" or "all". Stages follow a learner as in
        ``"hmm+llo+lag"`` or ``(MyModel, "llo", "lag")``.
    protocol
        "standard", or "published" for the equations and timing of the paper's code.
    out
        The run's folder. By default it is named after the data and settings.
    folds
        Hold out each "session", each outcome "sequence", or this many groups of sessions.
    pooling
        "group" shrinks each subject's parameters toward those of the others.
    optimizer
        "quick" refines one start, for a first look. "powell" is the paper's method, a cross-check.
    overrides
        Fixed parameters, other bounds, and models' settings.
    table
        How to read files and frames.
    data_dir
        A local mirror of the public datasets.
    jobs
        How many cores to use; by default all.
    scheduler
        The address of a Dask scheduler, or a ``dask.distributed.Client``, to fit there.

    Examples
    --------
    >>> result = run("simulated", ["hmm", "delta_rule"])
    >>> result.leaderboard[["model", "cv_mse", "subjects_best"]].shape
    (2, 3)
    """
    progress = progress or Progress()
    settings = Settings.checked(protocol, seed, optimizer, folds, pooling)
    chains = resolve(models, protocol, overrides)
    specs = list(data) if isinstance(data, list | tuple) else [data]
    check_options_apply(specs, table)
    datasets = [
        load_data(spec, protocol=protocol, table=table, data_dir=data_dir, progress=progress)
        for spec in specs
    ]
    cohorts = _cohorts(datasets, settings)
    ready = _Contestants(chains, progress)
    for dataset in datasets:
        ready.on(dataset)

    identity = (
        {name: cohort.digest for name, cohort in cohorts.items()},
        asdict(settings),
        asdict(overrides or Overrides()),
    )
    folder = Path(out or default_folder([*cohorts, protocol], identity)).expanduser().resolve()
    with (
        workers(jobs, scheduler, progress) as pool,
        claimed(folder, RUN_FILES),
        open_store(folder, create=True) as store,
    ):
        records = _compatible_records(store, folder, settings, chains)
        entries = _entries(store, records, cohorts, ready, settings)
        fit_missing(store, pool, settings, entries, progress)
        manifest = _finish(store, records, settings, entries, chains, progress)
        result = assembled(
            folder, {each.cohort.dataset.name: each.cohort.dataset for each in entries}
        )
        write_tables(result, manifest)
    return result


class _Contestants:
    """The run's models, compiled once for each task."""

    def __init__(self, chains: Sequence[Chain], progress: Progress) -> None:
        self._chains, self._progress = chains, progress
        self._by_task: dict[Task, list[Contestant]] = {}
        self.names = {chain.name for chain in chains}

    def on(self, dataset: Dataset) -> list[Contestant]:
        if dataset.task not in self._by_task:
            self._by_task[dataset.task] = contestants(self._chains, dataset, self._progress)
        return self._by_task[dataset.task]


def _cohorts(datasets: Sequence[Dataset], settings: Settings) -> dict[str, Cohort]:
    if not datasets:
        raise InputError("No data were named. Give a dataset's name, a file or a frame.")
    cohorts: dict[str, Cohort] = {}
    for dataset in datasets:
        if dataset.name in cohorts:
            raise InputError(
                f"Two of the datasets are named {dataset.name}. Rename one file, or name a frame "
                "with problearn.read_table(frame, name=...)."
            )
        cohorts[dataset.name] = cohort = Cohort(dataset, settings.folds)
        _ = cohort.folds  # Refuses a scheme that cannot work, before anything is written.
    return cohorts


def _manifest(settings: Settings, records: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "kind": "run",
        "package_version": __version__,
        "settings": asdict(settings),
        "datasets": records,
    }


def _compatible_records(
    store: Store, folder: Path, settings: Settings, chains: Sequence[Chain]
) -> dict[str, Any]:
    """The datasets that the folder already holds, once its settings are known to be these."""
    manifest = store.begin(_manifest(settings, {}))
    remedy = "Repeat its settings to extend it, or use another --out folder."
    for name, value in asdict(settings).items():
        if (stored := manifest["settings"][name]) != value:
            raise InputError(f"The run in {folder} has --{name} {stored}, not {value}. {remedy}")
    for record in manifest["datasets"].values():
        for chain in chains:
            stored = record["models"].get(chain.name, {}).get("overrides", chain.overrides)
            if stored != chain.overrides:
                raise InputError(
                    f"The run in {folder} fitted {chain.name} with other --fix, --bounds or --set "
                    f"options: {stored or 'none'}. {remedy}"
                )
    return manifest["datasets"]


def _entries(
    store: Store,
    records: Mapping[str, Any],
    given: Mapping[str, Cohort],
    ready: _Contestants,
    settings: Settings,
) -> list[Entry]:
    """The models on the data given, and on stored datasets where an edit would leave one stale."""
    entries = []
    for name in {**records, **given}:
        record = records.get(name)
        if name in given:
            cohort, wanted = given[name], ready.names
            cohort = cohort.extending(store, record) if record else cohort
        elif record and (wanted := ready.names & record["models"].keys()):
            cohort = Cohort(
                stored_dataset(store, name, record), settings.folds, record.get("waves", {})
            )
        else:
            continue
        if settings.pooling == "group":
            group_priors.check_cohort(cohort.dataset)
        own = [each for each in ready.on(cohort.dataset) if each.program.name in wanted]
        entries += [Entry.of(each, cohort, settings) for each in own]
    return entries


def _finish(
    store: Store,
    records: Mapping[str, Any],
    settings: Settings,
    entries: Sequence[Entry],
    chains: Sequence[Chain],
    progress: Progress,
) -> dict[str, Any]:
    """Make the new results the run's, all at once."""
    stored = {digest for record in records.values() for digest in record["subjects"].values()}
    cohorts = {entry.cohort.dataset.name: entry.cohort for entry in entries}
    updated = dict(records)
    for name, cohort in cohorts.items():
        own = {entry.program.name: entry for entry in entries if entry.cohort is cohort}
        models = {
            chain.name: describe(chain, own[chain.name]) for chain in chains if chain.name in own
        }
        every = records.get(name, {}).get("models", {}) | models
        for model in outdated(every, models):
            del every[model]
            progress.notice(
                f"{model} leaves the tables of {name}, as a part of it has been edited since it "
                "was fitted. Name it in --models to fit it again."
            )
        updated[name] = {**cohort.record(), "models": every}
    manifest = _manifest(settings, updated)
    store.commit(manifest, chained.from_iterable(each.rows(stored) for each in cohorts.values()))
    return manifest
