from contextlib import suppress

import numpy as np

from problearn.data.dataset import Task
from problearn.errors import ModelError
from problearn.models.chain import Link
from problearn.models.declaration import (
    EVEN_ODDS,
    FIRST_BELIEF,
    Declaration,
    Parameter,
    SessionModel,
    Wrapper,
)


class FirstBelief(Wrapper):
    """Fits the belief that a learner starts from, which is otherwise 0.5."""

    innermost = True

    first_belief = Parameter(0.01, 0.99, meaning="P(1) before any outcome", plausible=(0.2, 0.8))

    @classmethod
    def around(cls, learner: type[Declaration]) -> type[Declaration]:
        if FIRST_BELIEF in learner.declared(Parameter):
            raise ModelError(f"{learner.name} fits its first belief already. Drop +{cls.name}.")
        if _ignores_first_belief(learner):
            raise ModelError(
                f"{learner.name} has no first belief to fit, since it does not start from "
                f"self.first_belief. Drop +{cls.name}, or have the learner read that value."
            )
        return cls.derived(learner, learner, cls.declared(Parameter))


def _ignores_first_belief(learner: type[Declaration]) -> bool:
    """Whether it gets through a short session without reading it, or sets it first."""
    uses = []

    def read(_: object) -> float:
        uses.append("read")
        return EVEN_ODDS

    watched = property(read, lambda *_: uses.append("set"))
    link = Link.of(FirstBelief.derived(learner, learner, {FIRST_BELIEF: watched}))
    middles = [float(each.from_unit(0.5)) for each in link.parameters.values()]
    vectorized, outcomes = getattr(learner, "vectorized", False), [1, 0, 1]
    # A learner that fails is left to the checks that every model gets, which explain why.
    with suppress(Exception):
        model = link.create(np.reshape(middles, (-1, 1)) if vectorized else middles, Task())
        if isinstance(model, SessionModel):
            vars(model).update(dict.fromkeys(link.inputs, np.zeros(len(outcomes), int)))
            model.estimates(np.array(outcomes, float))
        else:
            model.start()
            for outcome in outcomes:
                link.advance(model, None, outcome, [0] * len(link.inputs))
        return uses[:1] != ["read"]
    return False
