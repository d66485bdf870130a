"""Datasets and runs whose every number is known, made without the engine."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import signal, stats

from problearn.data.dataset import Dataset, Task
from problearn.data.labels import Labels
from problearn.data.offsets import offsets_of
from problearn.models.parameter import Parameter
from problearn.runs.columns import empty_table
from problearn.runs.ranking import SCORES
from problearn.runs.results import ModelInfo, Run
from problearn.runs.settings import Settings

RATE = Parameter(0.001, 1, log=True)
BOTH = ("likelihood", "mse")
NOISE = Parameter(0.01, 0.5)


def delta_rule(data, rate):
    (streams, order), estimates = data.streams, np.empty(len(data.outcome))
    parts = np.split(streams.outcome - 0.5, streams.session_offsets[1:-1])
    estimates[order] = np.concatenate([signal.lfilter([rate], [1, rate - 1], x) for x in parts])
    return 0.5 + estimates


def autoregressive(generator, correlation, shape):
    """Stationary noise of unit variance along the last axis."""
    shocks = generator.normal(size=shape)
    shocks[..., 1:] *= np.sqrt(1 - correlation**2)
    return signal.lfilter([1], [1, -correlation], shocks)


def make_dataset(
    name="lab", subjects=6, lengths=(150,) * 4, hazard=0.04, noise=0.05, missing=0, seed=0, **fields
):
    """Subjects who follow a delta rule of rate 0.2. `lengths` may be a list for each subject."""
    generator = np.random.default_rng(seed)
    design = lengths if isinstance(lengths, list) else [lengths] * subjects
    sizes = np.concatenate(design)
    total = sizes.sum()
    hidden = generator.random(total + 1)[np.cumsum(generator.random(total) < hazard)]
    base = {
        "name": name,
        "subjects": tuple(f"s{index}" for index in range(len(design))),
        "sessions": tuple(str(index + 1) for row in design for index in range(len(row))),
        "subject_offsets": offsets_of([len(row) for row in design]),
        "session_offsets": offsets_of(sizes),
        "trial": np.concatenate([np.arange(1, size + 1) for size in sizes]),
        "outcome": (generator.random(total) < hidden).astype(float),
        "estimate": np.zeros(total),
        "true_probability": hidden,
        "task": Task(hazard),
    }
    estimate = delta_rule(Dataset(**base), 0.2) + noise * generator.normal(size=total)
    base["estimate"] = np.where(generator.random(total) < missing, np.nan, estimate.clip(0, 1))
    return Dataset(**base | fields)


def interleaved(data):
    """Each pair of equally long sessions as one, in which two cues take turns."""
    length = data.session_offsets[1]
    order = np.arange(len(data.trial)).reshape(-1, 2, length).transpose(0, 2, 1).ravel()
    return replace(
        data,
        sessions=data.sessions[::2],
        subject_offsets=data.subject_offsets // 2,
        session_offsets=data.session_offsets[::2],
        trial=np.arange(len(order)) % (2 * length) + 1,
        **{
            name: getattr(data, name)[order] for name in ("outcome", "estimate", "true_probability")
        },
        columns={"cue": Labels.of(["red", "blue"] * (len(order) // 2))},
    )


def repeated(data):
    """The dataset with the first session's outcomes in all of its equally long sessions."""
    outcome = np.resize(data.outcome[: data.session_offsets[1]], len(data.outcome))
    noise = data.estimate - delta_rule(data, 0.2)
    reports = delta_rule(replace(data, outcome=outcome), 0.2) + noise
    return replace(data, outcome=outcome, estimate=reports.clip(0, 1))


def as_choices(data):
    """The dataset with a choice of the likelier outcome in place of each rating."""
    choices = {"choice": np.roll(data.estimate, 1).round()}
    return replace(data, estimate=np.full(len(data.trial), np.nan), columns=choices)


def make_model(name, family="", tracks_volatility=None, parameters=None, **fields):
    learner, *stages = name.split("+")
    parameters = {"rate": RATE} if parameters is None else parameters
    return ModelInfo(
        name, learner, tuple(stages), "", "", family, tracks_volatility, parameters, **fields
    )


MODELS = {
    "hmm": (0.2, make_model("hmm", "bayesian", True)),
    "mixture": (0.3, make_model("mixture", "bayesian", True)),
    "delta_rule": (0.1, make_model("delta_rule", "error_driven", False)),
}


def session_folds(data):
    """A fold a session, or two blocks for a subject who has one session."""
    subject = data.subject_of_trial()
    folds = data.session_of_trial() - data.subject_offsets[subject] + 1
    late = data.trial > np.diff(data.subject_trial_offsets)[subject] // 2
    return folds + (late & (np.diff(data.subject_offsets)[subject] == 1))


def _losses(data, estimates, score):
    """Squared errors, or minus the log probability of each response."""
    if score == "mse":
        return (data.estimate - estimates) ** 2
    if data.has_choices:
        return -np.log(1 - abs(data.responses - np.roll(estimates, 1).clip(0.01, 0.99)))
    return -stats.laplace.logpdf(data.estimate, estimates, 0.05) - np.log(0.01)


def _scores(data, model, estimates, failed, score):
    trials = data.to_frame().assign(fold=session_folds(data), loss=_losses(data, estimates, score))
    folds = trials[~np.isnan(data.responses)].groupby(["subject", "fold"], sort=False)["loss"]
    table = folds.agg(total="sum", n_test="size").reset_index()
    rest = (
        table.groupby("subject")[["total", "n_test"]].transform("sum") - table[["total", "n_test"]]
    )
    bad, unit = table["subject"].isin(failed) & (table["fold"] == 1), SCORES[score].unit
    table[f"train_{unit}"] = rest["total"] / rest["n_test"]
    table[f"test_{unit}"] = (table["total"] / table["n_test"]).mask(bad)
    status = np.where(bad, "invalid held-out trajectory", "ok")
    return table.assign(dataset=data.name, model=model, status=status).drop(columns="total")


def _parameters(datasets, models):
    generator, fits = np.random.default_rng(1), []
    for data in datasets:
        for name, info in models.items():
            for key, parameter in info.parameters.items():
                for subject in data.subjects:
                    positions = generator.random() + 0.05 * generator.normal(size=3)
                    values = parameter.from_unit(positions.clip(0, 1))
                    fits += [(data.name, name, subject, i, key, v) for i, v in enumerate(values)]
    columns = ["dataset", "model", "subject", "fold", "parameter", "value"]
    return pd.DataFrame(fits, columns=columns).astype({"fold": int, "value": float})


def _halves(parameters):
    return parameters[parameters["fold"] > 0].rename(columns={"fold": "half"})


def _with_response(info):
    parameters = {**info.parameters, "noise": NOISE}
    return replace(info, parameters=parameters, response="step", response_parameters=("noise",))


def make_run(datasets, models=None, folder=Path(), failed=None, scored_by=("mse",), **fields):
    """A run in which each model is a delta rule.

    `models` maps a name to its `ModelInfo` and rate, or a function from a dataset to estimates.
    `failed` maps a model to the subjects whose first fold fails.
    """
    datasets = {d.name: d for d in (datasets if isinstance(datasets, list) else [datasets])}
    models, failed = models or MODELS, failed or {}
    tables, predictions = {score: [] for score in scored_by}, {}
    for data in datasets.values():
        for name, (rate, _) in models.items():
            estimates = rate(data) if callable(rate) else delta_rule(data, rate)
            for score in scored_by:
                tables[score].append(_scores(data, name, estimates, failed.get(name, []), score))
            lost = np.isin(data.subjects, failed.get(name, []))[data.subject_of_trial()]
            estimates = np.where(lost & (session_folds(data) == 1), np.nan, estimates)
            predictions[data.name, name] = estimates.astype(np.float32)
    base = {
        "folder": folder,
        "version": "1.0",
        "settings": Settings(),
        "datasets": datasets,
        "models": {},
        **{name: empty_table(name) for name in ("scores", "parameters", "halves")},
        "notes": (),
        "predictions": lambda dataset, model, score="mse": predictions[dataset, model],
        "folds": lambda dataset: session_folds(datasets[dataset]),
        "ideal_observer": lambda name: (
            None if datasets[name].task.hazard is None else delta_rule(datasets[name], 0.15)
        ),
    }
    infos = {name: info for name, (_, info) in models.items()}
    if "mse" in scored_by:
        parameters = _parameters(datasets.values(), infos)
        base |= {
            "models": infos,
            "scores": pd.concat(tables["mse"], ignore_index=True),
            "parameters": parameters,
            "halves": _halves(parameters),
        }
    if "likelihood" in scored_by:
        infos = {name: _with_response(info) for name, info in infos.items()}
        parameters = _parameters(datasets.values(), infos).assign(condition="")
        base |= {
            "likelihood_models": infos,
            "likelihood": pd.concat(tables["likelihood"], ignore_index=True),
            "likelihood_parameters": parameters,
            "likelihood_halves": _halves(parameters),
            "unpooled_likelihood_parameters": parameters[parameters["fold"] == 0],
        }
    return Run(**base | fields)


def simulated_responses(run, dataset, model, seed):
    """What a synthetic run has in place of draws from stored fits."""
    data, generator = run.datasets[dataset], np.random.default_rng(seed)
    beliefs = run.predictions(dataset, model)
    if data.has_choices:
        drawn = generator.random(len(beliefs)) < beliefs
    else:
        drawn = (beliefs + 0.05 * generator.normal(size=len(beliefs))).clip(0, 1)
    return np.where(np.isnan(data.responses), np.nan, drawn)
