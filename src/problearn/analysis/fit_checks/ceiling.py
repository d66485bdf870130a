"""The error that no model of the outcomes can remove, from sequences that a subject saw twice."""

import numpy as np
import pandas as pd

from problearn.analysis.inference import ratio_intervals
from problearn.analysis.inputs import Unavailable, mean_by, ranked_errors, subject_index
from problearn.data.dataset import Dataset
from problearn.data.offsets import by_sequence
from problearn.runs.ranking import TIE_ABSOLUTE
from problearn.runs.results import Run

# Fewer reports than this say too little of a subject's spread.
_MIN_REPORTS = 20


def _repeated_reports(data: Dataset, subject: int) -> tuple[np.ndarray, np.ndarray]:
    """A subject's reports that have a twin after the same outcomes: their trials and variances.

    A report's variance is the unbiased one among it and its twins.
    """
    first, stop = data.subject_offsets[subject : subject + 2]
    bounds = data.session_offsets[first : stop + 1]
    starts, lengths = bounds[:-1], np.diff(bounds)
    trials, variances = [np.empty(0, int)], [np.empty(0)]
    for outcomes, copies in by_sequence(data.outcome, starts, lengths):
        if len(copies) > 1:
            rows = starts[copies, None] + np.arange(len(outcomes))
            rows = rows[:, (~np.isnan(data.estimate[rows])).sum(axis=0) > 1]
            reports = data.estimate[rows]
            trials.append(rows[~np.isnan(reports)])
            variance = np.broadcast_to(np.nanvar(reports, axis=0, ddof=1), rows.shape)
            variances.append(variance[~np.isnan(reports)])
    return np.concatenate(trials), np.concatenate(variances)


def noise_ceiling(run: Run, dataset: str) -> pd.DataFrame:
    """Set each model's held-out MSE against the spread of reports that follow the same outcomes.

    It uses the ranked subjects who saw a sequence more than once, and only those sequences.

    Returns
    -------
    DataFrame
        A row a model: ``model, subjects, mse``; the ``floor``, which a perfect model of the
        outcomes would reach, and the ``variance`` of a subject's reports, both the same on every
        row; and ``explained``, which is (variance - mse) / (variance - floor), with its 95%
        interval ``low, high``.
    """
    errors = ranked_errors(run, dataset)
    data, order = run.datasets[dataset].streams
    ranked = np.flatnonzero(subject_index(data).isin(errors.index))
    repeats = [_repeated_reports(data, subject) for subject in ranked.tolist()]
    repeats = [each for each in repeats if len(each[0]) >= _MIN_REPORTS]
    if not repeats:
        raise Unavailable("No subject gave reports on the same sequence of outcomes twice.")
    trials = np.concatenate([rows for rows, _ in repeats])
    subject = np.repeat(np.arange(len(repeats)), [len(rows) for rows, _ in repeats])
    floor = pd.Series([variances.mean() for _, variances in repeats])
    variance = pd.Series([data.estimate[rows].var(ddof=1) for rows, _ in repeats])
    if (variance - floor).mean() <= TIE_ABSOLUTE:
        raise Unavailable("Reports on the same outcomes do not agree, so nothing is explainable.")

    def squared_error(model: str) -> np.ndarray:
        residuals = data.estimate[trials] - run.predictions(dataset, model)[order][trials]
        return mean_by(subject, residuals**2, len(repeats))

    mse = pd.DataFrame({model: squared_error(model) for model in errors})
    table = pd.DataFrame(
        {
            "subjects": len(mse),
            "mse": mse.mean(),
            "floor": floor.mean(),
            "variance": variance.mean(),
        }
    )
    explained = ratio_intervals(mse.rsub(variance, axis=0), variance - floor)
    return table.join(explained.rename(columns={"share": "explained"})).reset_index(names="model")
