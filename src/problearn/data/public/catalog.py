"""Finding and loading public datasets: built in, or in an installed package."""

from __future__ import annotations

import importlib
import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING

from problearn.data.arranging import reports_after_outcomes
from problearn.data.dataset import PAIRED_WITH_PREVIOUS, Dataset
from problearn.data.public import datasets
from problearn.data.public.declaration import PublicDataset
from problearn.data.public.download import fetch
from problearn.data.public.numbering import numbered_dataset
from problearn.errors import InputError
from problearn.progress import Progress

if TYPE_CHECKING:
    import pandas as pd

ENTRY_POINT_GROUP = "problearn.datasets"

PAPER_DATASETS = ("foucault2024", "gallistel2014", "khaw2017")
_FILES = sorted(each.name for each in pkgutil.iter_modules(datasets.__path__))
#: Every built-in dataset, the paper's first.
PUBLIC_DATASETS = tuple(dict.fromkeys([*PAPER_DATASETS, *_FILES]))

_AFTER = "Each report was given after its row's outcome."
_CHOSEN = "Each choice was made before its row's outcome."
_SHIFTED = (
    f"Each report was given before its row's outcome, so it is {PAIRED_WITH_PREVIOUS} "
    "and the last outcome of a {} has no report."
)
_UNSHIFTED = (
    "Rows are taken as they stand, as in the paper, although the data are enough to show that "
    "each report was given before its row's outcome."
)


def dataset_names() -> tuple[str, ...]:
    """The built-in datasets, and those that installed packages offer."""
    from importlib.metadata import entry_points

    installed = entry_points(group=ENTRY_POINT_GROUP).names - {"simulated", "all"}
    return tuple(dict.fromkeys([*PUBLIC_DATASETS, *sorted(installed)]))


def find_dataset(name: str) -> PublicDataset:
    """The declaration of the built-in or installed dataset with this name."""
    if name in PUBLIC_DATASETS:
        return importlib.import_module(f"{datasets.__name__}.{name}").DATASET
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINT_GROUP, name=name):
        try:
            if isinstance(found := entry.load(), PublicDataset):
                return found
            fault = "it is not a problearn.PublicDataset"
        except Exception as error:
            fault = f"{type(error).__name__}: {error}"
        raise InputError(
            f"The installed dataset {name} ({entry.value}) does not load: {fault}. "
            "Repair or uninstall its package."
        )
    raise InputError(
        f"There is no public dataset {name!r}. Choose from {', '.join(dataset_names())}."
    )


def load_public(
    name: str,
    *,
    data_dir: str | Path | None = None,
    aligned: bool = True,
    progress: Progress | None = None,
) -> Dataset:
    """Load a public dataset, downloading its files on first use.

    Parameters
    ----------
    name
        One of `dataset_names`.
    data_dir
        A local mirror to read instead; ``PROBLEARN_DATA`` by default.
    aligned
        Pair each report with the outcome that came just before it. If False, the paper's datasets
        are taken as it took them, with the rows as they stand. Only ``khaw2017`` differs.
    progress
        Told about downloads.

    Returns
    -------
    Dataset
        With subjects and trials numbered from 1.
    """
    source = find_dataset(name)
    paths = [fetch(file, data_dir=data_dir, progress=progress) for file in source.pinned(name)]
    table = source.read(*paths)
    columns = {key: table[key] for key in table}
    shift = False
    if "choice" in columns:
        timing = _CHOSEN
        if source.timing != "before":
            raise InputError(f'{name} holds choices, which precede outcomes. Use timing="before".')
    elif source.timing == "after":
        timing = _AFTER
    elif shift := aligned or name not in PAPER_DATASETS:
        timing = _SHIFTED.format("session's cue" if "cue" in columns else "session")
    else:
        timing = _UNSHIFTED
    data = numbered_dataset(
        name,
        columns,
        task=source.task,
        timing=timing,
        citation=source.citation,
        notes=source.notes,
        scale=source.scale,
    )
    return reports_after_outcomes(data) if shift else data


def list_datasets() -> pd.DataFrame:
    """Describe the built-in and installed datasets, without downloading them.

    Returns
    -------
    DataFrame
        Columns ``name, subjects, sessions, trials, hazard, low, high, description, citation,
        credit, licence``. Sessions are the median for a subject, and trials for a session. The
        hazard is empty unless one value holds throughout.
    """
    import pandas as pd

    sources = {name: find_dataset(name) for name in dataset_names()}
    return pd.DataFrame(
        {
            "name": name,
            **dict(zip(("subjects", "sessions", "trials"), source.size, strict=True)),
            **vars(source.task),
            "description": source.description,
            "citation": source.citation,
            "credit": source.credit,
            "licence": source.licence or "none stated",
        }
        for name, source in sources.items()
    )
