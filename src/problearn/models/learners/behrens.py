"""A probability r, whose volatility v drifts at a pace k; all three are inferred on a grid.

    r' ~ Beta(1 + r exp(-v), 1 + (1 - r) exp(-v))        v' ~ Normal(v, exp(k)^2)

The priors are uniform, and v is reflected at the ends of its range.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from problearn.models.declaration import SessionModel, Setting

VOLATILITIES = (-math.log(1000), -math.log(2))
PACES = (math.log(0.005), math.log(5))
# Keeps every product clear of subnormal numbers, which are slow.
_LEAST_CHANCE = 1e-30


class Behrens(SessionModel):
    """Infers the probability, how fast it drifts, and how fast that changes."""

    citation = "Behrens, Woolrich, Walton & Rushworth 2007"
    family = "bayesian"
    tracks_volatility = True
    vectorized = True
    after = ("uncertainty", "update_size", "volatility")

    probability_points = Setting(48, "grid points for the probability", range(2, 201))
    volatility_points = Setting(12, "grid points for the volatility", range(2, 65))
    pace_points = Setting(6, "grid points for the volatility's rate of change", range(1, 33))

    def estimates(self, outcomes: np.ndarray) -> np.ndarray:
        return self.follow(outcomes, latents=False)[0]

    def latents(self, outcomes: np.ndarray) -> Mapping[str, np.ndarray]:
        return dict(zip(self.after, self.follow(outcomes, latents=True)[1:]))

    def follow(self, outcomes: np.ndarray, latents: bool) -> np.ndarray:
        """The estimate and perhaps the latent variables, with shape (outputs, sets, trials)."""
        grid = _grid(self.probability_points, self.volatility_points, self.pace_points)
        beliefs = np.broadcast_to(self.first_belief, self.sets)
        distinct, which = np.unique(beliefs, return_inverse=True)
        sequence = outcomes.astype(np.uint8).tobytes()
        # A fitted first belief seldom comes again, so it would only crowd out the rest.
        run = _outputs if latents or np.ndim(self.first_belief) else _remembered_outputs
        found = [run(grid, sequence, belief, latents) for belief in distinct]
        return np.moveaxis(np.array(found), 2, 0)[:, which]


@dataclass(frozen=True, eq=False)
class _Grid:
    edges: np.ndarray
    probabilities: np.ndarray
    volatilities: np.ndarray
    probability_steps: np.ndarray  # (volatility, from, to)
    volatility_steps: np.ndarray  # (pace, to, from)


def _middles(low: float, high: float, count: int) -> np.ndarray:
    return low + (high - low) * (np.arange(count) + 0.5) / count


@cache
def _grid(probability_points: int, volatility_points: int, pace_points: int) -> _Grid:
    # A Beta's width is the same everywhere on an arcsine scale, so even cells there waste none.
    edges = np.sin(np.linspace(0, math.pi / 2, probability_points + 1)) ** 2
    r = np.sin(_middles(0, math.pi / 2, probability_points)) ** 2
    v = _middles(*VOLATILITIES, volatility_points)
    divergence = np.outer(r, np.log(r)) + np.outer(1 - r, np.log(1 - r))
    divergence -= divergence.diagonal()[:, None]
    drift = np.exp(np.exp(-v)[:, None, None] * divergence) * np.diff(edges)
    drift /= drift.sum(axis=2, keepdims=True)

    # Diffusion between cells has the right variance even when a step is far smaller than a cell.
    gaps = np.diff(np.eye(volatility_points), axis=0) / (v[1] - v[0])
    rates, modes = np.linalg.eigh(gaps.T @ gaps)
    variances = np.exp(2 * _middles(*PACES, pace_points))
    walk = (modes * np.exp(-np.outer(variances, rates) / 2)[:, None]) @ modes.T
    return _Grid(edges, r, v, np.maximum(drift, _LEAST_CHANCE), np.maximum(walk, _LEAST_CHANCE))


def _outputs(grid: _Grid, outcomes: bytes, first_belief: float, latents: bool) -> np.ndarray:
    return np.array(list(_filter(grid, outcomes, first_belief, latents)))


# A fit keeps a learner's estimates only within one descent. These have no parameter, so they also
# serve every other descent, fold, score and stage.
_remembered_outputs = lru_cache(maxsize=8192)(_outputs)


def _filter(
    grid: _Grid, outcomes: bytes, first_belief: float, latents: bool
) -> Iterator[tuple[float, ...]]:
    from scipy.special import betainc

    r, paces = grid.probabilities, len(grid.volatility_steps)
    first = np.diff(betainc(2 * first_belief, 2 * (1 - first_belief), grid.edges))
    mass = np.tile(first, (paces, len(grid.volatilities), 1))
    walked, cells = np.empty_like(mass), mass.reshape(-1, len(r))
    ones, likelihoods = np.ones(len(cells)), (1 - r, r)
    for outcome in outcomes:
        prior, likelihood = ones @ cells, likelihoods[outcome]
        weights = likelihood / (prior @ likelihood)
        cells *= weights
        posterior = prior * weights
        mean = posterior @ r
        if latents:
            yield (
                mean,
                math.sqrt(posterior @ (r - mean) ** 2),
                posterior @ np.log(weights * prior.sum()),
                mass.sum(axis=(0, 2)) @ grid.volatilities,
            )
        else:
            yield (mean,)
        np.matmul(grid.volatility_steps, mass, out=walked)
        np.matmul(walked.swapaxes(0, 1), grid.probability_steps, out=mass.swapaxes(0, 1))
