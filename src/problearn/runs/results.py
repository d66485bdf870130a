"""A finished run, as analyses and reports see it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from problearn.data.dataset import Dataset
from problearn.errors import InputError
from problearn.models.parameter import Parameter
from problearn.runs import ranking
from problearn.runs.columns import empty_table
from problearn.runs.leaderboard import leaderboard
from problearn.runs.settings import Settings


@dataclass(frozen=True)
class ModelInfo:
    """What a run remembers of a model.

    Attributes
    ----------
    name
        The learner's name followed by its stages', as in "hmm+llo+lag".
    family
        "bayesian", "error_driven", or "" for neither.
    tracks_volatility
        Whether the learner can change its pace with the evidence; None if it does not say.
    parameters
        With the bounds that the run used, fixed parameters included.
    changes
        How the run's overrides altered it, in words; empty if they did not.
    response
        The response model of a likelihood fit; empty for least squares.
    response_parameters
        Those of `parameters` that belong to the response or its distortion, not to the learner.
    varied
        The parameters that have a value for each condition.
    uses_range
        Whether the model is told the range of the task's hidden probability.
    conditions
        Those that the `varied` parameters have a value for.
    has_delay
        Whether its response states a `total_delay`, by which the search breaks ties.
    """

    name: str
    learner: str
    stages: tuple[str, ...]
    summary: str
    citation: str
    family: str
    tracks_volatility: bool | None
    parameters: Mapping[str, Parameter]
    changes: str = ""
    response: str = ""
    response_parameters: tuple[str, ...] = ()
    varied: tuple[str, ...] = ()
    uses_range: bool = False
    conditions: tuple[str, ...] = ()
    has_delay: bool = False

    @property
    def free_parameters(self) -> int:
        """How many values are fitted. A varied parameter has one for each condition."""
        free = [name for name, parameter in self.parameters.items() if parameter.free]
        return sum(len(self.conditions or [""]) if name in self.varied else 1 for name in free)


def _empty(name: str) -> Any:
    return field(default_factory=lambda: empty_table(name))


@dataclass(frozen=True, eq=False)
class Fits:
    """A run's results under one score, by names that are the same for both."""

    models: Mapping[str, ModelInfo]
    folds: pd.DataFrame
    parameters: pd.DataFrame
    halves: pd.DataFrame

    @property
    def free_parameters(self) -> dict[str, int]:
        """How many parameters each model fits."""
        return {name: model.free_parameters for name, model in self.models.items()}


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """The results of cross-validating models on datasets.

    `models`, `scores`, `parameters`, `halves` and `leaderboard` are those of least squares. The
    tables of a score that the run lacks have their columns and no rows.

    Attributes
    ----------
    folder
        Where the run is stored.
    version
        The version of problearn that last wrote to it.
    scores
        ``dataset, model, subject, fold, train_mse, test_mse, n_test, status``. Folds count
        from 1. The status is "ok", or else says why the fold failed.
    parameters
        ``dataset, model, subject, fold, parameter, value``. Fold 0 is the fit to all trials.
    halves
        ``dataset, model, subject, half, parameter, value``: fits to the odd folds alone (half 1)
        and to the even folds alone (half 2).
    notes
        Sentences about the run that a reader should see.
    predictions
        ``predictions(dataset, model)`` gives a float32 for each of the dataset's trials: the
        estimate at the parameters of the fold that holds the trial out. NaN if that fit failed.
        With ``score="likelihood"``, it is the belief, before the response distorts it.
    folds
        ``folds(dataset)`` gives the fold that holds out each trial; 0 for a trial in none.
    ideal_observer
        ``ideal_observer(dataset)`` gives the estimates of ``hmm`` at the task's hazard, or None
        if the hazard is not known.
    likelihood_models
        The models as they were fitted by maximum likelihood, with their responses.
    likelihood_models_on
        The same for each dataset, because ratings and choices have different responses.
    likelihood
        ``dataset, model, subject, fold, train_loss, test_loss, n_test, status``, in nats a
        response.
    likelihood_parameters
        ``dataset, model, subject, fold, condition, parameter, value, low, high``. The condition is
        empty unless the parameter is varied. Fold 0, the fit to all trials, has the 95% interval.
    likelihood_halves
        As `halves`, with the condition.
    unpooled_likelihood_parameters
        The rows of fold 0 as they are without pooling.
    shared_likelihood
        As `likelihood`, for fits in which the conditions share the learner's parameters. It has
        rows only if some parameter is varied.
    inert
        For a ``(score, dataset, model)``, the free parameters that have no effect.
    """

    folder: Path
    version: str
    settings: Settings
    datasets: Mapping[str, Dataset]
    models: Mapping[str, ModelInfo]
    scores: pd.DataFrame
    parameters: pd.DataFrame
    halves: pd.DataFrame
    notes: tuple[str, ...]
    predictions: Callable[..., np.ndarray]
    folds: Callable[[str], np.ndarray]
    ideal_observer: Callable[[str], np.ndarray | None]
    likelihood_models: Mapping[str, ModelInfo] = field(default_factory=dict)
    likelihood_models_on: Mapping[str, Mapping[str, ModelInfo]] = field(default_factory=dict)
    likelihood: pd.DataFrame = _empty("likelihood")
    likelihood_parameters: pd.DataFrame = _empty("likelihood_parameters")
    likelihood_halves: pd.DataFrame = _empty("likelihood_halves")
    unpooled_likelihood_parameters: pd.DataFrame = _empty("likelihood_parameters")
    shared_likelihood: pd.DataFrame = _empty("likelihood")
    inert: Mapping[tuple[str, str, str], tuple[str, ...]] = field(default_factory=dict)

    def __repr__(self) -> str:
        names = ", ".join(self.datasets)
        return f"<Run of {len(self.all_models)} models on {names} in {self.folder}>"

    @property
    def all_models(self) -> dict[str, ModelInfo]:
        """The models of either score. One that has both is described by its likelihood fit."""
        return {**self.models, **self.likelihood_models}

    @property
    def scored_by(self) -> tuple[str, ...]:
        """Which of "likelihood" and "mse" the run has, in that order."""
        return tuple(score for score in ranking.SCORES if len(self.fits(score).folds))

    def scores_of(self, dataset: str) -> tuple[str, ...]:
        """Those of `scored_by` that one dataset has. Choices have only the likelihood."""
        return self._scores_by_dataset.get(dataset, ())

    @cached_property
    def _scores_by_dataset(self) -> dict[str, tuple[str, ...]]:
        scored = {
            score: set(self.fits(score).folds["dataset"].unique()) for score in ranking.SCORES
        }
        return {name: tuple(s for s in scored if name in scored[s]) for name in self.datasets}

    def fits(self, score: str, dataset: str = "") -> Fits:
        """The tables of "likelihood" or "mse", and its models as they were fitted to a dataset."""
        if ranking.score_named(score) is ranking.SCORES["mse"]:
            return Fits(self.models, self.scores, self.parameters, self.halves)
        return Fits(
            self.likelihood_models_on.get(dataset, self.likelihood_models),
            self.likelihood,
            self.likelihood_parameters,
            self.likelihood_halves,
        )

    @property
    def free_parameters(self) -> dict[str, int]:
        """How many parameters each model fits by least squares."""
        return self.fits("mse").free_parameters

    def _ranked(self, score: str) -> pd.DataFrame:
        free = {name: self.fits(score, name).free_parameters for name in self.datasets}
        return leaderboard(self.fits(score).folds, free, score)

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """Mean CV-MSE, subjects best fitted and who is ruled out, for each dataset, best first."""
        return self._ranked("mse")

    @cached_property
    def learners(self) -> pd.DataFrame:
        """As `leaderboard`, by the held-out likelihood: ``cv_loss`` is in nats a response."""
        return self._ranked("likelihood")

    def board(self, dataset: str, score: str) -> pd.DataFrame:
        """One dataset's rows of `learners` or of `leaderboard`."""
        by_mse = ranking.score_named(score) is ranking.SCORES["mse"]
        board = self.leaderboard if by_mse else self.learners
        return board[board["dataset"] == dataset].drop(columns="dataset").reset_index(drop=True)

    def subject_errors(self, dataset: str, score: str = "mse") -> pd.DataFrame:
        """The held-out score with a row a subject and a column a model; NaN where a fold failed."""
        if (dataset, score) not in self._errors:
            folds = self.fits(score).folds
            own = folds[folds["dataset"] == dataset]
            self._errors[dataset, score] = ranking.subject_errors(own, score)
        return self._errors[dataset, score].copy()

    @cached_property
    def _errors(self) -> dict[tuple[str, str], pd.DataFrame]:
        return {}

    def excluded(self, dataset: str, score: str = "mse") -> list[str]:
        """The subjects left out of the ranking, because some model has no complete fit for them."""
        ranked = ranking.comparable(self.subject_errors(dataset, score)).index
        return [subject for subject in self.datasets[dataset].subjects if subject not in ranked]

    def fitted_values(
        self, dataset: str, model: str, score: str = "mse", condition: str = ""
    ) -> np.ndarray:
        """Parameters with shape (subjects, folds + 1, parameters); NaN where there is no fit.

        A parameter that is varied has its value in `condition`.
        """
        fits = self.fits(score, dataset)
        if model not in fits.models:
            raise InputError(f"{model!r} has no fits by the score {score}. See the run's tables.")
        subjects, names = self.datasets[dataset].subjects, list(fits.models[model].parameters)
        rows = fits.parameters
        rows = rows[(rows["dataset"] == dataset) & (rows["model"] == model)]
        if "condition" in rows:
            rows = rows[rows["condition"].isin(["", condition])]
        folds = fits.folds.loc[fits.folds["dataset"] == dataset, "fold"].max()
        values = np.full((len(subjects), folds + 1, len(names)), np.nan)
        subject = pd.Index(subjects).get_indexer(rows["subject"])
        parameter = pd.Index(names).get_indexer(rows["parameter"])
        values[subject, rows["fold"], parameter] = rows["value"]
        return values
