"""Whether a parameter differs, in sentences for the terminal and the report alike."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from problearn.analysis.inputs import NO_LEARNING, dataset_of
from problearn.report.labels import amount, interval, listed, p_clause, signed
from problearn.runs.effects.tables import (
    conditions_of,
    covariates_of,
    dataset_effects,
    varying_gain,
)
from problearn.runs.effects.trimmed import ALPHA
from problearn.runs.results import ModelInfo, Run
from problearn.text import counted

_MOST_NAMED = 4


def leading_effects(run: Run, dataset: str, table: pd.DataFrame) -> pd.DataFrame:
    """The best model's rows of `dataset_effects`. One with a parameter in --vary goes first."""
    shared = run.shared_likelihood
    asked = set(shared.loc[shared["dataset"] == dataset, "model"])
    ranked = run.board(dataset, "likelihood")["model"]
    models = sorted(ranked[ranked.isin(table["model"])], key=lambda model: model not in asked)
    return table[table["model"].isin(models[:1])]


def model_of(run: Run, dataset: str, rows: pd.DataFrame) -> ModelInfo:
    """The model that these effects belong to."""
    return run.fits("likelihood", dataset).models[rows["model"].iloc[0]]


def _sized(row: Any, log: bool) -> str:
    """One effect in words, with its interval and its p-values."""
    ends, what = np.array([row.estimate, row.low, row.high]), row.parameter
    if row.conditions and (row.groups or row.covariate):
        first, second = row.conditions
        what += f"'s ratio of {second} to {first}" if log else f"'s change from {first} to {second}"
    if row.covariate:
        ends, unit = (100 * np.expm1(ends), "%") if log else (ends, "")
        size = f"changes by {signed(ends[0], '.3g')}{unit} for each unit of {row.covariate}"
    else:
        ends, (first, second) = np.exp(ends) if log else ends, row.groups or row.conditions
        size = (
            f"is {ends[0]:#.3g} times as high in {second} as in {first}"
            if log
            else f"is {abs(ends[0]):.3g} {'lower' if ends[0] < 0 else 'higher'} in {second} than "
            f"in {first}"
        )
        # The interval is of the amount as it is worded.
        ends = -ends[[0, 2, 1]] if ends[0] < 0 else ends
    return (
        f"{what} {size}{interval(ends[1], ends[2], '#.3g')}, with {p_clause(row.p)}, corrected "
        f"{p_clause(row.p_holm)}, in {counted(row.subjects, 'subject')}"
    )


def _effects(run: Run, dataset: str, rows: pd.DataFrame) -> Iterator[str]:
    model, tested = model_of(run, dataset, rows), rows.dropna(subset="p").sort_values("p")
    own = ~tested["parameter"].isin(model.response_parameters)
    stands = tested["p_holm"] < ALPHA

    def sized(chosen: pd.DataFrame) -> str:
        named = chosen.head(_MOST_NAMED).itertuples()
        return "; ".join(_sized(row, model.parameters[row.parameter].log) for row in named)

    if tested.empty:
        yield f"Does a parameter differ? No effect could be tested in {model.name}."
        return
    yield (
        f"Does a parameter differ? Of {counted(len(tested), 'effect')} tested in {model.name}, "
        f"{stands.sum() or 'none'} {'stand' if stands.sum() > 1 else 'stands'} after Holm's "
        "correction."
    )
    if (own & stands).any():
        more = ", most clearly" * int((own & stands).sum() > _MOST_NAMED)
        yield f"In the learner{more}: {sized(tested[own & stands])}."
    elif own.any():
        nearest = tested[own].head(1)
        none = "None of them is in the learner. " * int(stands.any())
        yield f"{none}The nearest in the learner: {sized(nearest)}."
        if nearest["p"].item() < ALPHA:
            yield "If that effect was named before the data were seen, its uncorrected p applies."
    else:
        yield f"The clearest: {sized(tested.head(1))}."
    if len(hand := tested.loc[~own & stands, "parameter"].unique()):
        yield f"In the response, which is not learning, there are effects on {listed(hand)}."
    if run.board(dataset, "likelihood").set_index("model")["ruled_out"][model.name]:
        yield f"{model.name} is ruled out as the learner, so read its parameters with care."
    yield "effects.csv has every model's effects."


def gain_sentence(row: Any) -> str:
    """A row of `varying_gain` in words."""
    opening = f"In {row.model}, letting what --vary names differ by condition"
    if pd.isna(row.p):
        return f"{opening} could not be tested against sharing it."
    if row.gain > 0:
        verdict = "better" if row.p < ALPHA else "not clearly better"
    else:
        verdict = "worse" if row.p < ALPHA else "no better"
    return (
        f"{opening} predicts held-out responses {verdict} than sharing it: the gain is "
        f"{amount(row.gain, '.2g')} nats a response{interval(row.low, row.high, '.2g')}, with "
        f"{p_clause(row.p)}, and is positive in {row.subjects_better:,} of "
        f"{counted(row.subjects, 'subject')}."
    )


def _untested(run: Run, dataset: str, table: pd.DataFrame) -> Iterator[str]:
    """What the data hold that no effect speaks of, and what to do about it."""
    data, models = run.datasets[dataset], run.fits("likelihood", dataset).models
    conditions, covariates = conditions_of(data), covariates_of(data)
    if "likelihood" not in run.scores_of(dataset):
        if data.groups is not None or data.covariates or len(conditions) > 1:
            yield "Effects on parameters need the likelihood. Repeat the run with --score both."
        return
    if len(conditions) > 1 and not any(model.varied for model in models.values()):
        free = (
            name
            for model in map(models.__getitem__, run.board(dataset, "likelihood")["model"])
            for name, each in model.parameters.items()
            if each.free and name not in model.response_parameters and model.learner != NO_LEARNING
        )
        yield (
            f"The conditions ({listed(conditions, 6)}) share all parameters. To ask whether one "
            f"differs between them, add --vary {next(free, 'PARAMETER')}."
        )
    elif len(conditions) > 1 and table["conditions"].isna().all():
        yield (
            "Conditions are compared within subjects, and too few subjects have two of them. If "
            "each subject had one, name that column as the group."
        )
    sizes = pd.Series(data.groups or (), dtype="str").value_counts()
    if len(alone := sizes.index[sizes < 2]) and len(sizes) > 1:
        yield f"A group of one subject cannot be compared: {listed(alone, 6)}."
    if lacking := int(covariates.isna().any(axis=1).sum()):
        yield f"The effects leave out {counted(lacking, 'subject')} with a missing covariate."
    unknown = table["estimate"].isna().groupby(table["covariate"]).all()
    if unknown.any():
        yield (
            f"The effect of {listed(unknown.index[unknown])} cannot be estimated: a covariate must "
            "differ between subjects in a way that the groups and the covariates before it do not."
        )


def effect_findings(run: Run, dataset: str) -> list[str]:
    """Paragraphs on what differs by group, condition or covariate; none if there are no such."""
    dataset_of(run, dataset)
    table = dataset_effects(run, dataset)
    paragraphs = [" ".join(_untested(run, dataset, table))]
    if len(table):
        rows, gains = leading_effects(run, dataset, table), varying_gain(run)
        gains = gains[(gains["dataset"] == dataset) & gains["model"].isin(rows["model"])]
        told = " ".join(_effects(run, dataset, rows)), *map(gain_sentence, gains.itertuples())
        paragraphs[:0] = told
    return [paragraph for paragraph in paragraphs if paragraph]
