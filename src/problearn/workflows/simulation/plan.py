"""What a study by simulation is made of: its models, their parameters, trials and responses."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from problearn.compiler.program import Program
from problearn.data import limits
from problearn.data.dataset import Dataset
from problearn.data.outcomes import simulate_task
from problearn.data.tasks import Design
from problearn.errors import InputError
from problearn.models.catalog import Models, find_response
from problearn.models.overrides import Overrides
from problearn.progress import Progress
from problearn.runs.contestants import Contestant
from problearn.runs.lineup import LIKELIHOOD, MSE, Lineup, ResponseSpec, response_parameters_of
from problearn.runs.loading import as_run
from problearn.runs.results import Run
from problearn.runs.settings import Settings
from problearn.runs.storage.cohorts import Cohort
from problearn.workflows.simulation.source import (
    Population,
    chosen_dataset,
    fitted_noise,
    programs_and_populations,
)
from problearn.workflows.simulation.subjects import ReportNoise, noise_with_a_response, unanswered

type Sizes = int | Sequence[int]


def sorted_sizes(sizes: Sizes) -> list[int]:
    """One size or several, in order and without repeats."""
    return sorted({*np.ravel(sizes).tolist()})


@dataclass(frozen=True)
class Plan:
    """The ingredients of a study.

    Attributes
    ----------
    rivals
        The models by score, in one order. Those of the first score also make the subjects.
    response_parameters
        By model, the parameters of its stages and its response.
    noise
        What is added to the models' estimates; None if they end in a response.
    design, designs
        What generates the outcomes, and that at each size. None is the real subjects' own trials.
    real, populations
        The dataset of an earlier run, and each model's fits to it.
    """

    rivals: Mapping[str, Sequence[Contestant]]
    response_parameters: Mapping[str, Sequence[str]]
    noise: ReportNoise | None
    design: Design | None
    real: Dataset | None = None
    populations: Mapping[str, Population] = field(default_factory=dict)
    designs: Sequence[Design | None] = ()
    settings: Settings = field(default_factory=Settings)
    overrides: Overrides = field(default_factory=Overrides)

    @classmethod
    def of(
        cls,
        models: Models | None,
        task: str | Design | None,
        progress: Progress,
        *,
        source: Run | str | Path | None = None,
        dataset: str | None = None,
        sessions: Sizes = (),
        trials: Sizes = (),
        response: ResponseSpec | None = None,
        noise: float | None = None,
        autocorrelation: float | None = None,
        protocol: str | None = None,
        folds: str | int | None = None,
        overrides: Overrides | None = None,
        seed: int = 0,
        conditions: bool = True,
    ) -> Plan:
        """From the options of `recover`. Without `conditions`, a source's are left out."""
        given = {"sd": noise, "autocorrelation": autocorrelation}
        noisy = {name: value for name, value in given.items() if value is not None}
        overrides, sizes = overrides or Overrides(), (sorted_sizes(sessions), sorted_sizes(trials))
        if noisy and response:
            raise noise_with_a_response()
        if source is None:
            if dataset:
                raise InputError(
                    "--dataset names a dataset of an earlier run. Give that run with --from."
                )
            earlier = Settings(protocol or "standard")
            lineup = Lineup(
                models or "paper",
                earlier.protocol,
                score=MSE if noisy else None,
                response=response,
                overrides=overrides,
                progress=progress,
            )
            kind = find_response(response).kind if response else "rating"
            plan = cls._declared(lineup, Design.of(task or "recovery"), kind)
        else:
            run = as_run(source)
            earlier, real = run.settings, chosen_dataset(run, dataset)
            if response or protocol not in (None, earlier.protocol) or overrides != Overrides():
                raise InputError(
                    "--from takes the models as they were fitted. "
                    "Leave out --response, --protocol, --fix, --bounds and --set."
                )
            conditions = conditions and not (task or any(sizes))
            plan = cls._from_run(run, real, models, task, bool(noisy), conditions, progress)
        return replace(
            plan,
            noise=plan.noise and replace(plan.noise, **noisy),
            designs=plan._sized(*sizes),
            settings=Settings.checked(
                earlier.protocol, seed, "default", folds or earlier.folds, "none"
            ),
            overrides=overrides,
        )

    @classmethod
    def _declared(cls, lineup: Lineup, design: Design, kind: str) -> Plan:
        probe = unanswered(simulate_task(design, 1, 0), kind)
        lineup.settle([probe])
        rivals: dict[str, list[Contestant]] = {}
        response_parameters: dict[str, list[str]] = {}
        for each in lineup.on(probe):
            rivals.setdefault(each.role, []).append(each.contestant)
            response_parameters.setdefault(each.chain.name, response_parameters_of(each.chain))
        noise = None if LIKELIHOOD in rivals else ReportNoise()
        return cls(rivals, response_parameters, noise, design)

    @classmethod
    def _from_run(
        cls,
        run: Run,
        real: Dataset,
        models: Models | None,
        task: str | Design | None,
        noisy: bool,
        conditions: bool,
        progress: Progress,
    ) -> Plan:
        design = Design.of(task) if task else None
        if design and (design.task.low, design.task.high) != (real.task.low, real.task.high):
            raise InputError(
                f"The models were fitted for probabilities from {real.task.low} to "
                f"{real.task.high}. Give a task with that range, or leave out --from."
            )
        programs, populations = programs_and_populations(run, real, models, noisy, conditions)
        rivals = {
            score: [Contestant.admit(program, real, progress) for program in own]
            for score, own in programs.items()
        }
        described = run.fits(next(iter(rivals)), real.name).models
        response_parameters = {name: described[name].response_parameters for name in populations}
        noise = None if LIKELIHOOD in rivals else fitted_noise(run, real.name)
        return cls(rivals, response_parameters, noise, design, real, populations)

    def _sized(self, sessions: Sequence[int], trials: Sequence[int]) -> list[Design | None]:
        base = self.design or (
            Design.like(self.real) if self.real and (sessions or trials) else None
        )
        if base is None:
            return [None]
        sizes = product(sessions or [base.sessions], trials or [base.trials])
        return [replace(base, sessions=count, trials=length) for count, length in sizes]

    @property
    def score(self) -> str:
        """The score that decides: the likelihood, if the subjects have a response."""
        return next(iter(self.rivals))

    @property
    def programs(self) -> dict[str, Program]:
        """The models that make the subjects."""
        return {each.program.name: each.program for each in self.rivals[self.score]}

    @property
    def responses(self) -> list[str]:
        """The names of the response models."""
        return sorted({each.response.name for each in self.programs.values() if each.response})

    def options(self) -> dict[str, Any]:
        """What sets this plan's results apart, whichever models and sizes are tried."""
        own = {
            "task": self.design and self.design.record(),
            "noise": self.noise and asdict(self.noise),
            "source": self.real and Cohort(self.real, "session").digest,
        }
        responses = {} if self.noise else {"response": ",".join(self.responses)}
        return own | responses | asdict(self.settings) | asdict(self.overrides)

    def described(self) -> str:
        """A sentence on how the simulated subjects respond."""
        if self.noise:
            return str(self.noise)
        whose = f"as fitted to each subject of {self.real.name}" if self.real else "drawn for each"
        return f"The subjects respond by {' or '.join(self.responses)}, with parameters {whose}."

    def check_size(self, subjects: int, copies: int = 1) -> None:
        """Refuse a study of so many subjects, each simulated so many times, if it is too large."""
        if subjects < 1:
            raise InputError(f"--subjects is {subjects}. Give 1 or more.")
        trials = len(self.trials(self.designs[-1], 1)[0].outcome) * subjects * copies
        limits.check_limit(trials, limits.MAX_TRIALS, "trials at one size", "The recovery study")

    def trials(
        self, design: Design | None, subjects: int, repeats: int = 1
    ) -> tuple[Dataset, np.ndarray, np.ndarray]:
        """Outcomes for simulated subjects, the trials that get a response, and their originals.

        A subject's original is the index of the real subject that it takes after. The real ones
        serve in turn, so many `repeats` of one before the next.
        """
        real, originals = self.real, np.arange(subjects) // repeats
        originals %= len(real.subjects) if real else 1
        if design:
            trials = simulate_task(design, subjects, self.settings.seed)
            reported = np.ones(len(trials.outcome), bool)
        else:
            assert real
            trials = real.select(originals)
            reported = ~np.isnan(trials.responses)
        if response := next(iter(self.programs.values())).response:
            trials = unanswered(trials, response.kind, real.response_scale if real else None)
        labels = tuple(str(number) for number in range(1, subjects + 1))
        trials = replace(trials, subjects=labels, true_probability=None, groups=None)
        return trials, reported, originals
