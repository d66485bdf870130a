"""The sections that record the data used and the fits that failed."""

from collections.abc import Iterator, Sequence

import numpy as np

from problearn.report.labels import WORDING, listed
from problearn.report.page import Block, Note, Section
from problearn.report.sections.by_dataset import DatasetView, for_each
from problearn.text import counted

_MAX_NOTES = 50


def _failures(view: DatasetView, score: str) -> Iterator[Block]:
    headings = {"model": "Model", "subject": "Subject", "fold": "Fold", "status": "Reason"}
    fits, by = view.run.fits(score), f"by {WORDING[score].method}"
    folds = fits.folds[fits.folds["dataset"] == view.name]
    failed = folds.loc[folds["status"] != "ok", list(headings)]
    total = f"{counted(len(folds), 'fit')} {by}"
    if failed.empty:
        yield f"In {view.title}, none of the {total} failed."
    else:
        counts = listed(f"{n:,} of {name}" for name, n in failed["model"].value_counts().items())
        yield Note(f"In {view.title}, {len(failed):,} of the {total} failed: {counts}.")
        name = f"failed_{WORDING[score].file_prefix}fits"
        yield view.table(name, f"failed fits {by}", failed, headings, folded=True)
    board = view.run.board(view.name, score)
    for names, text in (
        ([m for m in fits.models if m not in set(board["model"])], "were not fitted"),
        (list(board.loc[board["subjects_ranked"] == 0, "model"]), "were set aside in the ranking"),
    ):
        if names:
            yield Note(f"In {view.title}, these models {text} {by}: {listed(names)}.")
    if excluded := view.run.excluded(view.name, score):
        yield Note(
            f"In {view.title}, these subjects were left out of the ranking {by}, which needs every "
            f"model scored on the same subjects: {listed(excluded)}."
        )


def failures(views: Sequence[DatasetView]) -> Section:
    """Failed folds, and who is left out of the ranking."""
    blocks = [block for view in views for score in view.scores for block in _failures(view, score)]
    return Section("Failed fits and exclusions", blocks)


def _notes(notes: Sequence[str], prefix: str = "") -> Iterator[Note]:
    yield from (Note(prefix + text) for text in notes[:_MAX_NOTES])
    if len(notes) > _MAX_NOTES:
        yield Note(f"{prefix}{counted(len(notes) - _MAX_NOTES, 'further note')} not shown.")


def data_used(views: Sequence[DatasetView]) -> Section:
    """Each dataset's size, timing and notes, and the run's notes."""

    def build(view: DatasetView) -> Iterator[Block]:
        data = view.data
        hazard = "not known" if data.task.hazard is None else f"{data.task.hazard:g}"
        yield (
            f"{view.title}: {counted(len(data.subjects), 'subject')}, "
            f"{counted(len(data.sessions), 'session')} and {counted(len(data.outcome), 'trial')}, "
            f"{np.count_nonzero(~np.isnan(data.responses)):,} with a response. The hazard is "
            f"{hazard}. {data.timing}"
        )
        yield from _notes(data.notes, f"{view.title}: ")

    return Section("Data and notes", [*for_each(views, build), *_notes(views[0].run.notes)])
