"""What can be declared: a learner, a learner of whole sessions, a stage, a response, a wrapper."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from problearn.data.dataset import Task
from problearn.errors import ModelError
from problearn.models.distributions import Distribution
from problearn.models.parameter import Declared, Parameter

FAMILIES = ("bayesian", "error_driven", "")
#: The attribute of a learner that holds P(1) before any outcome, and its value unless it is fitted.
FIRST_BELIEF, EVEN_ODDS = "first_belief", 0.5


@dataclass(frozen=True)
class Setting(Declared):
    """A choice that shapes a model and is not fitted, such as the size of a grid."""

    default: bool | int | float | str
    meaning: str = ""
    choices: tuple[str, ...] | range | None = None


@dataclass(frozen=True)
class Published:
    """How the version of a model in Chung & Meyniel's paper differs from the standard one.

    Each field applies under one of a `Protocol`'s switches: `lag`, `equations` and `bounds`.
    """

    lagged: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)


class Declaration:
    """What models and stages have in common.

    Class attributes that are a `Parameter` or a `Setting` are plain values on an instance, which
    is made anew for each session. ``self.task`` is the dataset's `Task`.

    Attributes
    ----------
    name
        By default the class's name in snake case.
    before, after
        The names of latent variables to export: those known before the trial's outcome, and
        those that depend on it.
    family
        "bayesian" or "error_driven", to take part in the comparison of families.
    tracks_volatility
        Whether the learner can change its pace with the evidence.
    """

    name: ClassVar[str] = ""
    citation: ClassVar[str] = ""
    family: ClassVar[str] = ""
    tracks_volatility: ClassVar[bool | None] = None
    before: ClassVar[tuple[str, ...]] = ()
    after: ClassVar[tuple[str, ...]] = ()
    published: ClassVar[Published] = Published()
    task: Task

    def __init_subclass__(cls) -> None:
        for name in cls.declared(Declared):
            if name in (*vars(Declaration), "task", "start", "update", "estimates", "latents"):
                raise ModelError(f"{cls.__name__} declares {name}, a reserved name. Rename it.")
        if "name" not in vars(cls):
            words = r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])"
            cls.name = re.sub(words, "_", cls.__name__).lower()
        if not isinstance(cls.name, str) or not cls.name or re.search(r"[+,]", cls.name):
            raise ModelError(f"{cls.__name__} is named {cls.name!r}. Use text without + or ,.")
        if cls.family not in FAMILIES:
            raise ModelError(f"{cls.name} has the family {cls.family!r}. Use one of {FAMILIES}.")
        for timing in ("before", "after"):
            if isinstance(names := getattr(cls, timing), str):
                setattr(cls, timing, (names,))

    @classmethod
    def declared(cls, kind: type | tuple[type, ...]) -> dict[str, Any]:
        """The class attributes of one kind, inherited ones first, in the order written."""
        own = (base for base in cls.__mro__[::-1] if base.__module__ != __name__)
        attributes = {name: value for base in own for name, value in vars(base).items()}
        return {name: value for name, value in attributes.items() if isinstance(value, kind)}


class Model(Declaration):
    """A learner that is updated one trial at a time. It is compiled from its plain Python.

    Attributes
    ----------
    first_belief
        P(1) before any outcome. If the learner starts from it, ``NAME+first_belief`` fits it.
        The first choice and the first surprise take it to be 0.5 unless it is a `Parameter`.

    Examples
    --------
    >>> class Averager(Model):
    ...     rate = Parameter(0.001, 1, log=True)
    ...
    ...     def start(self):
    ...         self.estimate = self.first_belief
    ...
    ...     def update(self, outcome):
    ...         self.estimate += self.rate * (outcome - self.estimate)
    ...         return self.estimate
    """

    first_belief: Any = EVEN_ODDS

    def start(self) -> None:
        """Set the state, as attributes, for the start of a session."""

    def update(self, outcome: int) -> float:
        """Learn from an outcome, 0 or 1, and return the estimate of P(1) after it."""
        raise NotImplementedError("define update(self, outcome) and return the estimate")


class SessionModel(Declaration):
    """A learner that needs the whole history. It runs as written, a session at a time.

    Attributes
    ----------
    vectorized
        If true, each parameter is an array of shape (sets,), and results have shape (sets, trials).
    sets
        How many parameter sets a vectorized learner is given.
    first_belief
        As for `Model`.
    """

    vectorized: ClassVar[bool] = False
    sets: int
    first_belief: Any = EVEN_ODDS

    def estimates(self, outcomes: np.ndarray) -> np.ndarray:
        """The estimate of P(1) after each of one session's outcomes."""
        raise NotImplementedError("define estimates(self, outcomes) and return one for each trial")

    def latents(self, outcomes: np.ndarray) -> Mapping[str, np.ndarray]:
        """The variables named in `before` and `after`, each shaped like the estimates."""
        return {}


class Wrapper(Declaration):
    """Makes a new learner of any other, as in ``hmm+transitions``.

    Attributes
    ----------
    innermost
        Whether it must be applied before the other wrappers, wherever it is written.
    """

    innermost: ClassVar[bool] = False

    @classmethod
    def around(cls, learner: type[Declaration]) -> type[Declaration]:
        """The new learner."""
        raise NotImplementedError

    @classmethod
    def derived(
        cls, learner: type[Declaration], base: type, attributes: Mapping[str, Any]
    ) -> type[Declaration]:
        """A class with the learner's name and module, so that a user's still counts as theirs."""
        described = {
            "__module__": learner.__module__,
            "__doc__": " ".join(
                filter(None, [(learner.__doc__ or "").split("\n\n")[0], cls.__doc__])
            ),
            "name": learner.name,
            "citation": "; ".join(dict.fromkeys(filter(None, [learner.citation, cls.citation]))),
            "_unwrapped": vars(learner).get("_unwrapped", learner),
        }
        return type(learner.__name__ + cls.__name__, (base,), {**described, **attributes})


class Stage(Declaration):
    """A step from belief to report. It follows any learner and does not feed back into it.

    Attributes
    ----------
    distorts
        Whether it is a distortion of probability, so that a response need not fit another.
    """

    distorts: ClassVar[bool] = False

    def start(self) -> None:
        """Set the state, as attributes, for the start of a session."""

    def update(self, belief: float, outcome: int) -> float:
        """Turn the previous step's estimate on this trial into this step's."""
        raise NotImplementedError("define update(self, belief, outcome) and return the report")


class Response(Declaration):
    """How a belief becomes a rating or a choice, given the subject's earlier responses.

    Attributes
    ----------
    kind
        "rating", given after the trial's outcome, or "choice", made before it.
    undistorted
        If it distorts the belief: the parameters that do so, with the values at which they do not.
        They are held there when one of the model's stages is a distortion already.

    Examples
    --------
    >>> from problearn import Logistic
    >>> class Anchored(Response):
    ...     reach = Parameter(0, 1)
    ...     spread = Parameter(0.005, 0.5, log=True)
    ...
    ...     def start(self):
    ...         self.rating = 0.5
    ...
    ...     def distribution(self, belief):
    ...         return Logistic(self.rating + self.reach * (belief - self.rating), self.spread)
    ...
    ...     def update(self, belief, response):
    ...         self.rating = response
    """

    kind: ClassVar[str] = "rating"
    undistorted: ClassVar[Mapping[str, float]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.kind not in ("rating", "choice"):
            raise ModelError(f'{cls.name} has the kind {cls.kind!r}. Use "rating" or "choice".')
        if cls.before or cls.after:
            raise ModelError(
                f"{cls.name} is a response, which exports nothing. Drop before, after."
            )

    def start(self) -> None:
        """Set the state, as attributes, for the start of a session."""

    def distribution(self, belief: float) -> Distribution:
        """The distribution of this trial's response."""
        raise NotImplementedError("define distribution(self, belief) and return a distribution")

    def update(self, belief: float, response: float) -> None:
        """Remember the response that was given. A trial without one skips both methods."""

    def total_delay(self) -> float:
        """By how many trials the responses trail the belief. A lead counts as a delay too.

        A slow response can swap places with a slow learner. Of fits that are about equally good,
        the search takes the one in which this is least.
        """
        return 0.0


__all__ = [
    "Declaration",
    "Model",
    "Parameter",
    "Published",
    "Response",
    "SessionModel",
    "Setting",
    "Stage",
    "Wrapper",
]
