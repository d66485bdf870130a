"""Whether to follow the models' authors or the paper's code, as four independent switches."""

from dataclasses import dataclass

from problearn.errors import InputError


@dataclass(frozen=True)
class Protocol:
    """Each switch that is on follows the code of Chung & Meyniel's paper.

    Attributes
    ----------
    timing
        Take the rows of ``khaw2017`` as they stand in the file.
    lag
        Let ``hgf``, ``mixture`` and ``change_point`` answer one trial late.
    equations, bounds
        Use the paper's variants and its bounds.
    """

    timing: bool = False
    lag: bool = False
    equations: bool = False
    bounds: bool = False


PROTOCOLS = {"standard": Protocol(), "published": Protocol(True, True, True, True)}


def as_protocol(protocol: str | Protocol) -> Protocol:
    """The protocol with this name."""
    if isinstance(protocol, Protocol):
        return protocol
    if protocol not in PROTOCOLS:
        raise InputError(f"There is no protocol {protocol!r}. Use {' or '.join(PROTOCOLS)}.")
    return PROTOCOLS[protocol]
