"""A hash that changes whenever a model's results could."""

import hashlib
from typing import Any

from problearn.compiler.inspection.code_reader import Reader
from problearn.compiler.preparation import probe_outcomes, probe_values
from problearn.compiler.program import Program
from problearn.models.chain import Chain


def fingerprint(program: Program) -> str:
    """A hash of the program's code, constants, bounds and settings.

    Compiled links are known by their arithmetic. Those that run as written are known by all the
    code and data that they can reach, and by their output on a probe.
    """
    parts: list[Any] = [program.latents]
    parts += [
        (name, each.low, each.high, each.log, each.focus, each.smooth)
        for name, each in program.parameters.items()
    ]
    parts += program.inputs
    parts += [step.recurrence.digest for step in program.compiled]
    for link in program.written:
        parts += [
            link.settings,
            *Reader(link.declaration).describe(link.declaration, link.declaration.name),
        ]
    if program.written:
        beliefs = program.beliefs(
            program.made_up_trials(probe_outcomes(40)), probe_values(program.parameters)
        )
        parts.append(beliefs.round(9).tolist())
    return _hashed(parts)


def link_fingerprints(chain: Chain) -> dict[str, str]:
    """A hash of what can be read of each class of the user's, whatever the run's options."""
    declarations = [link.declaration for link in chain.links if not link.built_in]
    return {
        each.name: _hashed(list(Reader(each, strict=False).describe(each, each.name)))
        for each in declarations
    }


def _hashed(parts: list[Any]) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()
