"""Hidden probabilities and outcomes, drawn for a design."""

from dataclasses import replace

import numpy as np

from problearn.data import limits
from problearn.data.arranging import regular_dataset
from problearn.data.dataset import Dataset
from problearn.data.labels import Labels
from problearn.data.tasks import Design, check_count

_BATCH_TRIALS = 1_000_000


def simulate_task(design: Design, subjects: int, seed: int, name: str = "simulated") -> Dataset:
    """Draw hidden probabilities and outcomes for a cohort.

    Parameters
    ----------
    design
        One of `TASKS`, or your own.
    subjects
        How many. Asking for more subjects or sessions leaves the earlier ones as they were.
    seed
        A whole number, 0 or more.
    name
        The Dataset's name.

    Returns
    -------
    Dataset
        Marked as simulated, with every estimate NaN.
    """
    check_count("subjects", subjects, least=1)
    check_count("seed", seed, least=0)
    sessions = int(subjects) * int(design.sessions)
    limits.check_limit(subjects, limits.MAX_SUBJECTS, "subjects", "The simulation")
    limits.check_limit(sessions, limits.MAX_SESSIONS, "sessions", "The simulation")
    limits.check_limit(sessions * design.trials, limits.MAX_TRIALS, "trials", "The simulation")

    shape = (subjects, design.sessions, design.trials)
    outcome, probability = np.empty(shape), np.empty(shape)
    cue = np.empty(shape, np.int32)
    targets: list[np.ndarray] = [outcome, probability, cue]
    batch = max(1, _BATCH_TRIALS // (design.sessions * design.trials))
    for first in range(0, subjects, batch):
        members = range(first, min(first + batch, subjects))
        rngs = [
            np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(member,)))
            for member in members
        ]
        drawn = _interleaved(design, rngs) if design.cues > 1 else _sessions(design, rngs)
        for target, values in zip(targets, drawn):
            target[first : first + batch] = values.reshape(-1, *shape[1:])
    cues = Labels(cue.ravel(), tuple(f"cue{number + 1}" for number in range(design.cues)))
    return regular_dataset(
        name,
        outcome,
        np.full(shape, np.nan),
        probability,
        task=design.task,
        timing="Each report is simulated after its row's outcome, so there is nothing to check.",
        simulated=True,
        columns={"cue": cues} if design.cues > 1 else {},
    )


def _sessions(design: Design, rngs: list[np.random.Generator]) -> tuple[np.ndarray, ...]:
    return (_scheduled_sessions if design.schedule else _changing_sessions)(design, rngs)


def _interleaved(design: Design, rngs: list[np.random.Generator]) -> tuple[np.ndarray, ...]:
    """Outcomes, probabilities and cues, from a sequence for each cue of each session."""
    cues, rounds = design.cues, -(-design.trials // design.cues)
    for_order = [rng.spawn(1)[0] for rng in rngs]
    cue = _uniforms(design, for_order, rounds, cues).argsort(axis=-1)
    alone = replace(design, sessions=design.sessions * cues, trials=rounds, cues=1)
    shown = [
        np.take_along_axis(each.reshape(-1, cues, rounds).transpose(0, 2, 1), cue, axis=-1)
        for each in _sessions(alone, rngs)
    ]
    return tuple(each.reshape(len(cue), -1)[:, : design.trials] for each in (*shown, cue))


def _uniforms(design: Design, rngs: list[np.random.Generator], *shape: int) -> np.ndarray:
    """Every session takes an equal share of its subject's draws, so none shifts a later one."""
    return np.concatenate([rng.random((design.sessions, *shape)) for rng in rngs])


def _scheduled_sessions(
    design: Design, rngs: list[np.random.Generator]
) -> tuple[np.ndarray, np.ndarray]:
    shares = np.resize(design.schedule, -(-design.trials // design.block_trials))
    shuffled = _uniforms(design, rngs, len(shares), design.block_trials).argsort(axis=-1)
    ones = shuffled < np.round(shares * design.block_trials)[:, None]
    outcome = ones.reshape(len(ones), -1)[:, : design.trials]
    probability = np.repeat(shares, design.block_trials)[: design.trials]
    return outcome, np.broadcast_to(probability, outcome.shape)


def _changing_sessions(
    design: Design, rngs: list[np.random.Generator]
) -> tuple[np.ndarray, np.ndarray]:
    trials, task = design.trials, design.task
    most_runs = -(-trials // design.min_run)
    uniforms = _uniforms(design, rngs, trials + 2 * most_runs)
    for_outcomes, for_lengths, for_levels = np.split(uniforms, [trials, trials + most_runs], axis=1)

    ends = np.minimum(np.cumsum(_run_lengths(design, for_lengths), axis=1), trials)
    runs = int((ends < trials).sum(axis=1).max()) + 1
    levels = np.empty((len(uniforms), runs))
    levels[:, 0] = task.low + (task.high - task.low) * for_levels[:, 0]
    for run in range(1, runs):
        levels[:, run] = _next_level(design, levels[:, run - 1], for_levels[:, run])
    lengths = np.diff(ends[:, :runs], axis=1, prepend=0)
    probability = np.repeat(levels.ravel(), lengths.ravel()).reshape(-1, trials)
    return for_outcomes < probability, probability


def _run_lengths(design: Design, uniforms: np.ndarray) -> np.ndarray:
    """Invert the distribution function of the geometric length, cut to the design's limits."""
    hazard = design.task.hazard
    if not hazard:
        return np.full(uniforms.shape, design.trials)
    if hazard == 1:
        return np.full(uniforms.shape, design.min_run)
    log_stay = np.log1p(-hazard)
    choices = np.inf if design.max_run is None else design.max_run - design.min_run + 1
    extra = np.log1p(uniforms * np.expm1(choices * log_stay)) / log_stay
    return design.min_run + np.minimum(extra, min(choices - 1, design.trials)).astype(np.int64)


def _next_level(design: Design, level: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    """Uniform on the parts of the range far enough from `level`: redrawing, without the loop."""
    task, ratio = design.task, design.min_odds_ratio
    room_below = np.maximum(level / (level + ratio * (1 - level)) - task.low, 0)
    room_above = np.maximum(task.high - ratio * level / (ratio * level + 1 - level), 0)
    position = uniforms * (room_below + room_above)
    return np.where(position < room_below, task.low + position, task.high - (position - room_below))
