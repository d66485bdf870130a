"""Building a section's blocks once for each of a run's datasets."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
from matplotlib.figure import Figure

from problearn.analysis.changes import REPORTS
from problearn.analysis.comparison import Lead, winner_lead
from problearn.analysis.evidence import effective_trials, log_evidence
from problearn.analysis.inputs import Unavailable, ranked_errors
from problearn.data.dataset import Dataset
from problearn.report.page import Block, Note, Picture, Table
from problearn.runs.results import Run

MODELS_A_FIGURE = 12
Plot = Callable[[Run, str, pd.DataFrame], Figure]


@dataclass(frozen=True)
class DatasetView:
    """One dataset of a run, with the results that several sections share."""

    run: Run
    name: str

    @property
    def data(self) -> Dataset:
        """The trials."""
        return self.run.datasets[self.name]

    @property
    def title(self) -> str:
        """What the page calls the dataset."""
        return self.data.title

    @cached_property
    def errors(self) -> pd.DataFrame:
        """CV-MSE of the ranked subjects and models."""
        return ranked_errors(self.run, self.name)

    @cached_property
    def lead(self) -> Lead:
        """How the best model stands against the rest."""
        return winner_lead(self.errors, self.run.free_parameters)

    @cached_property
    def sample_sizes(self) -> pd.DataFrame:
        """Each subject's effective number of trials."""
        return effective_trials(self.run, self.name)

    @cached_property
    def evidence(self) -> pd.DataFrame:
        """Scaled held-out log-likelihoods."""
        return log_evidence(self.run, self.name, self.sample_sizes)

    def _labelled(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame.assign(dataset=self.title)[["dataset", *frame.columns]]

    def picture(self, name: str, plot: Plot, numbers: pd.DataFrame, caption: str = "") -> Picture:
        """A figure of this dataset."""
        figure = plot(self.run, self.name, numbers)
        caption = f"{self.title}. {caption}".strip()
        return Picture(f"{name}-{self.name}", figure, self._labelled(numbers), caption)

    def pictures(
        self, name: str, plot: Plot, numbers: pd.DataFrame, column: str, caption: str = ""
    ) -> Iterator[Picture]:
        """As many figures as keep the models in `column` legible, the best models first."""
        models = [model for model in numbers[column].unique() if model != REPORTS]
        count = max(1, -(-len(models) // MODELS_A_FIGURE))
        size = -(-len(models) // count)
        for index in range(count):
            part = numbers[numbers[column].isin([REPORTS, *models[index * size :][:size]])]
            which = f"Part {index + 1} of {count}, in order of rank. " if count > 1 else ""
            yield self.picture(
                f"{name}_{index + 1}" if index else name, plot, part, which + caption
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
        """A table of this dataset, saved as CSV unless `name` is empty."""
        name = name and f"{name}-{self.name}"
        return Table(f"{self.title}: {caption}", self._labelled(frame), headings, name, folded)


def for_each(
    views: Iterable[DatasetView], build: Callable[[DatasetView], Iterable[Block]]
) -> list[Block]:
    """Every dataset's blocks, pictures first so that they sit abreast.

    Where an analysis lacks its inputs, a note says so.
    """
    blocks: list[Block] = []
    for view in views:
        try:
            blocks.extend(build(view))
        except Unavailable as reason:
            blocks.append(Note(f"Not available for {view.title}. {reason}"))
    return sorted(blocks, key=lambda block: not isinstance(block, Picture))
