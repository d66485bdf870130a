"""Simulating subjects from each model, and cross-validating every model on them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from problearn.data import limits
from problearn.data.dataset import Dataset, joined
from problearn.data.tasks import Design
from problearn.errors import InputError
from problearn.models.catalog import Models, resolve
from problearn.models.overrides import Overrides
from problearn.models.parameter import Parameter
from problearn.progress import Progress
from problearn.runs.contestants import Contestant, Entry
from problearn.runs.loading import as_run
from problearn.runs.results import Run
from problearn.runs.settings import Settings
from problearn.runs.storage.cohorts import Cohort
from problearn.runs.storage.folder import default_folder
from problearn.runs.workspace import Workspace, workspace
from problearn.text import defused, write_csv
from problearn.workflows.recovery_plan import Plan
from problearn.workflows.simulate import ReportNoise, respond

SCORES, PARAMETERS = "recovery_scores.csv", "recovery_parameters.csv"
_BATCH_TRIALS = 100_000


@dataclass(frozen=True, eq=False)
class Recovery:
    """The results of a recovery study.

    Attributes
    ----------
    scores
        ``sessions, trials, generating, subject, model, cv_mse``; NaN where a fold failed.
    parameters
        ``sessions, trials, model, subject, parameter, generating, recovered``: each model fitted
        to all of its own reports.
    models
        Each model's parameters.
    source
        The dataset whose design, ranges and noise were taken, if any.
    """

    folder: Path
    scores: pd.DataFrame
    parameters: pd.DataFrame
    models: Mapping[str, Mapping[str, Parameter]]
    noise: ReportNoise
    settings: Settings
    source: str | None

    @property
    def compares_models(self) -> bool:
        """Whether any model was fitted to another's reports."""
        return bool((self.scores["generating"] != self.scores["model"]).any())

    @property
    def untested(self) -> str:
        """A sentence naming the parameters that had one value for all subjects, if any had."""
        values = self.parameters.groupby(["model", "parameter"], sort=False)["generating"].nunique()
        names = ", ".join(f"{name} of {model}" for model, name in values.index[values < 2])
        return names and f"Not tested, as every simulated subject had the same value: {names}."


def recover(
    models: Models | None = None,
    task: str | Design | None = None,
    *,
    source: Run | str | Path | None = None,
    dataset: str | None = None,
    subjects: int = 100,
    sessions: int | Sequence[int] = (),
    trials: int | Sequence[int] = (),
    noise: float | None = None,
    autocorrelation: float | None = None,
    parameters_only: bool = False,
    protocol: str | None = None,
    folds: str | int | None = None,
    overrides: Overrides | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> Recovery:
    """Find out whether a design can tell models apart and identify their parameters.

    Parameters
    ----------
    models
        By default the paper's ten, or those of `source`.
    task
        A task's name or a `Design`. By default "recovery", or the real trials of `source`.
    source, dataset
        A finished run, and which of its datasets, to take the design, the parameter ranges, the
        noise, the protocol and the folds from.
    subjects
        How many to simulate from each model.
    sessions, trials
        Other sizes for the design. Every combination is tried.
    noise, autocorrelation
        The reports' noise, in place of the default or the source's. 0 is noise-free.
    parameters_only
        Fit each model to its own reports alone.

    The other options are those of `run`.

    Examples
    --------
    >>> found = recover(["hmm", "delta_rule"], "foucault", subjects=5, noise=0)
    >>> len(found.scores)
    20
    """
    progress = progress or Progress()
    if source is None:
        earlier = Settings(protocol or "standard")
        plan = Plan.declared(resolve(models or "paper", earlier.protocol, overrides), task)
    else:
        run = as_run(source)
        earlier, plan = run.settings, Plan.from_run(run, dataset, models, task)
        if protocol not in (None, earlier.protocol) or overrides not in (None, Overrides()):
            raise InputError(
                "--from takes the models as they were fitted. "
                "Leave out --protocol, --fix, --bounds and --set."
            )
    if dataset and source is None:
        raise InputError("--dataset names a dataset of an earlier run. Give that run with --from.")
    if subjects < 1:
        raise InputError(f"--subjects is {subjects}. Give 1 or more.")
    settings = Settings.checked(earlier.protocol, seed, "default", folds or earlier.folds, "none")
    given = {"sd": noise, "autocorrelation": autocorrelation}
    plan = replace(
        plan, noise=replace(plan.noise, **{k: v for k, v in given.items() if v is not None})
    )
    designs = plan.designs(np.ravel(sessions).tolist(), np.ravel(trials).tolist())

    options = plan.identity() | asdict(settings) | asdict(overrides or Overrides())
    names = [program.name for program in plan.programs]
    words = ["recovery", f"{len(names)}_models"]
    identity = [options, names, subjects, designs, parameters_only]
    folder = Path(out or default_folder(words, identity)).expanduser().resolve()
    probe = plan.trials(designs[-1], 1, seed)[0]
    most_trials = len(probe.outcome) * subjects * (1 if parameters_only else len(names))
    limits.check_limit(most_trials, limits.MAX_TRIALS, "trials at one size", "The recovery study")
    ready = [Contestant.admit(program, probe, progress) for program in plan.programs]

    with workspace(
        folder,
        (SCORES, PARAMETERS),
        {"kind": "recover", "options": options},
        settings,
        jobs,
        scheduler,
        progress,
    ) as opened:
        _refuse_to_shrink(folder, names, subjects, designs, parameters_only)
        tables = [
            _contest(opened, plan, rivals, *plan.trials(design, subjects, seed))
            for design in designs
            for rivals in ([[each] for each in ready] if parameters_only else [ready])
        ]
        scores, parameters = (pd.concat(parts, ignore_index=True) for parts in zip(*tables))
        write_csv(scores, folder / SCORES)
        write_csv(parameters, folder / PARAMETERS)
    described = {program.name: program.parameters for program in plan.programs}
    return Recovery(
        folder,
        scores,
        parameters,
        described,
        plan.noise,
        settings,
        plan.real.name if plan.real else None,
    )


def _refuse_to_shrink(
    folder: Path, names: list[str], subjects: int, designs: list[Design | None], alone: bool
) -> None:
    """The tables are rewritten whole, so a study may only grow."""
    if not (folder / SCORES).exists():
        return
    old = pd.read_csv(folder / SCORES, dtype={"generating": str, "model": str}, na_filter=False)
    sizes = {(each.sessions, each.trials) for each in designs if each}
    if (
        {*old["model"]} - {*map(defused, names)}
        or old["subject"].nunique() > subjects
        or (sizes and {*zip(old["sessions"], old["trials"])} - sizes)
        or (alone and (old["generating"] != old["model"]).any())
    ):
        raise InputError(
            f"The study in {folder} has models, subjects or sizes that this one lacks. Include "
            "them to extend it, or use another --out folder."
        )


@dataclass(frozen=True)
class _Simulated:
    """A cohort, with the model and the parameters behind each of its subjects."""

    cohort: Cohort
    generating: Sequence[tuple[str, np.ndarray]]


def _simulated(
    plan: Plan,
    generators: Sequence[Contestant],
    trials: Dataset,
    reported: np.ndarray,
    settings: Settings,
) -> Iterator[_Simulated]:
    """All generators answer the same outcomes, so a whole-session model runs once for all."""
    for subjects, rows in trials.batches(max(1, _BATCH_TRIALS // len(generators))):
        batch, parts, generating = trials.select(subjects), [], []
        for program in (each.program for each in generators):
            seed, ranges = (settings.seed, *program.name.encode()), plan.ranges.get(program.name)
            answered, values = respond(program, batch, plan.noise, seed, ranges, reported[rows])
            parts.append(answered)
            generating += [(program.name, column) for column in values.T]
        yield _Simulated(Cohort(joined(parts), settings.folds), generating)


def _contest(
    opened: Workspace,
    plan: Plan,
    rivals: Sequence[Contestant],
    trials: Dataset,
    reported: np.ndarray,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each of the rivals, fitted to the reports of each."""
    pairs = [
        (simulated, Entry.of(rival, simulated.cohort, opened.settings))
        for simulated in _simulated(plan, rivals, trials, reported, opened.settings)
        for rival in rivals
    ]
    size, scores, parameters = trials.typical_size, [], []
    opened.fit([entry for _, entry in pairs])
    for simulated, entry in pairs:
        program, subjects = entry.program, simulated.cohort.dataset.subjects
        for subject, (generator, truth), fit in zip(
            subjects, simulated.generating, opened.fits(entry)
        ):
            scores.append((*size, generator, subject, program.name, fit.cv_loss))
            if generator == program.name:
                parameters += [
                    (*size, generator, subject, name, *values)
                    for (name, each), *values in zip(
                        program.parameters.items(), truth, fit.parameters[0]
                    )
                    if each.free
                ]
    return (
        pd.DataFrame(
            scores, columns=["sessions", "trials", "generating", "subject", "model", "cv_mse"]
        ),
        pd.DataFrame(
            parameters,
            columns=[
                "sessions",
                "trials",
                "model",
                "subject",
                "parameter",
                "generating",
                "recovered",
            ],
        ),
    )
