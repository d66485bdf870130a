"""A hash that changes whenever a model's results could."""

import hashlib
from contextlib import suppress
from typing import Any

from problearn.engine.contents import NoFingerprint, Reader
from problearn.engine.preparation import probe_outcomes, probe_values
from problearn.engine.program import Program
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
    parts += [step.recurrence.digest for step in program.compiled]
    for link in program.written:
        parts += [
            link.settings,
            *Reader(link.declaration).describe(link.declaration, link.declaration.name),
        ]
    if program.written:
        beliefs = program.beliefs(probe_outcomes(40), probe_values(program.parameters))
        parts.append(beliefs.round(9).tolist())
    return _hashed(parts)


def link_fingerprints(chain: Chain, program: Program) -> dict[str, str]:
    """A hash of each link's code. Under one key, two differ only if the code was edited."""
    found = {}
    steps = [None] * len(program.written) + list(program.compiled)
    for link, step in zip(chain.links, steps):
        name = link.declaration.name
        with suppress(NoFingerprint):
            found[f"{name} {'compiled' if step else 'written'} {dict(link.settings)}"] = (
                step.recurrence.digest
                if step
                else _hashed(list(Reader(link.declaration).describe(link.declaration, name)))
            )
    return found


def _hashed(parts: list[Any]) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()
