"""Which fold holds out each trial."""

import numpy as np

from problearn.data.dataset import Dataset
from problearn.data.offsets import by_sequence
from problearn.errors import InputError
from problearn.text import listing

#: How many contiguous blocks a subject with one session is cut into.
BLOCKS = 5
#: Fitting time grows with the square of the number of folds.
MAX_FOLDS = 500


def checked_scheme(folds: str | int) -> str:
    """The scheme as a run's settings record it."""
    scheme = str(folds).strip().lower()
    if scheme in ("session", "sequence"):
        return scheme
    if scheme.isdecimal() and 2 <= int(scheme) <= MAX_FOLDS:
        return str(int(scheme))
    raise InputError(
        f"--folds cannot be {folds!r}. Use session, sequence, or a number from 2 to {MAX_FOLDS}."
    )


def assign_folds(dataset: Dataset, scheme: str) -> tuple[np.ndarray, list[str]]:
    """Each trial's fold within its subject, and sentences on those that need a caution.

    Folds count from 1 in session order. A session with no report is in none, marked 0.
    Only the presence of reports matters, never their values.
    """
    folds = np.zeros(len(dataset.outcome), np.int16)
    offsets, reported = dataset.session_offsets, ~np.isnan(dataset.responses)
    has_reports = np.logical_or.reduceat(reported, offsets[:-1])
    conditions, cues, blocked = _codes(dataset, "condition"), _codes(dataset, "cue"), []
    for index, subject in enumerate(dataset.subjects):
        first, last = dataset.subject_offsets[index : index + 2]
        scored = first + np.flatnonzero(has_reports[first:last])
        sessions = [slice(offsets[session], offsets[session + 1]) for session in scored]
        labels = _session_labels(dataset, sessions, scheme)
        if labels.max(initial=0) > MAX_FOLDS:
            raise InputError(
                f"Subject {subject} of {dataset.name} would have {labels.max()} folds, and the "
                f"limit is {MAX_FOLDS}. Hold out several sessions at once, as with --folds 10."
            )
        if len(sessions) > 1 and labels.max() == 1:
            raise InputError(
                f"Subject {subject} of {dataset.name} saw one outcome sequence in every session, "
                "so --folds sequence leaves nothing to train on. Use --folds session."
            )
        for session, label in zip(sessions, labels):
            folds[session] = label
        own = slice(offsets[first], offsets[last])
        if not _trains_on_every_condition(
            folds[own][reported[own]], conditions[own][reported[own]]
        ):
            blocks = int(scheme) if scheme.isdecimal() else BLOCKS
            in_folds = np.flatnonzero(folds[own]) + own.start
            for condition in np.unique(conditions[in_folds]):
                trials = in_folds[conditions[in_folds] == condition]
                folds[trials] = _blocks(reported[trials], cues[trials], blocks)
            blocked.append(subject)
    notes = [_blocks_note(dataset, blocked)] if blocked else []
    return folds, notes + _sparse_notes(dataset, reported)


def _codes(dataset: Dataset, column: str) -> np.ndarray:
    labels = dataset.labels(column)
    return labels.codes if labels else np.zeros(len(dataset.outcome), np.int8)


def _session_labels(dataset: Dataset, sessions: list[slice], scheme: str) -> np.ndarray:
    if scheme == "sequence":
        labels = np.empty(len(sessions), int)
        starts, lengths = np.array([(each.start, each.stop - each.start) for each in sessions]).T
        for label, (_, same) in enumerate(by_sequence(dataset.outcome, starts, lengths), 1):
            labels[same] = label
        return labels
    order = np.arange(len(sessions))
    count = len(sessions) if scheme == "session" else min(int(scheme), len(sessions))
    return order * count // max(len(sessions), 1) + 1


def _trains_on_every_condition(folds: np.ndarray, conditions: np.ndarray) -> bool:
    """Whether each condition of a subject's responses occurs in more than one fold."""
    return all(np.ptp(folds[conditions == each]) for each in np.unique(conditions))


def _blocks(reported: np.ndarray, cues: np.ndarray, blocks: int) -> np.ndarray:
    """Blocks with equal numbers of reports, as nearly as can be, and a stretch of every cue.

    Trials are ordered by how far through their cue they are, in case cues come one after another.
    """
    by_cue = np.argsort(cues, kind="stable")
    _, first, lengths = np.unique(cues[by_cue], return_index=True, return_counts=True)
    progress = np.empty(len(cues))
    progress[by_cue] = (np.arange(len(cues)) - first.repeat(lengths) + 0.5) / lengths.repeat(
        lengths
    )
    order, reports = np.argsort(progress, kind="stable"), max(int(reported.sum()), 1)
    latest_report = np.empty(len(cues), np.int64)
    latest_report[order] = np.maximum(np.cumsum(reported[order]) - 1, 0)
    return latest_report * min(blocks, reports) // reports + 1


def _sparse_notes(dataset: Dataset, reported: np.ndarray) -> list[str]:
    counts = np.add.reduceat(reported, dataset.subject_trial_offsets[:-1], dtype=np.int64)
    sparse = [dataset.subjects[index] for index in np.flatnonzero(counts < np.median(counts) / 10)]
    note = (
        f"In {dataset.name}, these subjects have under a tenth of the usual number of reports: "
        f"{listing(sparse)}. Their errors are rough, yet count as much in the means as any other's."
    )
    return [note] if sparse else []


def _blocks_note(dataset: Dataset, subjects: list[str]) -> str:
    who = "all of them" if len(subjects) == len(dataset.subjects) > 1 else listing(subjects)
    return (
        f"In {dataset.name}, subjects with reports in one session only, or in one for a condition, "
        f"are cross-validated on contiguous blocks: {who}. Neighbouring blocks are "
        "not independent, so their errors may be optimistic."
    )
