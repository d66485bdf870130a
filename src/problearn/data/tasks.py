"""Experimental designs, and the tasks that go by a name."""

from dataclasses import asdict, dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from problearn.data import limits
from problearn.data.dataset import Dataset, Task
from problearn.errors import InputError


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
            check_count(name, getattr(self, name), least=1)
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
    def of(task: str | Design) -> Design:
        """The design with this name among `TASKS`, or the design itself."""
        if isinstance(task, Design):
            return task
        if task not in TASKS:
            raise InputError(f"There is no task named {task!r}. Use {', '.join(TASKS)}.")
        return TASKS[task]

    @staticmethod
    def like(dataset: Dataset, **changes: Any) -> Design:
        """A design with a dataset's task, median size and number of cues, but for the changes."""
        sessions, trials = dataset.typical_size
        cues = round(len(dataset.streams[0].sessions) / len(dataset.sessions))
        own: Any = {"task": dataset.task, "sessions": sessions, "trials": trials, "cues": cues}
        return Design(**own | changes)

    @staticmethod
    def hazard_of(schedule: tuple[float, ...], block_trials: int) -> float:
        """The share of trials after which the probability changes, as a schedule repeats."""
        check_count("block_trials", block_trials, least=1)
        changes = sum(one != other for one, other in pairwise((*schedule, schedule[0])))
        return changes / (len(schedule) * block_trials)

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
            if not self.task.low - 1e-9 <= probability <= self.task.high + 1e-9:
                raise InputError(
                    f"The schedule has {probability}, outside the task's range of {self.task.low} "
                    f"to {self.task.high}, which the models rely on. Widen --probability-range."
                )

    def _check_changes(self) -> None:
        task, ratio = self.task, self.min_odds_ratio
        if task.hazard is None:
            raise InputError("Simulating a task needs its hazard. Give one with --hazard.")
        if self.max_run is not None:
            check_count("max_run", self.max_run, least=self.min_run)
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


def check_count(name: str, value: object, *, least: int) -> None:
    """Refuse anything but a whole number of at least `least`."""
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
