"""A user's changes to the declarations of models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from problearn.errors import InputError, ModelError
from problearn.models.chain import Chain, Link
from problearn.models.declaration import Setting
from problearn.models.parameter import Parameter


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
        unused = {*limits}, {*self.settings}
        changed = []
        for chain in chains:
            names, links, changes = iter(chain.parameters), [], {}
            for link in chain.links:
                parameters, settings = dict(link.parameters), dict(link.settings)
                for own, name in zip(link.parameters, names):
                    for key in _keys(chain, link, own, name, limits):
                        parameters[own] = _bounded(key, parameters[own], *limits[key])
                        low, high = map(float, limits[key])
                        changes[name] = f"= {low}" if low == high else f"from {low} to {high}"
                        unused[0].discard(key)
                for own, setting in link.declaration.declared(Setting).items():
                    for key in _keys(chain, link, own, own, self.settings):
                        settings[own] = _chosen(key, setting, self.settings[key])
                        changes[own] = f"= {settings[own]}"
                        unused[1].discard(key)
                links.append(Link(link.declaration, parameters, settings))
            changed.append(Chain(chain.parts, tuple(links), changes))
        for kind, keys in zip(("parameter", "setting"), unused):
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


def _bounded(key: str, parameter: Parameter, low: float, high: float) -> Parameter:
    try:
        return replace(parameter, low=low, high=high, log=parameter.log and low >= 0)
    except ModelError as error:
        raise InputError(f"{key}: {error}") from None


def _chosen(key: str, setting: Setting, value: Any) -> Any:
    """The value as the setting's type, which it may have been written in or as text."""
    kind, text = type(setting.default), str(value)
    try:
        chosen = {"true": True, "false": False}[text.lower()] if kind is bool else kind(text)
        if setting.choices is None or chosen in setting.choices:
            return chosen
    except (KeyError, ValueError):
        pass
    allowed = setting.choices or f"a value like {setting.default}"
    if isinstance(allowed, range):
        allowed = f"a whole number from {allowed[0]} to {allowed[-1]}"
    raise InputError(f"{key} cannot be {value!r}. Use {allowed}.")
