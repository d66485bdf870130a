"""A learner that holds its estimate until the evidence rejects it.

Parameter sets advance together, because on any trial many of them ask for the same odds.
Beta counts are stored doubled, which makes them whole numbers that can index tables.
"""

import math
from collections.abc import Mapping

import numpy as np
from numba import njit

from problearn.jit import cached_njit
from problearn.models.declaration import Parameter, Published, SessionModel, Setting

JEFFREYS = 1  # the doubled count of a Beta(1/2, 1/2) prior
UNIFORM = 2  # and of Beta(1, 1)
MEMO_SIZE = 1024
ESTIMATE, CHANGES, RUN_LENGTH = range(3)
#: An unsigned index spares the check for one that counts from the end.
u64 = np.uint64


class ChangePoint(SessionModel):
    """Tests its estimate against the evidence, and adds, moves or drops a change to explain it."""

    citation = "Gallistel, Krishan, Liu, Miller & Latham 2014"
    tracks_volatility = True
    vectorized = True
    after = ("changes", "run_length")
    published = Published(
        lagged=True,
        settings={"as_published": True},
        bounds={"evidence_threshold": (0.01, 2), "odds_threshold": (0.001, 20)},
    )

    evidence_threshold = Parameter(
        0.01, 10, log=True, smooth=False, meaning="nats that prompt a test", plausible=(0.1, 2)
    )
    odds_threshold = Parameter(
        1e-3,
        100,
        log=True,
        focus=(2, 0.5),
        smooth=False,
        meaning="odds that add a change",
        plausible=(0.5, 20),
    )
    as_published = Setting(
        False, "clip the evidence, round halves to even, and stop 20 trials before the end"
    )

    def estimates(self, outcomes: np.ndarray) -> np.ndarray:
        return self.follow(outcomes, ESTIMATE)

    def latents(self, outcomes: np.ndarray) -> Mapping[str, np.ndarray]:
        return {
            "changes": self.follow(outcomes, CHANGES),
            "run_length": self.follow(outcomes, RUN_LENGTH),
        }

    def follow(self, outcomes: np.ndarray, wanted: int) -> np.ndarray:
        ones = np.concatenate([[0], np.cumsum(outcomes)]).astype(np.int64)
        return _follow(
            ones, self.evidence_threshold, self.odds_threshold, self.as_published, wanted
        ).T


@cached_njit(nogil=True, error_model="numpy")
def _follow(
    ones: np.ndarray,
    evidence_thresholds: np.ndarray,
    odds_thresholds: np.ndarray,
    as_published: bool,
    wanted: int,
) -> np.ndarray:
    """The wanted variable with shape (trials, sets). `ones[t]` counts the ones up to trial t."""
    trials, sets = len(ones) - 1, len(evidence_thresholds)
    result = np.empty((trials, sets))
    # A count is at most a stored pair plus a window, and doubled.
    halves = np.arange(4 * trials + 8) / 2
    log_of, counts, ratios = np.log(halves), ones * 2.0, np.empty(trials)
    n_log_n = halves[::2] * log_of[::2]
    n_log_n[0] = 0.0

    changes = np.zeros(sets, np.int64)
    boundaries = np.empty((trials // 2 + 2, sets, 3), np.int32)  # its trial, and its stored pair
    boundaries[0, :, 0], boundaries[0, :, 1:] = 0, JEFFREYS
    pairs = np.full((sets, 2), JEFFREYS)
    # The last change, and the ones before it. Floats, so that the screening runs on vectors.
    last, ones_before, estimate = np.zeros(sets), np.zeros(sets), np.full(sets, 0.5)
    never = trials + 1.0
    first_test = np.full(sets, never if as_published and trials <= 20 else 1.0)
    suspect, suspects = np.empty(sets, np.uint64), np.empty(sets, np.uint64)
    # This trial's tests, by their window and prior: the key, the odds' ratio and the change.
    memo_keys, memo_ratios, memo_changes = (
        np.full((MEMO_SIZE, 2), -1),
        np.empty(MEMO_SIZE),
        np.empty(MEMO_SIZE, np.int64),
    )

    def test(start: int, t: int, a: int, b: int) -> tuple[float, int]:
        """A closure, since passing the arrays would count references to them on every call."""
        slot = u64((start * 131 + a * 31 + b * 7) & (MEMO_SIZE - 1))
        window, prior = start << 32 | t, a << 32 | b
        if (memo_keys[slot, 0] != window) | (memo_keys[slot, 1] != prior):
            memo_keys[slot, 0], memo_keys[slot, 1] = window, prior
            memo_ratios[slot], place = _test(counts[start : t + 1], a, b, ratios)
            memo_changes[slot] = start + _nearest(place, as_published)
        return memo_ratios[slot], memo_changes[slot]

    for t in range(1, trials + 1):
        seen = ones[t]
        _screen(t, seen, last, ones_before, estimate, evidence_thresholds, first_test, suspect)
        count = u64(0)
        for index in range(sets):
            suspects[count] = index
            count += suspect[index]

        for i in suspects[:count]:
            k, start, a, b = changes[i], int(last[i]), pairs[i, 0], pairs[i, 1]
            n, hits = t - start, seen - int(ones_before[i])
            log_one = log_of[u64(a)] - log_of[u64(a + b)]
            log_zero = log_of[u64(b)] - log_of[u64(a + b)]
            fit = n_log_n[u64(hits)] + n_log_n[u64(n - hits)] - n_log_n[u64(n)]
            evidence = fit - hits * log_one - (n - hits) * log_zero
            if as_published and hits * (n - hits) == 0:
                # What clipping the observed share to 1e-9 from 0 or 1 does to the evidence.
                lean = log_one - log_zero if hits else log_zero - log_one
                evidence += 1e-9 * n * (math.log(1e-9) - 1 + lean)
            if not evidence > evidence_thresholds[i]:
                continue

            prior_odds = (k + 1) / (t - k)
            ratio, change = test(start, t, a, b)
            odds = prior_odds * ratio
            a = b = UNIFORM
            first_test[i] = t + 2
            added = odds > odds_thresholds[i]
            if added:
                k, start = k + 1, change
            elif odds < odds_thresholds[i] and k >= 1:
                start = boundaries[u64(k - 1), i, 0]
                ratio, change = test(start, t, JEFFREYS, JEFFREYS)
                if prior_odds * ratio < odds_thresholds[i]:
                    k -= 1
                    a, b = boundaries[u64(k), i, 1], boundaries[u64(k), i, 2]
                else:
                    start = change
            else:
                first_test[i] = t + 1

            hits = seen - ones[u64(start)]
            a, b = a + 2 * hits, b + 2 * (t - start - hits)
            changes[i], boundaries[u64(k), i, 0], pairs[i, 0], pairs[i, 1] = k, start, a, b
            last[i], ones_before[i], estimate[i] = start, seen - hits, a / (a + b)
            if added:
                boundaries[u64(k), i, 1], boundaries[u64(k), i, 2] = a, b
            if as_published and trials - start <= 20:
                first_test[i] = never

        source = (
            estimate if wanted == ESTIMATE else changes * 1.0 if wanted == CHANGES else t - last
        )
        row = result[t - 1]
        for index in range(sets):
            row[index] = source[index]
    return result


@njit(error_model="numpy")
def _screen(
    t: int,
    ones: int,
    last: np.ndarray,
    ones_before: np.ndarray,
    estimate: np.ndarray,
    thresholds: np.ndarray,
    first_test: np.ndarray,
    suspect: np.ndarray,
) -> None:
    """Mark the sets whose evidence might pass its threshold, by bounds that need no logarithm.

    KL(p, q) is at most (p - q)^2 over q (1 - q), and also over twice the smaller of that and
    p (1 - p).
    """
    for i in range(len(suspect)):
        n, hits, q = t - last[i], ones - ones_before[i], estimate[i]
        expected, observed = n * n * q * (1 - q), hits * (n - hits)
        divisor = max(expected, 2 * min(expected, observed))
        passes = 1.000001 * n * (hits - n * q) ** 2 >= thresholds[i] * divisor
        suspect[i] = passes & (t >= first_test[i])


@njit(inline="always")
def _nearest(place: float, halves_to_even: bool) -> int:
    # Exact halves are common in short windows, and rounding must not decide them.
    up = int(place + 0.5 + 1e-9)
    return up - 1 if halves_to_even and up % 2 == 1 and up - place > 0.5 - 1e-9 else up


@njit(error_model="numpy")
def _test(counts: np.ndarray, a: int, b: int, ratios: np.ndarray) -> tuple[float, float]:
    """The likelihood of a change in a window over that of none, and its mean place there."""
    trials = len(counts) - 1
    # Moving the split back by a trial takes that trial from the left Beta to the right one.
    # What that does to the likelihood has a loop of its own, which runs on vectors.
    for split in range(trials):
        before = 2.0 * np.int32(split)
        left_ones, left = a - counts[0] + counts[split], a + b + before
        right_ones = JEFFREYS + counts[trials] - counts[split + 1]
        right = 2 * (JEFFREYS + trials - 1) - before
        one = counts[split + 1] > counts[split]
        left_alike = left_ones if one else left - left_ones
        right_alike = right_ones if one else right - right_ones
        ratios[split] = right_alike * left / (right * left_alike)

    # Two splits at a time, which halves the chain of products that wait on each other.
    likelihood = unsplit = total = 1.0
    moment = place = float(trials)
    ratios[0] = 0.0
    for split in range(trials - 1, 0, -2):
        later, earlier = ratios[u64(split)], ratios[u64(split - 1)]
        first, likelihood = likelihood * later, likelihood * (later * earlier)
        place -= 2
        both = first + likelihood
        total += both
        moment += place * both + first
        if total > 1e200:
            likelihood, unsplit = likelihood / total, unsplit / total
            moment, total = moment / total, 1.0
    return total / unsplit, moment / total
