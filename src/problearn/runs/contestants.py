"""A model entered on a dataset: checked, compiled, and keyed by content."""

import hashlib
import json
import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from problearn.compiler.fairness import refuse_if_unfair
from problearn.compiler.fingerprint import fingerprint, outline
from problearn.compiler.inspection.code_reader import NoFingerprint
from problearn.compiler.program import Program
from problearn.data.dataset import Dataset
from problearn.fitting.inputs import check_inputs
from problearn.fitting.scoring.parts import check_folds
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
    def admit(cls, program: Program, dataset: Dataset, progress: Progress) -> Contestant:
        """Raises `ModelError` if the program looks ahead or does not repeat itself."""
        code, notes = None, []
        try:
            code = fingerprint(program)
        except NoFingerprint as reason:
            notes.append(
                f"{program.name} is never cached, but fitted afresh each time, because {reason}."
            )
            progress.notice(notes[-1])
        streams, _ = dataset.streams
        refuse_if_unfair(program, program.trials_of(streams)[: streams.session_offsets[1]])
        if program.slow_because:
            progress.notice(
                f"{program.name} runs as plain Python, which is far slower than a compiled model, "
                f"because {program.slow_because}."
            )
        return cls(program, code, tuple(notes))

    def extended(self, program: Program) -> Contestant:
        """The same learner and stages in a program that adds a response, or conditions."""
        if program is self.program:
            return self
        return replace(
            self, program=program, code=self.code and _hashed(self.code, outline(program))
        )


@dataclass(frozen=True)
class Entry:
    """A contestant and a cohort, with the keys that their fits are stored under.

    Attributes
    ----------
    data_key
        A hash of what the fits depend on that the subjects' digests leave out.
    """

    contestant: Contestant
    cohort: Cohort
    data_key: str | None
    unpooled_key: str
    key: str

    @classmethod
    def of(cls, contestant: Contestant, cohort: Cohort, settings: Settings) -> Entry:
        """Refuses data that the program cannot be fitted to."""
        program = contestant.program
        check_inputs(program, cohort.dataset)
        check_folds(program, cohort.dataset, cohort.folds)
        data = data_key(cohort, [each.column for each in program.inputs], bool(program.response))
        # Without a fingerprint the key is new each time, so nothing is ever found under it.
        code = contestant.code or uuid.uuid4().hex
        key = unpooled = _hashed(code, data, asdict(settings), __version__)
        if settings.pooling == "group" and any(each.free for each in program.parameters.values()):
            key = _hashed(unpooled, cohort.digest)
        return cls(contestant, cohort, data, unpooled, key)

    @property
    def program(self) -> Program:
        return self.contestant.program


def data_key(cohort: Cohort, columns: Sequence[str], by_likelihood: bool) -> str | None:
    """See `Entry`. None if the cohort lacks one of the columns."""
    scale = asdict(cohort.dataset.response_scale) if by_likelihood else None
    return (read := cohort.hash_of(columns)) and _hashed(read, scale)


def _hashed(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
