"""How people move and hold their responses, beside simulations from their fits."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from problearn.analysis.inference import mean_intervals
from problearn.analysis.inputs import (
    Unavailable,
    batches,
    ranked_errors,
    responses_label,
    subject_index,
)
from problearn.data.dataset import Dataset
from problearn.errors import InputError
from problearn.runs.results import Run
from problearn.workflows import simulate

SIMULATIONS = 5
# Each bin's name and its largest value.
_STEPS = {"≤.02": 0.02, "≤.05": 0.05, "≤.1": 0.1, "≤.2": 0.2, "≤.4": 0.4, ">.4": np.inf}
_HOLDS = {"1": 1, "2": 2, "≤4": 4, "≤8": 8, "≤16": 16, "≤32": 32, "≤64": 64, ">64": np.inf}
_BINS: dict[str, dict[str, float]] = {
    "moves": {"held": 0, "moved": 1},
    "step": _STEPS,
    "hold": _HOLDS,
}


def _shares(measure: str, subject: np.ndarray, values: np.ndarray, size: int) -> pd.DataFrame:
    """The share of each subject's values in each of the measure's bins."""
    bins = _BINS[measure]
    place = np.searchsorted(list(bins.values()), values - 1e-9)
    counts = np.bincount(subject * len(bins) + place, minlength=size * len(bins))
    table = pd.DataFrame(counts.reshape(size, -1), columns=list(bins))
    return table.div(table.sum(axis=1), axis=0)


def _habits(dataset: Dataset, responses: np.ndarray) -> pd.DataFrame:
    """Shares with a row a subject and a column for each measure and bin."""
    (streams, order), scale, tables = dataset.streams, dataset.response_scale, []
    responses = responses[order]
    for batch in batches(streams):
        given = ~np.isnan(responses[batch.rows])
        level, subject = scale.nearest(responses[batch.rows][given]), batch.subject[given]
        follows = np.diff(batch.session[given], prepend=-1) == 0
        steps = np.abs(np.diff(level, prepend=0)) * scale.step
        moved = follows & (steps > 0)
        holds = np.flatnonzero(moved | ~follows)
        measured = {
            "moves": (subject[follows], moved[follows]),
            "step": (subject[moved], steps[moved]),
            "hold": (subject[holds], np.diff(holds, append=len(level))),
        }
        if dataset.has_choices:
            del measured["step"]
        shares = {name: _shares(name, *pair, batch.size) for name, pair in measured.items()}
        tables.append(pd.concat(shares, axis=1, names=["measure", "bin"]))
    return pd.concat(tables).set_axis(subject_index(dataset)).drop(columns=[("moves", "held")])


def _simulated_habits(run: Run, dataset: str, model: str) -> pd.DataFrame:
    first = run.settings.seed * SIMULATIONS
    try:
        draws = [
            _habits(run.datasets[dataset], simulate.simulated_responses(run, dataset, model, seed))
            for seed in range(first, first + SIMULATIONS)
        ]
    except InputError as reason:
        raise Unavailable(str(reason)) from None
    return pd.concat(draws).groupby("subject").mean()


def predictive_checks(run: Run, dataset: str, models: Sequence[str] | None = None) -> pd.DataFrame:
    """The share of moves, sizes of steps and lengths of holds, in people and in their fits.

    Each ranked subject's likelihood fit is simulated five times on the subject's own outcomes.
    A move is a change from the previous response in the session and cue, and a hold is a run of
    equal responses. Choices have no sizes of steps.

    Parameters
    ----------
    models
        The models to simulate. By default, the best.

    Returns
    -------
    DataFrame
        ``source, measure, bin, mean, low, high``: the mean over subjects of the share of responses
        that move ("moves"), of moves of a size ("step") or of holds of a length ("hold"), with its
        95% interval. A model's rows also have ``excess, excess_low, excess_high``: its share less
        the same subject's.
    """
    errors = ranked_errors(run, dataset, "likelihood")
    data = run.datasets[dataset]
    people = _habits(data, data.responses).loc[errors.index]
    if people["moves"].isna().all(axis=None):
        raise Unavailable("No session has two responses.")
    tables = {responses_label(data): mean_intervals(people)}
    for model in errors.columns[:1] if models is None else models:
        simulated = _simulated_habits(run, dataset, model).loc[errors.index]
        excess = mean_intervals(simulated - people).add_prefix("excess_")
        tables[model] = mean_intervals(simulated).join(
            excess.rename(columns={"excess_mean": "excess"})
        )
    return pd.concat(tables, names=["source"]).reset_index()
