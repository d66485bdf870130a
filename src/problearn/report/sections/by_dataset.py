"""Building a section's blocks once for each of a run's datasets."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd
from matplotlib.figure import Figure

from problearn.analysis import changes
from problearn.analysis.accuracy import calibration
from problearn.analysis.fit_checks.ceiling import noise_ceiling
from problearn.analysis.fit_checks.predictive import predictive_checks
from problearn.analysis.groups import group_winners, grouped_fits
from problearn.analysis.inputs import REPORTS, Unavailable, leading_score, ranked_errors
from problearn.analysis.parameters import parameter_summary
from problearn.data.dataset import Dataset
from problearn.paper.claims import family_influence
from problearn.report.labels import listed
from problearn.report.page import Block, Note, Picture, Table
from problearn.runs.effects.tables import dataset_effects
from problearn.runs.results import Run

MODELS_A_FIGURE = 12
Plot = Callable[[Run, str, pd.DataFrame], Figure]


@dataclass(frozen=True)
class DatasetView:
    """One dataset of a run, with the results that both a section and the methods need.

    Each result raises `Unavailable` if the dataset lacks its inputs.
    """

    run: Run
    name: str
    _results: dict[tuple[Callable[..., pd.DataFrame], str], pd.DataFrame] = field(
        default_factory=dict
    )

    def _once(self, analysis: Callable[..., pd.DataFrame], score: str) -> pd.DataFrame:
        if (analysis, score) not in self._results:
            self._results[analysis, score] = analysis(self.run, self.name, score=score)
        return self._results[analysis, score]

    @property
    def data(self) -> Dataset:
        """The trials."""
        return self.run.datasets[self.name]

    @property
    def title(self) -> str:
        """What the page calls the dataset."""
        return self.data.title

    @property
    def scores(self) -> tuple[str, ...]:
        """The scores that the dataset has."""
        return self.run.scores_of(self.name)

    @property
    def score(self) -> str:
        """The score that the report leads with."""
        return leading_score(self.run, self.name)

    def errors(self, score: str) -> pd.DataFrame:
        """The held-out scores of the ranked subjects and models."""
        return self._once(ranked_errors, score)

    def families(self, score: str) -> pd.DataFrame:
        """The comparison of families, with and without each member."""
        return self._once(family_influence, score)

    def parameter_summary(self, score: str) -> pd.DataFrame:
        """Each parameter's distribution and reliability."""
        return self._once(parameter_summary, score)

    @cached_property
    def predictive_checks(self) -> pd.DataFrame:
        """People's habits beside those of the best model's simulations."""
        return predictive_checks(self.run, self.name)

    @cached_property
    def noise_ceiling(self) -> pd.DataFrame:
        """The share of the explainable error that each model explains."""
        return noise_ceiling(self.run, self.name)

    @cached_property
    def grouped_fits(self) -> pd.DataFrame:
        """The parameters that groups are compared on."""
        return grouped_fits(self.run, self.name)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """The effects of groups, conditions and covariates."""
        return dataset_effects(self.run, self.name)

    @cached_property
    def group_winners(self) -> pd.DataFrame:
        """The best models of each group."""
        return group_winners(self.run, self.name)

    @cached_property
    def calibration(self) -> pd.DataFrame:
        """Reports against the ideal observer."""
        return calibration(self.data, self.run.ideal_observer(self.name))

    @cached_property
    def update_weights(self) -> pd.DataFrame:
        """The old and the new probability's weights around a change."""
        return changes.update_weights(self.run, self.name)

    @cached_property
    def fixed_pace_model(self) -> str | None:
        """A least-squares fit that tracks no volatility, if there is one."""
        return changes.fixed_pace_model(self.run, self.name) if "mse" in self.scores else None

    @cached_property
    def learning_rates(self) -> pd.DataFrame:
        """Apparent rates in the reports, the best least-squares fit and `fixed_pace_model`."""
        best = self.errors("mse").columns[0] if "mse" in self.scores else None
        models = list(dict.fromkeys(filter(None, [best, self.fixed_pace_model])))
        return changes.learning_rate_around_changes(self.run, self.name, models)

    def _labelled(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame.assign(dataset=self.title)[["dataset", *frame.columns]]

    def picture(self, name: str, plot: Plot, numbers: pd.DataFrame, caption: str) -> Picture:
        """A figure of this dataset."""
        figure = plot(self.run, self.name, numbers)
        caption = f"{self.title}: {caption}"
        return Picture(f"{name}-{self.name}", figure, self._labelled(numbers), caption)

    def pictures(
        self, name: str, plot: Plot, numbers: pd.DataFrame, column: str, caption: str
    ) -> Iterator[Picture]:
        """As many figures as keep the models in `column` legible, the best models first."""
        models = [model for model in numbers[column].unique() if model != REPORTS]
        count = max(1, -(-len(models) // MODELS_A_FIGURE))
        size = -(-len(models) // count)
        for index in range(count):
            part = numbers[numbers[column].isin([REPORTS, *models[index * size :][:size]])]
            which = f" Part {index + 1} of {count}, in order of rank." if count > 1 else ""
            yield self.picture(
                f"{name}_{index + 1}" if index else name, plot, part, caption + which
            )

    def table(
        self,
        name: str,
        caption: str,
        frame: pd.DataFrame,
        headings: Mapping[str, str],
        *,
        folded: bool = False,
    ) -> Table:
        """A table of this dataset, saved as CSV unless `name` is empty.

        A column of labels that are all empty is not shown.
        """
        name = name and f"{name}-{self.name}"
        shown = {key: text for key, text in headings.items() if not frame[key].isin([""]).all()}
        return Table(f"{self.title}: {caption}", self._labelled(frame), shown, name, folded)


def for_each(
    views: Iterable[DatasetView],
    build: Callable[[DatasetView], Iterable[Block]],
    *introduction: Block,
) -> list[Block]:
    """An introduction and every dataset's blocks, pictures first so that they sit abreast.

    Where an analysis lacks its inputs, a note says so. If all do, there is nothing to introduce.
    """
    blocks: list[Block] = []
    lacking: dict[str, list[str]] = {}
    for view in views:
        try:
            blocks.extend(build(view))
        except Unavailable as reason:
            lacking.setdefault(str(reason), []).append(view.title)
    notes = [Note(f"Not available for {listed(titles)}. {why}") for why, titles in lacking.items()]
    blocks.sort(key=lambda block: not isinstance(block, Picture))
    return [*(introduction if blocks else ()), *blocks, *notes]
