"""How hard the search looks, by the kind of model and of loss."""

from dataclasses import dataclass, replace

from problearn.fitting.optimizers.clouds import Clouds
from problearn.fitting.problems import Problems


@dataclass(frozen=True)
class Effort:
    """Of `points` candidates for the learner, the best `starts` that lie `apart` are refined.

    The attributes after `clouds` are for a likelihood, whose search begins on halves of the data.

    Attributes
    ----------
    clouds
        For the parameters that have no slope.
    anywhere, altered
        Further starts: from all over, and from the best so far with some parameters changed.
    minima
        How many of a half's minima the fits start from.
    afresh
        Whether they also start from its best candidates.
    """

    points: int
    starts: int
    apart: float = 0.3
    clouds: Clouds = Clouds(centres=1, points=16, rounds=3, radius=0.15)
    anywhere: int = 16
    altered: int = 12
    minima: int = 4
    afresh: bool = False


#: By the number of free parameters in the learner and its stages; the last serves for any more.
LEAST_SQUARES = (
    Effort(48, 2),
    Effort(128, 3),
    Effort(384, 8, apart=0.35),
    Effort(1024, 12, apart=0.5),
    Effort(2048, 14, apart=0.6),
)
LIKELIHOOD = (
    Effort(16, 2, apart=0.1),
    Effort(48, 3),
    Effort(96, 4),
    Effort(192, 4),
    Effort(512, 7, apart=0.6),
)
#: If a parameter moves in steps, candidates and clouds have to do most of the work.
STEPWISE_LEAST_SQUARES = Effort(768, 40, apart=0, clouds=Clouds(20, 3, 5, 0.04))
STEPWISE_LIKELIHOOD = Effort(192, 16, apart=0, clouds=Clouds(6, 3, 4, 0.06), afresh=True)


def effort_for(problems: Problems, depth: str) -> Effort:
    """`depth` is "quick", "default" or "deep"."""
    response = problems.objective.program.response
    if problems.is_smooth:
        efforts = LIKELIHOOD if response else LEAST_SQUARES
        effort = efforts[: max(len(problems.free_in_learner), 1)][-1]
    else:
        effort = STEPWISE_LIKELIHOOD if response else STEPWISE_LEAST_SQUARES
    if response and response.kind == "choice":
        # Choices say little, so that all of a subject's can have minima that a half lacks.
        effort = replace(effort, afresh=True)

    if depth == "quick":
        return Effort(max(effort.points // 16, 16), 1, anywhere=0, altered=0, minima=1)
    if depth == "deep":
        centres, points, rounds, radius = effort.clouds
        return Effort(
            points=8 * effort.points,
            starts=4 * effort.starts,
            apart=0.8 * effort.apart,
            clouds=Clouds(4 * centres, 2 * points, rounds + 2, radius),
            anywhere=4 * effort.anywhere,
            altered=4 * effort.altered,
            minima=3 * effort.minima,
            afresh=True,
        )
    return effort
