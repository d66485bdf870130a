"""Experimental designs, and outcomes simulated from them."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from problearn.data import limits
from problearn.data.arranging import regular_dataset
from problearn.data.dataset import Dataset, Task
from problearn.data.labels import Labels
from problearn.errors import InputError

_BATCH_TRIALS = 1_000_000


@dataclass(frozen=True)
class Design:
    """What each subject of an experiment sees.

    Attributes
    ----------
    task
        The hazard, and the range on which a new probability is uniform.
    sessions, trials
        Sessions for each subject, and trials for each session.
    min_run, max_run
        Limits on the number of trials between changes. A run's length is geometric, given that
        it lies within them. The end of a session may cut its last run short.
    min_odds_ratio
        A change multiplies or divides the odds by at least this much.
    schedule, block_trials
        A fixed probability for each block of `block_trials` trials, in place of random changes.
        A block holds exactly its share of ones, shuffled. The schedule repeats to fill a session.
    cues
        How many cues share a session's trials, each with a probability of its own. Every round
        shows each cue once, in a random order. Runs and blocks count a cue's own trials.
    """

    task: Task
    sessions: int
    trials: int
    min_run: int = 1
    max_run: int | None = None
    min_odds_ratio: float = 4.0
    schedule: tuple[float, ...] = ()
    block_trials: int = 20
    # A design's repr is part of the names of stored studies.
    cues: int = field(default=1, repr=False)

    def __post_init__(self) -> None:
        for name in ("sessions", "trials", "min_run", "block_trials", "cues"):
            _check_count(name, getattr(self, name), least=1)
        if self.cues > self.trials:
            raise InputError(
                f"{self.trials} trials cannot show {self.cues} cues. Give more trials."
            )
        limits.check_limit(self.trials, limits.MAX_SESSION_TRIALS, "trials a session", "The design")
        if self.schedule:
            self._check_schedule()
        else:
            self._check_changes()

    @staticmethod
    def of(task: "str | Design") -> "Design":
        """The design with this name among `TASKS`, or the design itself."""
        if isinstance(task, Design):
            return task
        if task not in TASKS:
            raise InputError(f"There is no task named {task!r}. Use {', '.join(TASKS)}.")
        return TASKS[task]

    @staticmethod
    def like(dataset: Dataset, **changes: Any) -> "Design":
        """A design with a dataset's task, median size and number of cues, but for the changes."""
        sessions, trials = dataset.typical_size
        cues = round(len(dataset.streams[0].sessions) / len(dataset.sessions))
        own: Any = {"task": dataset.task, "sessions": sessions, "trials": trials, "cues": cues}
        return Design(**own | changes)

    def as_options(self) -> str:
        """The options that give `simulate` or `recover` this design."""
        own: dict[str, object] = {
            "hazard": self.task.hazard,
            "probability-range": f"{self.task.low},{self.task.high}",
        }
        if self.schedule:
            own |= {
                "schedule": ",".join(map(str, self.schedule)),
                "block-trials": self.block_trials,
            }
        else:
            own |= {"min-odds-ratio": self.min_odds_ratio, "max-run": self.max_run}
            own |= {"min-run": self.min_run if self.min_run > 1 else None}
        own |= {"sessions": self.sessions, "trials": self.trials}
        own |= {"cues": self.cues if self.cues > 1 else None}
        return " ".join(f"--{name} {value}" for name, value in own.items() if value is not None)

    def record(self) -> dict[str, Any]:
        """As a stored study holds it: with the number of cues only if there are several."""
        return {name: value for name, value in asdict(self).items() if (name, value) != ("cues", 1)}

    def _check_schedule(self) -> None:
        for probability in self.schedule:
            ones = probability * self.block_trials
            if not 0 <= probability <= 1 or abs(ones - round(ones)) > 1e-9:
                raise InputError(
                    f"A block of {self.block_trials} trials cannot hold a share of {probability} "
                    f"ones. Give multiples of 1/{self.block_trials} from 0 to 1."
                )

    def _check_changes(self) -> None:
        task, ratio = self.task, self.min_odds_ratio
        if task.hazard is None:
            raise InputError("Simulating a task needs its hazard. Give one with --hazard.")
        if self.max_run is not None:
            _check_count("max_run", self.max_run, least=self.min_run)
            if task.hazard == 0:
                raise InputError(
                    f"With a hazard of 0 nothing changes, so no run ends within {self.max_run} "
                    "trials. Raise the hazard, or set no longest run."
                )
        if not 1 <= ratio < np.inf:
            raise InputError(f"The least odds ratio is {ratio}. Give a number of at least 1.")
        # From the middle of the range, in log odds, a change must be able to reach one end.
        reachable = task.high * (1 - task.low) * (1 + 1e-9) >= ratio**2 * task.low * (1 - task.high)
        if task.hazard > 0 and not reachable:
            raise InputError(
                f"From the middle of the range {task.low} to {task.high}, no change can alter the "
                f"odds by a factor of {ratio:g}. Widen --probability-range or lower the odds ratio."
            )


def _check_count(name: str, value: object, *, least: int) -> None:
    if not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{name} is {value}. Give a whole number of at least {least}.")


TASKS = {
    "gallistel": Design(Task(0.005), sessions=10, trials=1000),
    "foucault": Design(Task(0.05, 0.1, 0.9), sessions=15, trials=75, min_run=6, max_run=60),
    "reversal": Design(
        Task(hazard=5 / 200),
        sessions=1,
        trials=200,
        schedule=(0.8, 0.8, 0.2, 0.8, 0.2, 0.8, 0.2, 0.2, 0.2, 0.2),
    ),
    "recovery": Design(Task(0.005), sessions=10, trials=1000, min_run=6, max_run=250),
}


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
    _check_count("subjects", subjects, least=1)
    _check_count("seed", seed, least=0)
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
        streams = [
            np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(member,)))
            for member in members
        ]
        drawn = _interleaved(design, streams) if design.cues > 1 else _sessions(design, streams)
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


def _sessions(design: Design, streams: list[np.random.Generator]) -> tuple[np.ndarray, ...]:
    return (_scheduled_sessions if design.schedule else _changing_sessions)(design, streams)


def _interleaved(design: Design, streams: list[np.random.Generator]) -> tuple[np.ndarray, ...]:
    """Outcomes, probabilities and cues, from a sequence for each cue of each session."""
    cues, rounds = design.cues, -(-design.trials // design.cues)
    for_order = [stream.spawn(1)[0] for stream in streams]
    cue = _uniforms(design, for_order, rounds, cues).argsort(axis=-1)
    alone = replace(design, sessions=design.sessions * cues, trials=rounds, cues=1)
    shown = [
        np.take_along_axis(each.reshape(-1, cues, rounds).transpose(0, 2, 1), cue, axis=-1)
        for each in _sessions(alone, streams)
    ]
    return tuple(each.reshape(len(cue), -1)[:, : design.trials] for each in (*shown, cue))


def _uniforms(design: Design, streams: list[np.random.Generator], *shape: int) -> np.ndarray:
    """Every session takes an equal share of its subject's stream, so none shifts a later one."""
    return np.concatenate([stream.random((design.sessions, *shape)) for stream in streams])


def _scheduled_sessions(
    design: Design, streams: list[np.random.Generator]
) -> tuple[np.ndarray, np.ndarray]:
    shares = np.resize(design.schedule, -(-design.trials // design.block_trials))
    shuffled = _uniforms(design, streams, len(shares), design.block_trials).argsort(axis=-1)
    ones = shuffled < np.round(shares * design.block_trials)[:, None]
    outcome = ones.reshape(len(ones), -1)[:, : design.trials]
    probability = np.repeat(shares, design.block_trials)[: design.trials]
    return outcome, np.broadcast_to(probability, outcome.shape)


def _changing_sessions(
    design: Design, streams: list[np.random.Generator]
) -> tuple[np.ndarray, np.ndarray]:
    trials, task = design.trials, design.task
    most_runs = -(-trials // design.min_run)
    uniforms = _uniforms(design, streams, trials + 2 * most_runs)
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
