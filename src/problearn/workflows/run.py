"""Cross-validating models on datasets, into a folder that can be resumed and extended."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from problearn.data.dataset import Dataset
from problearn.data.public.catalog import PAPER_DATASETS, PUBLIC_DATASETS
from problearn.data.table.options import TableOptions, with_inputs
from problearn.errors import InputError
from problearn.models.catalog import Models
from problearn.models.overrides import Overrides
from problearn.progress import Progress
from problearn.runs.extending import entered, extend, run_manifest
from problearn.runs.lineup import Lineup, ResponseSpec
from problearn.runs.loading import assembled
from problearn.runs.results import Run
from problearn.runs.settings import Settings
from problearn.runs.storage.cohorts import Cohort
from problearn.runs.storage.folder import RUN_FILES, default_folder, refuse_strangers, write_tables
from problearn.runs.storage.source_rows import SourceRows
from problearn.runs.workspace import workspace
from problearn.text import listing
from problearn.workflows.load_data import DataSpec, check_options_apply, is_table, load_data


def run(
    data: DataSpec | Sequence[DataSpec] = PAPER_DATASETS,
    models: Models = "paper",
    *,
    score: str | None = None,
    response: ResponseSpec | None = None,
    vary: str | Sequence[str] = (),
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
        One or more of: a dataset's name, "all", "simulated", a file, a folder, a frame or a
        `Dataset`.
    models
        A list of names, files and classes, or "paper" or "all". Stages follow a learner as in
        ``"hmm+llo+lag"`` or ``(MyModel, "llo", "lag")``.
    score
        "likelihood", "mse" or "both". By default both; but the likelihood alone for choices, and
        the mean squared error alone under the published protocol.
    response
        The response model of the likelihood: a name, a file or a class. By default "step" for
        ratings and "softmax" for choices. A model may name its own, as in ``"hmm+normal"``.
    vary
        Parameters that get a value for each condition. The response's then do too.
    protocol
        "standard", or "published" for the equations and timing of the paper's code.
    out
        The run's folder. By default it is named after the data and settings, and shows only
        the models that are named now.
    folds
        Hold out each "session", each outcome "sequence", or this many groups of sessions.
    pooling
        "group" shrinks each subject's parameters toward those of the others.
    optimizer
        "quick" refines one start, for a first look. "thorough" is a far larger search, which the
        seed shifts, and "powell" is the paper's method; both are cross-checks.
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
    >>> result.learners[["model", "cv_loss", "ruled_out"]].shape
    (2, 3)
    """
    progress = progress or Progress()
    settings = Settings.checked(protocol, seed, optimizer, folds, pooling)
    lineup = Lineup(
        models,
        protocol,
        score=score,
        response=response,
        vary=vary,
        overrides=overrides,
        progress=progress,
    )
    datasets, sources = _loaded(data, lineup.inputs, protocol, table, data_dir, progress)
    cohorts = _cohorts(datasets, settings)
    lineup.settle(datasets)
    # Whatever is wrong with a model or its data is refused before anything is written.
    for cohort in cohorts.values():
        entered(lineup, cohort, settings)

    identity = (
        {name: cohort.digest for name, cohort in cohorts.items()},
        asdict(settings),
        asdict(overrides or Overrides()),
    )
    folder = Path(out or default_folder([*cohorts, protocol], identity)).expanduser().resolve()
    with workspace(
        folder, RUN_FILES, run_manifest(settings, {}), settings, jobs, scheduler, progress
    ) as opened:
        refuse_strangers(folder, opened.manifest)
        manifest, datasets = extend(opened, lineup, cohorts, keep_others=out is not None)
        for name, rows in sources.items():
            rows.save(opened.store, name, cohorts[name].digests)
        result = assembled(folder, opened.store, manifest, {each.name: each for each in datasets})
        write_tables(result, manifest)
    return result


def _loaded(
    data: DataSpec | Sequence[DataSpec],
    inputs: Sequence[str],
    protocol: str,
    table: TableOptions | None,
    data_dir: str | Path | None,
    progress: Progress,
) -> tuple[list[Dataset], dict[str, SourceRows]]:
    """The datasets, and by their names the rows of those that are the user's own tables."""
    given = list(data) if isinstance(data, list | tuple) else [data]
    specs: list[DataSpec] = []
    for spec in given:
        specs += PUBLIC_DATASETS if isinstance(spec, str) and spec == "all" else [spec]
    check_options_apply(specs, table)
    options, datasets, sources = with_inputs(table, inputs), [], {}
    for spec in specs:
        if not isinstance(spec, Dataset) and is_table(spec):
            from problearn.data.table.reader import table_in_parts

            with table_in_parts(spec, options, progress) as (dataset, parts):
                sources[dataset.name] = SourceRows.of(parts, options.timing == "before")
        else:
            dataset = load_data(spec, protocol=protocol, data_dir=data_dir, progress=progress)
        datasets.append(dataset)
    return datasets, sources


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
        if repeated := [label for label, count in Counter(dataset.subjects).items() if count > 1]:
            raise InputError(
                f"{dataset.name} has several subjects with the same label: {listing(repeated)}. "
                "Give each a label of its own."
            )
        cohorts[dataset.name] = cohort = Cohort(dataset, settings.folds)
        _ = cohort.folds  # Refuses a scheme that cannot work, before anything is written.
    return cohorts
