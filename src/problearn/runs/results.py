"""A finished run, as analyses and reports see it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from problearn.data.dataset import Dataset
from problearn.models.parameter import Parameter
from problearn.runs import ranking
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

    @property
    def free_parameters(self) -> int:
        """How many parameters are fitted."""
        return sum(parameter.free for parameter in self.parameters.values())


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """The results of cross-validating models on datasets.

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
    folds
        ``folds(dataset)`` gives the fold that holds out each trial; 0 for a trial in none.
    ideal_observer
        ``ideal_observer(dataset)`` gives the estimates of ``hmm`` at the task's hazard, or None
        if the hazard is not known.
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
    predictions: Callable[[str, str], np.ndarray]
    folds: Callable[[str], np.ndarray]
    ideal_observer: Callable[[str], np.ndarray | None]

    def __repr__(self) -> str:
        return f"<Run of {len(self.models)} models on {', '.join(self.datasets)} in {self.folder}>"

    @property
    def free_parameters(self) -> dict[str, int]:
        """How many parameters each model fits."""
        return {name: model.free_parameters for name, model in self.models.items()}

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """Mean CV-MSE and subjects best fitted, for each dataset and model, best first."""
        return ranking.leaderboard(self.scores, self.free_parameters)

    def subject_errors(self, dataset: str) -> pd.DataFrame:
        """CV-MSE with a row a subject and a column a model; NaN where a fold failed."""
        return ranking.subject_errors(self.scores[self.scores["dataset"] == dataset])

    def excluded(self, dataset: str) -> list[str]:
        """The subjects left out of the ranking, because some model has no complete fit for them."""
        ranked = ranking.comparable(self.subject_errors(dataset)).index
        return [subject for subject in self.datasets[dataset].subjects if subject not in ranked]

    def fitted_values(self, dataset: str, model: str) -> np.ndarray:
        """Parameters with shape (subjects, folds + 1, parameters); NaN where there is no fit."""
        subjects, names = self.datasets[dataset].subjects, list(self.models[model].parameters)
        rows = self.parameters
        rows = rows[(rows["dataset"] == dataset) & (rows["model"] == model)]
        folds = self.scores.loc[self.scores["dataset"] == dataset, "fold"].max()
        values = np.full((len(subjects), folds + 1, len(names)), np.nan)
        subject = pd.Index(subjects).get_indexer(rows["subject"])
        values[subject, rows["fold"], pd.Index(names).get_indexer(rows["parameter"])] = rows[
            "value"
        ]
        return values
