"""What there is to say of a public dataset."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from problearn.data.dataset import Task
from problearn.data.public.download import PinnedFile
from problearn.data.scale import Scale
from problearn.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True)
class PublicDataset:
    """A dataset that is downloaded from its authors and checked by hash.

    Attributes
    ----------
    description
        A line for listings.
    credit, licence
        Whom to cite, and on what terms; no licence if its authors state none.
    address
        Where its files are, at a version that cannot change.
    files
        The SHA-256 hash and the size in bytes of each, by its path below the address.
    read
        Given the local path of each file, in order, returns the trials as a frame, or as arrays by
        name that broadcast to one shape. ``subject``, ``session``, ``outcome`` and ``estimate`` or
        ``choice`` are needed; ``cue``, ``condition``, ``group``, ``true_probability`` and inputs
        may follow. A session's trials are in the order run. Subjects are then numbered from 1, so
        that their identifiers reach no output.
    size
        The number of subjects, and the median numbers of sessions a subject and trials a session.
    timing
        Whether a row's response was given "after" its outcome or "before" it, as a choice is.
    scale
        The steps that ratings can take.
    notes
        Sentences that a reader of any result should see.
    folder
        Where its files lie within the cache or a mirror. By default, the dataset's name.
    """

    description: str
    credit: str
    licence: str = ""
    address: str
    files: Mapping[str, tuple[str, int]]
    read: Callable[..., Mapping[str, Any] | pd.DataFrame]
    size: tuple[int, int, int]
    timing: Literal["after", "before"]
    task: Task = Task()
    scale: Scale | None = None
    notes: tuple[str, ...] = ()
    folder: str = ""

    def __post_init__(self) -> None:
        if self.timing not in ("after", "before"):
            raise InputError(f'A dataset has the timing {self.timing!r}. Use "after" or "before".')

    @property
    def citation(self) -> str:
        """The credit, with the licence if there is one."""
        return "; ".join(filter(None, [self.credit, self.licence]))

    def pinned(self, name: str) -> list[PinnedFile]:
        """Its files, when it goes by this name."""
        return [
            PinnedFile(self.address, self.folder or name, path, *identity)
            for path, identity in self.files.items()
        ]
