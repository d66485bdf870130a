"""A model entered on a dataset: checked, compiled, and keyed by content."""

import hashlib
import json
import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from problearn.compiler.fairness import refuse_if_unfair
from problearn.compiler.fingerprint import fingerprint
from problearn.compiler.inspection.code_reader import NoFingerprint
from problearn.compiler.preparation import prepare
from problearn.compiler.program import Program
from problearn.data.dataset import Dataset
from problearn.models.chain import Chain
from problearn.progress import Progress
from problearn.runs.settings import Settings
from problearn.runs.storage.cohorts import Cohort
from problearn.version import __version__


@dataclass(frozen=True)
class Contestant:
    """A program that may compete.

    Attributes
    ----------
    code
        Its fingerprint, or None if it has none.
    notes
        What a reader of its results should know.
    """

    program: Program
    code: str | None
    notes: tuple[str, ...]

    @classmethod
    def admit(cls, program: Program, dataset: Dataset, progress: Progress) -> "Contestant":
        """Raises `ModelError` if the program looks ahead or does not repeat itself."""
        code, notes = None, []
        try:
            code = fingerprint(program)
        except NoFingerprint as reason:
            notes.append(
                f"{program.name} is never cached, but fitted afresh each time, because {reason}."
            )
            progress.notice(notes[-1])
        refuse_if_unfair(program, dataset.outcome[: dataset.session_offsets[1]])
        if program.slow_because:
            progress.notice(
                f"{program.name} runs as plain Python, which is far slower than a compiled model, "
                f"because {program.slow_because}."
            )
        return cls(program, code, tuple(notes))


def contestants(chains: Sequence[Chain], dataset: Dataset, progress: Progress) -> list[Contestant]:
    """The chains, compiled for the dataset's task."""
    found = []
    for done, chain in enumerate(chains):
        progress.update("Compiling", done, len(chains))
        found.append(Contestant.admit(prepare(chain, dataset.task), dataset, progress))
    progress.update("Compiling", len(chains), len(chains))
    return found


@dataclass(frozen=True)
class Entry:
    """A contestant and a cohort, with the keys that their fits are stored under."""

    contestant: Contestant
    cohort: Cohort
    unpooled_key: str
    key: str

    @classmethod
    def of(cls, contestant: Contestant, cohort: Cohort, settings: Settings) -> "Entry":
        # Without a fingerprint the key is new each time, so nothing is ever found under it.
        key = unpooled = _hashed(contestant.code or uuid.uuid4().hex, asdict(settings), __version__)
        free = any(each.free for each in contestant.program.parameters.values())
        if settings.pooling == "group" and free:
            key = _hashed(unpooled, cohort.digest)
        return cls(contestant, cohort, unpooled, key)

    @property
    def program(self) -> Program:
        return self.contestant.program


def _hashed(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
