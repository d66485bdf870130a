"""What estimates do around a change in the hidden probability."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from problearn.analysis.inference import over_subjects
from problearn.analysis.inputs import (
    NO_LEARNING,
    REPORTS,
    Unavailable,
    batches,
    dataset_of,
    ranked_errors,
    ratings_of,
    subject_index,
)
from problearn.data.dataset import Dataset
from problearn.runs.results import Run

BEFORE = 5
# Below this prediction error, a few moves of the slider pass for rates that swamp the mean.
MIN_PREDICTION_ERROR = 0.05
_AFTER_SHORT, _AFTER_LONG = 15, 30
_LONG_RUN = 50
_MIN_WINDOWS = 4


@dataclass(frozen=True)
class _Windows:
    """The usable changes of one batch of subjects."""

    subject: np.ndarray
    changes: np.ndarray
    offsets: np.ndarray

    @property
    def rows(self) -> np.ndarray:
        """Trials, with a row a window and a column an offset."""
        return self.changes[:, None] + self.offsets

    def total(self, values: np.ndarray) -> np.ndarray:
        """Add up the windows of each subject who has any."""
        firsts = np.flatnonzero(np.diff(self.subject, prepend=-1))
        return np.add.reduceat(values, firsts, dtype=float)


def _windows(data: Dataset) -> list[_Windows]:
    hidden = data.true_probability
    if hidden is None:
        raise Unavailable("This needs the true probability, which the data do not give.")
    # A new session and an unknown probability end a run of one probability, as a change does.
    breaks = np.concatenate([[True], hidden[1:] != hidden[:-1], [True]])
    breaks[data.session_offsets] = True
    starts = np.flatnonzero(breaks)
    change = ~np.isin(starts[1:-1], data.session_offsets)
    known = ~np.isnan(hidden[starts[:-1]])
    change &= known[:-1] & known[1:]
    if not change.any():
        raise Unavailable("The true probability never changes within a session.")
    long_runs = np.count_nonzero(~np.isnan(hidden)) / np.count_nonzero(known) >= _LONG_RUN
    after = _AFTER_LONG if long_runs else _AFTER_SHORT
    lengths = np.diff(starts)
    changes = starts[1:-1][change & (lengths[:-1] >= BEFORE) & (lengths[1:] > after)]
    if not len(changes):
        raise Unavailable(
            f"No change has {BEFORE} trials before it and {after} after it in the same session "
            "without another change."
        )
    parts = np.split(changes, np.searchsorted(changes, [b.rows.stop for b in batches(data)]))
    bounds, offsets = data.subject_trial_offsets, np.arange(-BEFORE, after + 1)
    return [_Windows(np.searchsorted(bounds, p, "right"), p, offsets) for p in parts if len(p)]


def _streams(run: Run, dataset: str) -> Dataset:
    """The ratings with each cue's trials together, as a change belongs to one cue."""
    return ratings_of(dataset_of(run, dataset)).streams[0]


def _sources(
    run: Run, dataset: str, models: Sequence[str] | None
) -> Iterator[tuple[str, np.ndarray]]:
    """The ranked subjects' reports, then each least-squares fit's estimates, stream by stream."""
    data, order = run.datasets[dataset].streams
    missing = np.isnan(data.estimate)
    if models or "mse" in run.scores_of(dataset):
        errors = ranked_errors(run, dataset)
        excluded = ~subject_index(data).isin(errors.index)
        missing |= np.repeat(excluded, np.diff(data.subject_trial_offsets))
        models = list(errors) if models is None else models
    yield REPORTS, np.where(missing, np.nan, data.estimate)
    for model in models or ():
        yield model, np.where(missing, np.nan, run.predictions(dataset, model)[order])


def _summary(source: str, subjects: pd.DataFrame) -> pd.DataFrame:
    table = over_subjects(subjects)[["subjects", "mean", "low", "high"]].reset_index()
    table.insert(0, "source", source)
    return table


def _regress(windows: _Windows, hidden: np.ndarray, estimates: np.ndarray) -> np.ndarray:
    """The old probability's weights and then the new one's, with a row a subject."""
    estimate = estimates[windows.rows]
    known = ~np.isnan(estimate)
    old, new = hidden[windows.changes - 1], hidden[windows.changes]
    terms = known[:, :, None] * np.column_stack([old, new, np.ones_like(old)])[:, None, :]
    # The normal equations of every subject and offset, so that one call solves them all.
    products = windows.total(terms[..., :, None] * terms[..., None, :])
    moments = windows.total(terms * np.nan_to_num(estimate)[..., None])
    count = windows.total(known)
    usable = (count >= _MIN_WINDOWS) & (np.linalg.det(products) > 1e-10 * count**3)
    weights = np.full_like(moments, np.nan)
    weights[usable] = np.linalg.solve(products[usable], moments[usable][..., None])[..., 0]
    return np.hstack([weights[..., 0], weights[..., 1]])


def update_weights(run: Run, dataset: str, models: Sequence[str] | None = None) -> pd.DataFrame:
    """How much estimates reflect the old and the new probability, trial by trial after a change.

    For each subject and offset, estimates are regressed on the two probabilities and a constant.
    Offset 0 is the first trial drawn from the new probability.

    Parameters
    ----------
    models
        The models to set beside the reports. By default, all that least squares ranks.

    Returns
    -------
    DataFrame
        ``source, probability, offset, subjects, mean, low, high``: the mean weight of the "old"
        or "new" probability over subjects, with its 95% interval.
    """
    data = _streams(run, dataset)
    windows, hidden = _windows(data), np.asarray(data.true_probability)
    columns = pd.MultiIndex.from_product(
        [["old", "new"], windows[0].offsets], names=["probability", "offset"]
    )
    tables = []
    for source, estimates in _sources(run, dataset, models):
        weights = np.vstack([_regress(part, hidden, estimates) for part in windows])
        if source == REPORTS and np.isnan(weights).all():
            raise Unavailable(
                f"No subject has reports around {_MIN_WINDOWS} changes whose old and new "
                "probabilities vary independently, so their weights cannot be told apart."
            )
        tables.append(_summary(source, pd.DataFrame(weights, columns=columns)))
    return pd.concat(tables, ignore_index=True)


def crossing_offsets(weights: pd.DataFrame) -> pd.Series:
    """For each source in `update_weights`, the first offset from 0 on where new outweighs old.

    NaN if that does not happen within the window.
    """
    mean = weights[weights["offset"] >= 0].pivot(
        index=["source", "offset"], columns="probability", values="mean"
    )
    passed = mean[mean["new"] > mean["old"]].reset_index()
    return passed.groupby("source")["offset"].min().reindex(weights["source"].unique())


def _rates(windows: _Windows, data: Dataset, estimates: np.ndarray, min_error: float) -> np.ndarray:
    """Mean learning rates, with a row a subject and a column an offset."""
    rows = windows.rows
    previous = estimates[rows - 1].astype(float)
    first, starts = rows[:, 0], data.session_offsets
    previous[starts[np.searchsorted(starts, first)] == first, 0] = np.nan
    error = data.outcome[rows] - previous
    # The margin keeps a slider step of exactly the threshold alike at both ends of the scale.
    defined = np.abs(error) > min_error + 1e-6
    rate = (estimates[rows] - previous) / np.where(defined, error, np.nan)
    with np.errstate(invalid="ignore"):
        return windows.total(np.nan_to_num(rate)) / windows.total(~np.isnan(rate))


def learning_rate_around_changes(
    run: Run,
    dataset: str,
    models: Sequence[str] | None = None,
    *,
    min_error: float = MIN_PREDICTION_ERROR,
) -> pd.DataFrame:
    """The apparent learning rate, update over prediction error, around a change.

    Parameters
    ----------
    models
        The models to set beside the reports. By default, all that least squares ranks.
    min_error
        The rate is undefined where the prediction error is no larger than this.

    Returns
    -------
    DataFrame
        ``source, measure, offset, subjects, mean, low, high``, with 95% intervals over subjects.
        The measure "baseline" is the rate before the change, "rise" the rate at an offset less
        the subject's baseline, and "mean rise" its mean over the offsets from 0 to 9.
    """
    data = _streams(run, dataset)
    windows = _windows(data)
    tables = []
    for source, estimates in _sources(run, dataset, models):
        rates = pd.DataFrame(
            np.vstack([_rates(part, data, estimates, min_error) for part in windows]),
            columns=pd.Index(windows[0].offsets, name="offset"),
        )
        baseline = rates.loc[:, :-1].mean(axis=1)
        rise = rates.sub(baseline, axis=0)
        overall = pd.DataFrame({"baseline": baseline, "mean rise": rise.loc[:, 0:9].mean(axis=1)})
        if source == REPORTS and overall["mean rise"].isna().all():
            raise Unavailable(
                "No subject has reports on successive trials both before and after a change."
            )
        tables.append(_summary(source, rise).assign(measure="rise"))
        tables.append(_summary(source, overall.rename_axis(columns="measure")))
    columns = ["source", "measure", "offset", "subjects", "mean", "low", "high"]
    return pd.concat(tables, ignore_index=True)[columns].astype({"offset": "Int64"})


def fixed_pace_model(run: Run, dataset: str) -> str | None:
    """The ranked model that best shows what a learner does without tracking volatility.

    One with a response stage is preferred, then the delta rule, then the lowest error. A model
    that learns nothing has no rate to show.
    """
    models = [run.models[name] for name in ranked_errors(run, dataset)]
    fixed = [m for m in models if m.tracks_volatility is False and m.learner != NO_LEARNING]
    fixed.sort(key=lambda model: (not model.stages, model.learner != "delta_rule"))
    return fixed[0].name if fixed else None
