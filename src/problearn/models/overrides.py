"""A user's changes to the declarations of models."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

from problearn.errors import InputError, ModelError
from problearn.models.chain import Chain, Link
from problearn.models.declaration import Setting
from problearn.models.parameter import Parameter
from problearn.text import listing


@dataclass(frozen=True)
class Overrides:
    """Changes to models' declarations.

    A key is ``"hazard"``, for every model that has one, or ``"hmm.hazard"``, where the first part
    names a learner, a stage or a whole model.

    Attributes
    ----------
    fix
        Parameters to hold at a value.
    bounds
        Parameters to search between other bounds.
    settings
        Values for a model's `Setting`.
    """

    fix: Mapping[str, float] = field(default_factory=dict)
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)

    def apply(self, chains: Sequence[Chain]) -> list[Chain]:
        """The chains with these changes. A key that changes nothing is an error."""
        limits = {**self.bounds, **{key: (value, value) for key, value in self.fix.items()}}
        unused = {"parameter": {*limits}, "setting": {*self.settings}}
        changed = []
        for chain in chains:
            names, links, changes = iter(chain.parameters), [], {}
            for link in chain.links:
                parameters, settings = dict(link.parameters), dict(link.settings)
                for own, name in zip(link.parameters, names):
                    for key in _keys(chain, link, own, name, limits):
                        parameters[own] = _bounded(key, parameters[own], limits[key])
                        low, high = parameters[own].low, parameters[own].high
                        changes[name] = f"= {low}" if low == high else f"from {low} to {high}"
                        unused["parameter"].discard(key)
                for own, setting in link.declaration.declared(Setting).items():
                    for key in _keys(chain, link, own, own, self.settings):
                        settings[own] = _chosen(key, setting, self.settings[key])
                        changes[own] = f"= {settings[own]}"
                        unused["setting"].discard(key)
                links.append(Link(link.declaration, parameters, settings))
            changed.append(Chain(chain.parts, tuple(links), changes))
        for kind, keys in unused.items():
            if keys:
                raise InputError(
                    f"{min(keys)!r} is not a {kind} of {', '.join(c.name for c in chains)}. "
                    "`problearn models` lists them."
                )
        return changed


def _keys(chain: Chain, link: Link, own: str, name: str, given: Mapping[str, Any]) -> list[str]:
    """The given keys that name this item, the most specific last."""
    candidates = [name, f"{link.declaration.name}.{own}", f"{chain.name}.{name}"]
    return [key for key in candidates if key in given]


def _bounded(key: str, parameter: Parameter, bounds: Any) -> Parameter:
    try:
        low, high = bounds
        return replace(parameter, low=low, high=high, log=parameter.log and low >= 0)
    except ModelError as error:
        raise InputError(f"{key}: {error}") from None
    except TypeError, ValueError:
        raise InputError(f"Fix {key} at one number, or give it two bounds, (low, high).") from None


def _chosen(key: str, setting: Setting, value: Any) -> Any:
    """The value as the setting's type. A number or a truth value may be given as text."""
    default, text = setting.default, str(value)
    with suppress(KeyError, ValueError):
        if isinstance(default, bool):
            chosen: Any = {"true": True, "false": False}[text.lower()]
        else:
            chosen = type(default)(text) if isinstance(default, Real | str) else value
        if isinstance(chosen, type(default)) and chosen in (setting.choices or [chosen]):
            return chosen
    if isinstance(choices := setting.choices, range):
        allowed = f"a whole number from {choices[0]} to {choices[-1]}"
    else:
        allowed = f"one of {listing(choices)}" if choices else f"a value like {default}"
    raise InputError(f"{key} cannot be {value!r}. Use {allowed}.")
