"""A search for the kind of sequence that best tells two models apart."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from problearn.data.tasks import Design
from problearn.errors import InputError
from problearn.models.catalog import Models
from problearn.progress import Progress
from problearn.runs import ranking
from problearn.workflows.simulation.contest import contest
from problearn.workflows.simulation.folder import extent_of, folder_for, study
from problearn.workflows.simulation.plan import Plan

DESIGNS = "designs.csv"
_RUNS, _ODDS_RATIOS, _BLOCKS = (5, 10, 20, 40), (1, 9), (10, 20, 40)
_PARTS, _SHORTEST = (3, 7), 8


@dataclass(frozen=True, eq=False)
class Separation:
    """The results of `separating_designs`.

    Attributes
    ----------
    table
        A row for each kind of sequence, best first: its description, ``sequences``; for each
        model, ``lead_of_NAME``, its lead on its own subjects in standard deviations over subjects;
        and the smaller of the two, ``separation``.
    designs
        The `Design` of each row, for `recover` or `simulate`; None for a source's own trials.
    """

    folder: Path
    table: pd.DataFrame
    designs: tuple[Design | None, ...]


def separating_designs(
    models: Models | None,
    task: str | Design | None = None,
    *,
    subjects: int = 40,
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
    **options: Any,
) -> Separation:
    """Rank kinds of sequence, of one range and total length, by how well they separate two models.

    On each kind, `subjects` are simulated from either model and both are fitted afresh, since the
    wrong one may imitate the right one at other parameters. The best of many is flattered by
    chance, so confirm it with `recover` and another seed.

    The task is by default "foucault", or that of a `source`. The other options are `recover`'s.
    """
    progress = progress or Progress()
    task = task or (None if options.get("source") else "foucault")
    # A comparison of many designs can spare the precision of many folds.
    options["folds"] = options.get("folds") or 3
    plan = Plan.of(models, task, progress, conditions=False, **options)
    plan, names = replace(plan, rivals={plan.score: plan.rivals[plan.score]}), list(plan.programs)
    if len(names) != 2 or len(plan.designs) != 1 or subjects < ranking.FEWEST_TO_RULE_OUT:
        raise InputError(
            "The search needs two --models, one number each of --sessions and --trials, and at "
            f"least {ranking.FEWEST_TO_RULE_OUT} --subjects."
        )
    plan.check_size(subjects, len(names))
    (given,) = plan.designs
    kinds = {"as given": given, **dict(_kinds(given or plan.real))}

    folder = folder_for(out, "designs", plan, [subjects, given])
    manifest, extent = {"kind": "recover --search"}, extent_of(plan, subjects)
    with study(folder, [DESIGNS], manifest, extent, plan, jobs, scheduler, progress) as opened:
        rows = []
        for done, (kind, design) in enumerate(kinds.items(), 1):
            scores, _ = contest(opened.workspace, plan, names, design, subjects)
            leads = [_lead(scores, name, plan.score) for name in names]
            rows.append((kind, *leads, min(leads)))
            progress.update("Kinds of sequence", done, len(kinds))
        columns = ["sequences", *(f"lead_of_{name}" for name in names), "separation"]
        table = pd.DataFrame(rows, columns=columns)
        table = table.sort_values("separation", ascending=False, kind="stable", ignore_index=True)
        opened.write({DESIGNS: table})
    return Separation(folder, table, tuple(kinds[kind] for kind in table["sequences"]))


def _kinds(given: Any) -> Iterator[tuple[str, Design]]:
    """Other sequences with the size and range of a design, or of a dataset."""
    task = given.task
    base = given if isinstance(given, Design) else Design.like(given, task=replace(task, hazard=0))

    def design(hazard: float, **own: Any) -> Design:
        return Design(
            replace(task, hazard=hazard), base.sessions, base.trials, cues=base.cues, **own
        )

    yield "no changes", design(0)
    # Learners differ in how they start, and short sessions have more starts.
    for parts in _PARTS:
        if (trials := base.trials // parts) >= _SHORTEST * base.cues:
            short = replace(design(0), sessions=base.sessions * parts, trials=trials)
            yield f"no changes, in sessions of {trials} trials", short
    for run, ratio in product((1, *_RUNS), _ODDS_RATIOS):
        # A narrow range has no room for large changes.
        with suppress(InputError):
            size, when = "large" if ratio > 1 else "any", f"about every {run} trials"
            name = f"{size} changes, {when if run > 1 else 'on every trial'}"
            yield name, design(1 / run, min_odds_ratio=ratio)
    for block in _BLOCKS:
        high, low = math.floor(task.high * block + 1e-9), math.ceil(task.low * block - 1e-9)
        if low < high and block < base.trials / base.cues:
            ends = high / block, low / block
            name = f"{ends[0]:g} and {ends[1]:g} by turns, every {block} trials"
            yield name, design(1 / block, schedule=ends, block_trials=block)


def _lead(scores: pd.DataFrame, true: str, score: str) -> float:
    own = scores[scores["generating"] == true]
    errors = own.pivot(index="subject", columns="model", values=ranking.SCORES[score].column)
    errors = ranking.on_test_scale(errors.dropna(), score)
    leads = errors.drop(columns=true).iloc[:, 0] - errors[true]
    return float(leads.mean() / leads.std()) if leads.std() > 0 else 0.0
