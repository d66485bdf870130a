"""A hash that changes whenever a model's results could."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from problearn.compiler.inspection.code_reader import CodeReader
from problearn.compiler.inspection.references import own_functions
from problearn.compiler.preparation import probe_outcomes, probe_values
from problearn.compiler.program import Program
from problearn.models.chain import Chain
from problearn.models.error_messages import is_users
from problearn.models.user_files import file_of


def fingerprint(program: Program) -> str:
    """A hash of the program's code, constants, bounds and settings.

    Compiled links are known by their arithmetic. Those that run as written are known by all the
    code and data that they can reach, and by their output on a probe.
    """
    parts: list[Any] = [outline(program)]
    for link in program.written:
        parts += [
            link.settings,
            *CodeReader(link.declaration).describe(link.declaration, link.declaration.name),
        ]
    if program.written:
        beliefs = program.beliefs(
            program.made_up_trials(probe_outcomes(40)), probe_values(program.parameters)
        )
        parts.append(beliefs.round(9).tolist())
    return _hashed(parts)


def outline(program: Program) -> str:
    """All that decides a program's results, but for the code of its written links."""
    bounds = [
        (name, each.low, each.high, each.log, each.focus, each.smooth)
        for name, each in program.parameters.items()
    ]
    # Some searches start in the middle of the plausible ranges.
    starts = [each.plausible for each in program.parameters.values()]
    delay = program.response and program.response.delay
    return repr((program.latents, bounds, starts, delay, program.inputs, program.arithmetic))


def link_fingerprints(chain: Chain) -> dict[str, str]:
    """A hash of what can be read of each class of the user's, whatever the run's options."""
    declarations = [link.unwrapped for link in chain.links if not link.built_in]
    return {
        each.name: _hashed(list(CodeReader(each, strict=False).describe(each, each.name)))
        for each in declarations
    }


def file_fingerprints(chain: Chain) -> dict[str, str]:
    """A hash of each file of the user's that holds some of the chain's code, by its path."""
    declarations = [link.declaration for link in chain.links if not link.built_in]
    files = {each.__code__.co_filename for one in declarations for each in own_functions(one)}
    files |= {file for one in declarations if (file := file_of(one))}
    found = {file: file_hash(file) for file in sorted(filter(is_users, files))}
    return {file: digest for file, digest in found.items() if digest}


def file_hash(file: str) -> str | None:
    """None if the file cannot be read, as when the run has moved to another machine."""
    with suppress(OSError):
        return hashlib.sha256(Path(file).read_bytes()).hexdigest()
    return None


def _hashed(parts: list[Any]) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()
