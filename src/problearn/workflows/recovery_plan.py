"""What a recovery study simulates: its models, parameter ranges, trials and noise."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from problearn.compiler.preparation import prepare
from problearn.compiler.program import Program
from problearn.data.dataset import Dataset
from problearn.data.tasks import Design, simulate_task
from problearn.errors import InputError
from problearn.fitting.residuals import residual_noise
from problearn.models.chain import Chain
from problearn.runs.fitted_programs import fitted_programs
from problearn.runs.results import Run
from problearn.runs.storage.cohorts import Cohort
from problearn.workflows.simulate import Ranges, ReportNoise


@dataclass(frozen=True)
class Plan:
    """The ingredients of a recovery study.

    Attributes
    ----------
    ranges
        By model; a parameter that is not here is drawn from its plausible range.
    design
        What generates the outcomes, if anything does.
    real
        The dataset of an earlier run. Without a design, its subjects' own trials are used in turn.
    """

    programs: Sequence[Program]
    ranges: Mapping[str, Ranges]
    noise: ReportNoise
    design: Design | None
    real: Dataset | None = None

    @classmethod
    def declared(cls, chains: Sequence[Chain], task: str | Design | None) -> "Plan":
        design = Design.of(task or "recovery")
        return cls([prepare(chain, design.task) for chain in chains], {}, ReportNoise(), design)

    @classmethod
    def from_run(
        cls, run: Run, dataset: str | None, models: Any, task: str | Design | None
    ) -> "Plan":
        real, design = chosen_dataset(run, dataset), Design.of(task) if task else None
        dataset = real.name
        if design and (design.task.low, design.task.high) != (real.task.low, real.task.high):
            raise InputError(
                f"The models were fitted for probabilities from {real.task.low} to "
                f"{real.task.high}. Give a task with that range, or leave out --from."
            )
        programs = [each.program for each in fitted_programs(run, dataset, models, "mse")]
        ranges = {program.name: _fitted_ranges(run, dataset, program) for program in programs}
        return cls(programs, ranges, _fitted_noise(run, dataset), design, real)

    def identity(self) -> dict[str, object]:
        """What sets this plan's results apart, whichever models and sizes are tried."""
        return {
            "task": self.design and asdict(self.design),
            "noise": asdict(self.noise),
            "source": self.real and Cohort(self.real, "session").digest,
        }

    def designs(self, sessions: Sequence[int], trials: Sequence[int]) -> list[Design | None]:
        """The design at each size. None stands for the real subjects' own trials."""
        base = self.design
        if base is None and self.real and (sessions or trials):
            if self.real.task.hazard is None:
                raise InputError(
                    f"Other sizes need new outcomes, and the hazard of {self.real.name} is not "
                    "known. Give it with --hazard."
                )
            base = Design(self.real.task, *self.real.typical_size)
        if base is None:
            return [None]
        sizes = product(sorted({*sessions}) or [base.sessions], sorted({*trials}) or [base.trials])
        return [replace(base, sessions=count, trials=length) for count, length in sizes]

    def trials(self, design: Design | None, subjects: int, seed: int) -> tuple[Dataset, np.ndarray]:
        """Outcomes for the simulated subjects, and which trials get a report."""
        if design:
            trials = simulate_task(design, subjects, seed)
            reported = np.ones(len(trials.outcome), bool)
        else:
            assert self.real
            trials = self.real.select(np.arange(subjects) % len(self.real.subjects))
            reported = ~np.isnan(trials.estimate)
        labels = tuple(str(number) for number in range(1, subjects + 1))
        return replace(trials, subjects=labels, true_probability=None, groups=None), reported


def chosen_dataset(run: Run, name: str | None) -> Dataset:
    """The run's dataset of this name, or its only one."""
    if name is None and len(run.datasets) == 1:
        (name,) = run.datasets
    if name is None or name not in run.datasets:
        raise InputError(f"Say which design to take with --dataset: {', '.join(run.datasets)}.")
    return run.datasets[name]


def _fitted_ranges(run: Run, dataset: str, program: Program) -> Ranges:
    values = run.fitted_values(dataset, program.name)[:, 0]
    values = values[~np.isnan(values).any(axis=1)]
    if not len(values):
        raise InputError(
            f"Every fit of {program.name} failed in the run. Leave it out of --models."
        )
    return dict(
        zip(program.parameters, zip(values.min(axis=0).tolist(), values.max(axis=0).tolist()))
    )


def _fitted_noise(run: Run, dataset: str) -> ReportNoise:
    """The median subject's held-out residuals under the best model."""
    best = run.leaderboard.loc[run.leaderboard["dataset"] == dataset, "model"].iloc[0]
    residuals = residual_noise(run.datasets[dataset], run.predictions(dataset, best))
    sd = np.sqrt(run.subject_errors(dataset)[best].median())
    return ReportNoise(float(sd), float(np.median(residuals.autocorrelation)))
