"""How many subjects and trials it takes to see an effect on a parameter."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from problearn.compiler.variation import Variation
from problearn.data.tasks import Design
from problearn.errors import InputError
from problearn.models.catalog import Models
from problearn.progress import Progress
from problearn.runs.contestants import Entry
from problearn.runs.effects.contrasts import on_effect_scale
from problearn.runs.effects.trimmed import ALPHA, Estimate, TrimmedFit
from problearn.runs.workspace import Workspace
from problearn.workflows.simulation.contest import SIZE, simulated
from problearn.workflows.simulation.folder import extent_of, folder_for, study
from problearn.workflows.simulation.manipulation import LEVELS, Manipulation
from problearn.workflows.simulation.plan import Plan, Sizes, sorted_sizes
from problearn.workflows.simulation.samples import check_sample_sizes, samples

POWER = "power.csv"
_COLUMNS = ["sample_size", "parameter", "power", "low", "high", "estimate", "failed_fits"]
_EXPERIMENTS, _INDEPENDENT_EXPERIMENTS, _FEWEST, _Z = 1000, 20, 4, 1.96


@dataclass(frozen=True, eq=False)
class Power:
    """The results of `effect_power`.

    Attributes
    ----------
    table
        ``sessions, trials, sample_size, parameter``; the ``power``, with a cautious 95% interval
        ``low, high``; the median ``estimate``, as ``effects.csv`` would give it; and how many of
        all the simulated subjects had ``failed_fits``.
    assumptions
        Sentences on what was simulated and tested.
    """

    folder: Path
    table: pd.DataFrame
    assumptions: str


def effect_power(
    model: Models | None,
    effect: Mapping[str, float],
    task: str | Design | None = None,
    *,
    between: bool = False,
    effect_sd: float = 0.0,
    sample_sizes: Sizes = (),
    subjects: int | None = None,
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
    **options: Any,
) -> Power:
    """The chance that `run` finds an effect on a parameter, at p < 0.05, for each size of study.

    Parameters
    ----------
    effect, between, effect_sd
        As for `simulate`. A factor of 1 gives the rate of false positives.
    task
        By default "foucault", or the real trials of a `source`.
    sample_sizes
        The numbers of subjects in an experiment, both groups together. By default 10, 20 and 40.
    subjects
        How many to simulate. By default 20 times the largest sample.

    The other options, such as `sessions`, `trials`, `response` and `source`, are `recover`'s.

    Examples
    --------
    >>> found = effect_power("delta_rule", {"learning_rate": 2}, sample_sizes=[4, 8], sessions=2)
    >>> found.table["sample_size"].tolist()
    [4, 8]
    """
    progress, sizes = progress or Progress(), sorted_sizes(sample_sizes) or [10, 20, 40]
    subjects = _INDEPENDENT_EXPERIMENTS * max(sizes) if subjects is None else subjects
    task = task or (None if options.get("source") else "foucault")
    # Only the fit to all trials is tested, so the fewest folds will do.
    options["folds"] = options.get("folds") or 2
    plan = Plan.of(model, task, progress, conditions=False, **options)
    manipulation = _checked(plan, Manipulation.of(effect, between, effect_sd, plan.settings.seed))
    plan.check_size(subjects)
    check_sample_sizes(sizes, _FEWEST, subjects)
    if between and any(size % 2 for size in (*sizes, subjects)):
        raise InputError("Two equal groups need even numbers for --sample-size and --subjects.")

    own = {"effect": asdict(manipulation)}
    folder = folder_for(out, "power", plan, [own, subjects, plan.designs, sizes])
    extent = {**extent_of(plan, subjects), "sample sizes": sizes}
    manifest = {"kind": "recover --effect", "options": own}
    with study(folder, [POWER], manifest, extent, plan, jobs, scheduler, progress) as opened:
        rows = [
            row
            for design in plan.designs
            for row in _rows(opened.workspace, plan, manipulation, design, subjects, sizes)
        ]
        table = pd.DataFrame(rows, columns=[*SIZE, *_COLUMNS])
        opened.write({POWER: table})
    return Power(folder, table, _assumptions(plan, manipulation))


def _checked(plan: Plan, manipulation: Manipulation | None) -> Manipulation:
    if not manipulation:
        raise InputError("No effect was given. Give one, as in --effect learning_rate=1.3.")
    if plan.noise:
        raise InputError(
            "Effects are tested on likelihood fits. Leave out --noise and --protocol published, "
            "and give --from only a run that has the likelihood."
        )
    if len(plan.programs) != 1:
        raise InputError(
            f"--effect needs one model, and there are {len(plan.programs)}. Name it with --models."
        )
    (program,) = plan.programs.values()
    free = [name for name, each in program.parameters.items() if each.free]
    if unknown := [name for name in manipulation.factors if name not in free]:
        raise InputError(
            f"--effect names {unknown[0]!r}. The free parameters of {program.name} are: "
            f"{', '.join(free)}."
        )
    return manipulation


def _rows(
    opened: Workspace,
    plan: Plan,
    manipulation: Manipulation,
    design: Design | None,
    subjects: int,
    sizes: Sequence[int],
) -> Iterator[tuple[Any, ...]]:
    (rival,), between = plan.rivals[plan.score], manipulation.between
    # Both groups take after the same people, or they would differ from the start.
    trials, reported, originals = plan.trials(design, subjects, repeats=1 + between)
    trials, program = manipulation.labelled(trials), rival.program
    if not between:
        varied = {*plan.response_parameters[program.name], *manipulation.factors}
        free = [name for name, each in program.parameters.items() if each.free and name in varied]
        variation = replace(Variation.on(trials, program.parameters, free), conditions=LEVELS)
        rival = rival.extended(program.varying(variation))
    cohorts = simulated(plan, [program], trials, reported, originals, manipulation)
    entries = [Entry.of(rival, each.cohort, plan.settings) for each in cohorts]
    opened.fit(entries)
    values = np.array([fit.parameters[0] for entry in entries for fit in opened.fits(entry)])
    for name in manipulation.factors:
        places = rival.program.places[:, list(program.parameters).index(name)]
        scaled = on_effect_scale(values[:, places], program.parameters[name])
        pools = scaled.reshape(-1, 2).T if between else np.diff(scaled).T
        for size in sizes:
            found = _power(pools, size // len(pools), plan.settings.seed)
            yield *trials.typical_size, size, name, *found, int(np.isnan(pools).sum())


def _power(pools: np.ndarray, size: int, seed: int) -> tuple[float, float, float, float]:
    """`pools` has a row for each group's values, or one for the differences within subjects."""
    count = pools.shape[1]
    drawn = [
        pool[samples(count, size, _EXPERIMENTS, [seed, group])] for group, pool in enumerate(pools)
    ]
    estimate, *_, p = np.transpose([_tested(np.array(each)) for each in zip(*drawn)])
    power = float(np.mean(p < ALPHA))
    return power, *_wilson(power, count // size), float(pd.Series(estimate).median())


def _tested(groups: np.ndarray) -> Estimate:
    known = ~np.isnan(groups)
    if known.sum(axis=1).min() < 2:
        return Estimate(*[np.nan] * 4)
    fit = TrimmedFit(groups[known], np.nonzero(known)[0], np.empty((known.sum(), 0)))
    return fit.contrast(np.array([-1.0, 1.0])[-len(groups) :])


def _wilson(share: float, count: int) -> tuple[float, float]:
    """Counts only the experiments that share no subject, so it is wider than it need be."""
    weight = _Z**2 / count
    margin = np.sqrt(weight * share * (1 - share) + weight**2 / 4)
    low, high = np.clip((share + weight / 2 + np.array([-margin, margin])) / (1 + weight), 0, 1)
    return float(low), float(high)


def _assumptions(plan: Plan, manipulation: Manipulation) -> str:
    factors = " and ".join(f"{name} by {by:g}" for name, by in manipulation.factors.items())
    where = "one of two equal groups" if manipulation.between else "half of each subject's sessions"
    spread = (
        f"The factor's logarithm has a standard deviation of {manipulation.sd:g} over subjects."
        if manipulation.sd
        else "Every subject has the same effect, which flatters a design; see --effect-sd."
    )
    return (
        f"Simulated from {next(iter(plan.programs))}, multiplying {factors} in {where}. "
        f"{plan.described()} {spread} Power is the share of experiments with p < {ALPHA}, before "
        "any correction."
    )
