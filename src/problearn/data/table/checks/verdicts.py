"""Stopping, or warning, where the trials contradict the way that a table was read."""

from problearn.data.dataset import Dataset
from problearn.data.table.checks.direction import check_direction
from problearn.data.table.checks.timing import check_timing
from problearn.data.table.options import TableOptions
from problearn.data.table.rows import Rows
from problearn.errors import InputError
from problearn.progress import Progress
from problearn.text import listing


def check_reading(data: Dataset, rows: Rows, options: TableOptions, progress: Progress) -> str:
    """Run every check on the rows as they stand, and return a sentence on the timing."""
    if data.has_choices:
        return "Each choice is taken as made before its row's outcome."
    _check_direction(data.streams[0], rows, options, progress)
    return _checked_timing(data.streams[0], rows, options, progress)


def _check_direction(data: Dataset, rows: Rows, options: TableOptions, progress: Progress) -> None:
    direction = check_direction(data)
    if not direction.against:
        return
    who = listing(data.subjects[subject] for subject in direction.against)
    if direction.systematic and options.estimates_for is None:
        row = data.subject_trial_offsets[direction.against[0]]
        raise InputError(
            f"{rows.where(row, 'estimate')} onwards: the reports run against the outcomes, falling "
            f"after a 1 and rising after a 0, most clearly for subject(s) {who}. If they give the "
            "probability of the other outcome, say so with --estimates-for zero; if that holds for "
            "only some subjects, recode theirs. To take them as they are, give --estimates-for one."
        )
    rows.notes.append(
        f"As read, the reports of subject(s) {who} run against the outcomes. "
        "Check which outcome they give the probability of."
    )
    progress.notice(rows.notes[-1])


def _checked_timing(data: Dataset, rows: Rows, options: TableOptions, progress: Progress) -> str:
    evidence = check_timing(data)
    if evidence.shows == "before" and options.timing is None:
        raise InputError(
            f"{rows.where(0, 'estimate')} onwards: across the cohort, reports follow the previous "
            "row's outcome and not their own row's, so they seem to have been given before it. "
            "This changes which model wins. Give --timing before, or --timing after if you know "
            "that each report came after its row's outcome."
        )
    sentence = evidence.sentence(options.timing)
    if evidence.casts_doubt(options.timing):
        progress.notice(sentence)
    return sentence
