"""Ways to turn beliefs into slider reports that no response model of problearn describes.

Each hand takes aims with a row a session, a pace for each row from 0 (slowest) to 1 (quickest),
and a random generator. It starts at 0.5.
"""

import numpy as np


def _rate(pace):
    return 0.25 + 0.45 * pace


def _followed(aims, move):
    """Positions after `move(position, aim)` on every trial."""
    positions, position = np.empty_like(aims), np.full(len(aims), 0.5)
    for trial, aim in enumerate(aims.T):
        positions[:, trial] = position = np.clip(move(position, aim), 0, 1)
    return positions


def drifting(aims, pace, rng):
    """Closes a share of the gap on every trial, and adds noise that wanders."""
    lagged = _followed(aims, lambda position, aim: position + _rate(pace) * (aim - position))
    noise = rng.normal(0, 0.045, aims.shape)
    for trial in range(1, aims.shape[1]):
        noise[:, trial] += 0.8 * noise[:, trial - 1]
    return lagged + noise


def threshold(aims, pace, rng):
    """Jumps to about the aim when the gap exceeds a threshold that varies."""

    def move(position, aim):
        limit = rng.gamma(3, (0.15 - 0.11 * pace) / 3)
        return np.where(abs(aim - position) > limit, rng.normal(aim, 0.06), position)

    return _followed(aims, move)


def sluggish(aims, pace, rng):
    """Now and then, whatever the gap, closes most of it."""

    def move(position, aim):
        landing = rng.normal(position + 0.6 * (aim - position), 0.05)
        return np.where(rng.random(len(aim)) < _rate(pace), landing, position)

    return _followed(aims, move)


def nudging(aims, pace, rng):
    """Presses arrow keys: up to three steps of one size, toward an aim that it misjudges."""
    press = 0.02 + 0.03 * pace

    def move(position, aim):
        presses = np.trunc((rng.normal(aim, 0.06) - position) / (2 * press))
        return position + press * np.clip(presses, -3, 3)

    return _followed(aims, move)


def distracted(aims, pace, rng):
    """Attends in bouts, and then prefers multiples of 0.05. Between bouts it lets go."""
    attending = np.ones(len(aims), bool)

    def move(position, aim):
        attending[:] = rng.random(len(aim)) < np.where(attending, 0.8, 0.1 + 0.3 * pace)
        landing = aim + 0.05 * rng.standard_t(4, len(aim))
        liked = np.where(rng.random(len(aim)) < 0.7, np.round(landing * 20) / 20, landing)
        return np.where(attending, liked, position)

    return _followed(aims, move)


def springy(aims, pace, rng):
    """A mass on a spring: it gathers speed, overshoots, and sticks when the pull is weak."""
    speed = np.zeros(len(aims))

    def move(position, aim):
        speed[:] = 0.35 * speed + _rate(pace) * (rng.normal(aim, 0.08) - position)
        speed[abs(speed) < 0.03] = 0
        return position + speed

    return _followed(aims, move)


def clocked(aims, pace, rng):
    """Looks up at fairly regular intervals, and half of the time acts on the trial before."""
    wait, earlier = np.zeros(len(aims)), np.full(len(aims), 0.5)

    def move(position, aim):
        target, due = np.where(rng.random(len(aim)) < 0.5, earlier, aim), wait <= 0
        wait[:] = np.where(due, rng.binomial(5, 0.8 - 0.6 * pace), wait - 1)
        earlier[:] = aim
        reach = rng.lognormal(-0.15, 0.3, len(aim))
        return np.where(due, rng.normal(position + reach * (target - position), 0.03), position)

    return _followed(aims, move)


HANDS = {hand.__name__: hand for hand in (drifting, threshold, sluggish, nudging, distracted)}
#: For benchmarks/true_learner.py alone. No response model, and no test, may be tuned on these.
HELD_OUT = {hand.__name__: hand for hand in (springy, clocked)}


def reports(hand, beliefs, rng, *, pace=None, gamma=None, step=0.01):
    """Slider reports with the shape of `beliefs`, which is (subjects, sessions, trials).

    `hand` is a name in `HANDS`, or a function. `pace`, and `gamma`, the slope of the aim on the
    belief in log odds, are drawn for each subject unless given, as numbers or as arrays that
    broadcast to (subjects, sessions).
    """
    subjects, sessions, trials = beliefs.shape
    drawn = rng.random((subjects, 1)), rng.uniform(0.7, 1.2, (subjects, 1))
    pace, gamma = (
        np.broadcast_to(own if given is None else given, (subjects, sessions)).ravel()
        for given, own in zip((pace, gamma), drawn)
    )
    beliefs = np.clip(beliefs.reshape(-1, trials), 0, 1)
    ones, zeros = beliefs ** gamma[:, None], (1 - beliefs) ** gamma[:, None]
    positions = HANDS.get(hand, hand)(ones / (ones + zeros), pace, rng)
    return (
        (np.round(np.clip(positions, 0, 1) / step) * step).round(12).reshape(-1, sessions, trials)
    )
