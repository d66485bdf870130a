"""From what a user calls data to a Dataset."""

import difflib
from pathlib import Path

import pandas as pd

from problearn.data.dataset import Dataset
from problearn.data.public.catalog import dataset_names, load_public
from problearn.data.table.options import TableOptions
from problearn.errors import InputError
from problearn.models.protocol import Protocol, as_protocol
from problearn.progress import Progress

#: A dataset's name, "simulated", a file or folder, a frame, or a Dataset.
type DataSpec = str | Path | pd.DataFrame | Dataset


def is_table(data: DataSpec) -> bool:
    """Whether the data are the user's own table. A path that is nowhere is an error."""
    if isinstance(data, pd.DataFrame):
        return True
    if isinstance(data, Dataset):
        return False
    names = (*dataset_names(), "simulated")
    if isinstance(data, str) and data in names:
        return False
    if not isinstance(data, str | Path):
        raise InputError(f"A {type(data).__name__} is not data. Give a name, a path or a frame.")
    if not Path(data).expanduser().exists():
        close = difflib.get_close_matches(str(data).lower(), names, n=1, cutoff=0.5)
        hint = f"Did you mean {close[0]}?" if close else f"The datasets are {', '.join(names)}."
        raise InputError(f"There is no file or dataset named {data}. {hint}")
    return True


def load_data(
    data: DataSpec,
    *,
    protocol: str | Protocol = "standard",
    table: TableOptions | None = None,
    data_dir: str | Path | None = None,
    progress: Progress | None = None,
) -> Dataset:
    """A public dataset, the simulated cohort, or a table of your own.

    Parameters
    ----------
    protocol
        Decides how the rows of ``khaw2017`` are aligned.
    table
        How to read a file or frame.
    data_dir
        A local mirror of the public datasets, in place of the download.
    """
    if isinstance(data, Dataset):
        return data
    if is_table(data):
        from problearn.data.table.reader import read_table

        return read_table(data, table or TableOptions(), progress=progress)
    if data == "simulated":
        from problearn.workflows.simulate import example_cohort

        return example_cohort()
    aligned = not as_protocol(protocol).timing
    return load_public(str(data), data_dir=data_dir, aligned=aligned, progress=progress)


def check_options_apply(data: list[DataSpec], table: TableOptions | None) -> None:
    """Refuse options for reading a table if there is none, rather than ignore them."""
    defaults = vars(TableOptions())
    given = (
        [name for name, value in vars(table).items() if value != defaults[name]] if table else []
    )
    if given and not any(map(is_table, data)):
        raise InputError(
            f"--{given[0].replace('_', '-')} says how to read a table of your own, and the data "
            "named come with their own settings. Leave it out."
        )
