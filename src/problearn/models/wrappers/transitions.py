import math
from collections.abc import Callable, Mapping
from numbers import Real
from operator import attrgetter
from typing import Any, ClassVar

import numpy as np

from problearn.models.declaration import FIRST_BELIEF, Declaration, Model, SessionModel, Wrapper
from problearn.models.inputs import Input
from problearn.models.parameter import Declared

# The compiler takes a mention of vars() to mean that a model looks for attributes, which the
# wrapper does not do: it moves whichever ones there are.
_attributes = vars
_CURRENT, _OTHER = "current.", "other."


class Transitions(Wrapper):
    """Learns what follows a 0 apart from what follows a 1, with the same parameters."""

    citation = "Meyniel, Maheu & Dehaene 2016"

    @classmethod
    def around(cls, learner: type[Declaration]) -> type[Declaration]:
        described = ("family", "tracks_volatility", "before", "after", "published", FIRST_BELIEF)
        attributes = learner.declared(Declared)
        attributes |= {name: getattr(learner, name) for name in described}
        attributes |= {"_learner": learner, "_inputs": frozenset(learner.declared(Input))}
        if issubclass(learner, SessionModel):
            return cls.derived(learner, _BySession, attributes | {"vectorized": learner.vectorized})
        attributes["_defaults"] = frozenset(learner.declared(Real).items())
        return cls.derived(learner, _ByTrial, attributes)


class _ByTrial(Model):
    """Runs two learners, of which the current one is that for the previous outcome.

    The compiler sees only a model's own attributes, so between trials theirs are kept here.
    """

    _learner: ClassVar[type[Model]]
    _inputs: ClassVar[frozenset[str]]
    _defaults: ClassVar[frozenset[tuple[str, float]]]

    def start(self) -> None:
        given = dict(sorted(self._defaults)) | _attributes(self)
        self._learners = self._learner(), self._learner()
        for prefix, learner in zip((_CURRENT, _OTHER), self._learners):
            own = _attributes(learner)
            # As without the wrapper, what __init__ has set comes before the class's defaults.
            own |= given | {name: own[name] for name in own if name in dict(self._defaults)}
            learner.start()
            self._keep(prefix, own)
        self._estimates = self.first_belief, self.first_belief
        self._started, self._previous = False, 0

    def update(self, outcome: int) -> float:
        exported = dict.fromkeys((*self.before, *self.after), math.nan)
        if self._started:
            learner, own = self._learners[0], _attributes(self._learners[0])
            own |= self._take(_CURRENT) | {name: _attributes(self)[name] for name in self._inputs}
            self._estimates = learner.update(outcome), self._estimates[1]
            exported = {name: attrgetter(name)(learner) for name in exported}
            self._keep(_CURRENT, own)
            if outcome != self._previous:
                self._swap()
        self._started, self._previous = True, outcome
        _attributes(self).update(exported)
        return self._estimates[0]

    def _swap(self) -> None:
        current, other = self._take(_CURRENT), self._take(_OTHER)
        self._keep(_CURRENT, other)
        self._keep(_OTHER, current)
        self._learners, self._estimates = self._learners[::-1], self._estimates[::-1]

    def _keep(self, prefix: str, attributes: dict[str, Any]) -> None:
        kept = (name for name in attributes if name not in self._inputs)
        _attributes(self).update({prefix + name: attributes[name] for name in kept})
        attributes.clear()

    def _take(self, prefix: str) -> dict[str, Any]:
        own = _attributes(self)
        names = [name for name in own if name.startswith(prefix)]
        return {name.removeprefix(prefix): own.pop(name) for name in names}


class _BySession(SessionModel):
    """Runs the learner on the trials that follow a 0, and again on those that follow a 1."""

    _learner: ClassVar[type[SessionModel]]
    _inputs: ClassVar[frozenset[str]]

    def estimates(self, outcomes: np.ndarray) -> np.ndarray:
        (learnt,) = self._by_trial(
            outcomes, lambda learner, own: {"estimate": learner.estimates(own)}, ["estimate"]
        ).values()
        # Place 0 holds the first belief, since the first trial follows nothing and teaches nothing.
        learnt[..., 0] = self.first_belief
        trials = np.arange(len(outcomes))
        after_zero, after_one = (
            np.maximum.accumulate(trials * (np.roll(outcomes, 1) == previous))
            for previous in (0, 1)
        )
        return learnt[..., np.where(outcomes, after_one, after_zero)]

    def latents(self, outcomes: np.ndarray) -> Mapping[str, np.ndarray]:
        return self._by_trial(outcomes, self._learner.latents, [*self.before, *self.after])

    def _by_trial(
        self,
        outcomes: np.ndarray,
        method: Callable[[SessionModel, np.ndarray], Mapping[str, np.ndarray]],
        names: list[str],
    ) -> dict[str, np.ndarray]:
        """The named results, each on the trial whose outcome gave it."""
        sets = (self.sets,) if self.vectorized else ()
        results = {name: np.full((*sets, len(outcomes)), math.nan) for name in names}
        for previous in np.unique(outcomes[:-1]):
            rows, learner = np.flatnonzero(outcomes[:-1] == previous) + 1, self._learner()
            for name, value in _attributes(self).items():
                _attributes(learner)[name] = value[rows] if name in self._inputs else value
            found = method(learner, outcomes[rows])
            for name in names:
                results[name][..., rows] = np.reshape(found[name], (*sets, len(rows)))
        return results
