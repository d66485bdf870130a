"""A learner, stage or response as arithmetic."""

from dataclasses import dataclass

from problearn.compiler.graph.recurrence import Recurrence

#: The places of a link's inputs: the previous link's estimate, the outcome, and then its own.
BELIEF, OUTCOME, FIRST_COLUMN = range(3)


@dataclass(frozen=True)
class CompiledLink:
    """A link's recurrence, and how many parameters and columns of the data it takes."""

    recurrence: Recurrence
    parameters: int
    inputs: int = 0
