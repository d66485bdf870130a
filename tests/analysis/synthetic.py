"""Datasets and runs whose every number is known, made without the engine."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import signal

from problearn.data.dataset import Dataset, Task, offsets_of
from problearn.models.parameter import Parameter
from problearn.runs.results import ModelInfo, Run
from problearn.runs.settings import Settings

RATE = Parameter(0.001, 1, log=True)


def delta_rule(data, rate):
    sessions = np.split(data.outcome - 0.5, data.session_offsets[1:-1])
    return 0.5 + np.concatenate([signal.lfilter([rate], [1, rate - 1], x) for x in sessions])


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


def make_model(name, family="", tracks_volatility=None, parameters=None):
    learner, *stages = name.split("+")
    parameters = {"rate": RATE} if parameters is None else parameters
    return ModelInfo(name, learner, tuple(stages), "", "", family, tracks_volatility, parameters)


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


def _scores(data, model, estimates, failed):
    trials = data.to_frame().assign(fold=session_folds(data))
    trials["square"] = (data.estimate - estimates) ** 2
    folds = trials.dropna(subset="estimate").groupby(["subject", "fold"], sort=False)["square"]
    table = folds.agg(total="sum", n_test="size").reset_index()
    rest = (
        table.groupby("subject")[["total", "n_test"]].transform("sum") - table[["total", "n_test"]]
    )
    bad = table["subject"].isin(failed) & (table["fold"] == 1)
    return table.assign(
        dataset=data.name,
        model=model,
        train_mse=rest["total"] / rest["n_test"],
        test_mse=(table["total"] / table["n_test"]).mask(bad),
        status=np.where(bad, "invalid held-out trajectory", "ok"),
    ).drop(columns="total")


def make_run(datasets, models=None, folder=Path(), failed=None, **fields):
    """A run in which each model is a delta rule.

    `models` maps a name to its `ModelInfo` and rate, or a function from a dataset to estimates.
    `failed` maps a model to the subjects whose first fold fails.
    """
    datasets = {d.name: d for d in (datasets if isinstance(datasets, list) else [datasets])}
    models, failed = models or MODELS, failed or {}
    generator = np.random.default_rng(1)
    scores, fits, predictions = [], [], {}
    for data in datasets.values():
        for name, (rate, info) in models.items():
            estimates = rate(data) if callable(rate) else delta_rule(data, rate)
            scores.append(_scores(data, name, estimates, failed.get(name, [])))
            lost = np.isin(data.subjects, failed.get(name, []))[data.subject_of_trial()]
            estimates = np.where(lost & (session_folds(data) == 1), np.nan, estimates)
            predictions[data.name, name] = estimates.astype(np.float32)
            for key, parameter in info.parameters.items():
                for subject in data.subjects:
                    positions = generator.random() + 0.05 * generator.normal(size=3)
                    values = parameter.from_unit(positions.clip(0, 1))
                    fits += [(data.name, name, subject, i, key, v) for i, v in enumerate(values)]
    columns = ["dataset", "model", "subject", "fold", "parameter", "value"]
    parameters = pd.DataFrame(fits, columns=columns).astype({"fold": int, "value": float})
    base = {
        "folder": folder,
        "version": "1.0",
        "settings": Settings(),
        "datasets": datasets,
        "models": {name: info for name, (_, info) in models.items()},
        "scores": pd.concat(scores, ignore_index=True),
        "parameters": parameters,
        "halves": parameters[parameters["fold"] > 0].rename(columns={"fold": "half"}),
        "notes": (),
        "predictions": lambda dataset, model: predictions[dataset, model],
        "folds": lambda dataset: session_folds(datasets[dataset]),
        "ideal_observer": lambda name: (
            None if datasets[name].task.hazard is None else delta_rule(datasets[name], 0.15)
        ),
    }
    return Run(**base | fields)
