"""Held-out fits, session by session."""

import numpy as np
import pandas as pd

from problearn.analysis.inputs import (
    Unavailable,
    batches,
    mean_by,
    ranked_errors,
    responses_label,
    subject_index,
)
from problearn.runs.results import Run
from problearn.text import listing

TRUE_PROBABILITY = "true probability"
EXAMPLE_TRIALS = 1000
_EXAMPLE_MODELS = 3


def session_errors(run: Run, dataset: str) -> pd.DataFrame:
    """Held-out MSE in each ranked subject's first, second, ... session, averaged over subjects.

    It comes from the held-out predictions, so it does not matter how the folds were cut.

    Returns
    -------
    DataFrame
        ``model, session, subjects, mse, sem``. Sessions count from 1 within each subject.
    """
    errors = ranked_errors(run, dataset)
    data = run.datasets[dataset]
    counts = np.diff(data.subject_offsets)
    subject = np.repeat(np.arange(len(counts)), counts)
    number = np.arange(len(subject)) - data.subject_offsets[subject] + 1
    ranked = subject_index(data).isin(errors.index)[subject]
    if number[ranked].max() < 2:
        raise Unavailable("No subject has more than one session.")
    names = pd.Series(data.sessions)
    stems = names.str.replace("[0-9]+", "", regex=True).str.casefold().groupby(subject)
    if (named := stems.transform("nunique") > 1).any():
        raise Unavailable(
            f"Sessions have names ({listing(names[named].unique(), 3)}), so their order is not "
            "known. Number them in the order that they were run."
        )
    index = pd.MultiIndex.from_arrays([subject, number], names=["subject", "session"])
    tables = []
    for model in errors:
        predictions = run.predictions(dataset, model)
        mse = [
            mean_by(batch.session, batch.residuals(predictions) ** 2, len(batch.subject_of_session))
            for batch in batches(data)
        ]
        by_session = pd.Series(np.concatenate(mse), index)[ranked].groupby("session")
        tables.append(by_session.agg(subjects="count", mse="mean", sem="sem").assign(model=model))
    return pd.concat(tables).reset_index()[["model", "session", "subjects", "mse", "sem"]]


def example_sessions(run: Run, dataset: str, score: str = "mse") -> pd.DataFrame:
    """Sessions chosen by rule, with the held-out estimates of the three best models.

    The subjects are those at the quartiles of the best model's score. Each gives the first
    session, or cue within one, that has the most responses, cut to 1,000 trials from the first.

    Returns
    -------
    DataFrame
        ``subject, session, cue, trial, outcome, source, estimate``, where a source is a model, the
        subjects' reports or choices, or the true probability. A choice comes before its row's
        outcome, and every other estimate after it.
    """
    errors = ranked_errors(run, dataset, score)
    data, order = run.datasets[dataset].streams
    by_error = errors.iloc[:, 0].sort_values(kind="stable").index
    quartiles = np.unique(np.round(np.array([0.25, 0.5, 0.75]) * (len(by_error) - 1)).astype(int))
    parts, cues = [], data.labels("cue")
    for label in by_error[quartiles]:
        subject = data.subjects.index(label)
        first, stop = data.subject_offsets[subject : subject + 2]
        bounds = data.session_offsets[first : stop + 1]
        reported = bounds[0] + np.flatnonzero(~np.isnan(data.responses[bounds[0] : bounds[-1]]))
        before = np.searchsorted(reported, bounds)
        session = int(np.diff(before).argmax())
        start, end = bounds[session : session + 2]
        if end - start > EXAMPLE_TRIALS:
            start = reported[before[session]]
        rows = np.arange(start, min(end, start + EXAMPLE_TRIALS))
        cue = "" if cues is None else cues.names[cues.codes[start]]
        labels = {"subject": label, "session": data.sessions[first + session], "cue": cue}
        parts.append(pd.DataFrame(labels | {"trial": data.trial[rows]}, rows))
    trials = pd.concat(parts)
    rows = trials.index.to_numpy()
    sources = {responses_label(data): data.responses[rows]}
    if data.true_probability is not None:
        sources[TRUE_PROBABILITY] = data.true_probability[rows]
    for model in errors.columns[:_EXAMPLE_MODELS]:
        sources[model] = run.predictions(dataset, model, score)[order][rows]
    trials["outcome"] = data.outcome[rows].astype(int)
    tables = [trials.assign(source=name, estimate=values) for name, values in sources.items()]
    return pd.concat(tables, ignore_index=True)
