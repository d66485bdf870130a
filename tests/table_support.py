"""Made-up experiments for the tests of the table reader."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from problearn.data.outcomes import simulate_task
from problearn.data.table.options import TableOptions
from problearn.data.table.reader import read_table
from problearn.data.tasks import TASKS


def read(source, **options):
    return read_table(source, TableOptions(**options))


def experiment(subjects=4, sessions=2, trials=60, cues=1, choices=False, seed=0):
    """Noisy delta-rule learners, with a belief for each cue that starts afresh in each session."""
    rng, rows = np.random.default_rng(seed), []
    for subject in range(1, subjects + 1):
        rate = rng.uniform(0.15, 0.35)
        for session in range(1, sessions + 1):
            belief, chance = np.full(cues, 0.5), rng.choice([0.15, 0.85], cues)
            for trial, cue in enumerate(rng.integers(cues, size=trials), 1):
                chance[cue] = 1 - chance[cue] if rng.random() < 0.06 else chance[cue]
                outcome = int(rng.random() < chance[cue])
                choice = float(belief[cue] + rng.logistic(0, 0.1) > 0.5)
                belief[cue] += rate * (outcome - belief[cue])
                rating = round(min(max(belief[cue] + rng.normal(0, 0.03), 0), 1), 2)
                response = choice if choices else rating
                rows.append((subject, session, trial, "ABCD"[cue], outcome, response, chance[cue]))
    response = "choice" if choices else "estimate"
    names = ["subject", "session", "trial", "cue", "outcome", response, "true_probability"]
    frame = pd.DataFrame(rows, columns=names)
    return frame if cues > 1 else frame.drop(columns="cue")


def smoothed(values, rate):
    return 0.5 + lfilter([rate], [1, rate - 1], values - 0.5)


def delayed(values):
    return np.column_stack([np.full(len(values), 0.5), values[:, :-1]])


def held(values, moves):
    """The slider stays where it was last moved to."""
    last_move = np.maximum.accumulate(moves * np.arange(values.shape[1]), axis=1)
    return np.take_along_axis(values, last_move, axis=1)


def stepped(values, threshold):
    """The slider moves only once the belief is far enough from it."""
    report = values.copy()
    for trial in range(1, values.shape[1]):
        stays = abs(values[:, trial] - report[:, trial - 1]) < threshold
        report[stays, trial] = report[stays, trial - 1]
    return report


RESPONDERS = {
    "prompt": lambda belief, rng: belief,
    "lagging": lambda belief, rng: smoothed(belief, rng.uniform(0.1, 0.6)),
    "holding": lambda belief, rng: held(belief, rng.random(belief.shape) < rng.uniform(0.05, 0.3)),
    "stepping": lambda belief, rng: stepped(belief, rng.uniform(0.05, 0.2)),
    "lagging and holding": lambda belief, rng: RESPONDERS["holding"](
        RESPONDERS["lagging"](belief, rng), rng
    ),
    "sometimes late": lambda belief, rng: np.where(
        rng.random(belief.shape) < rng.uniform(0.3, 0.7), delayed(belief), belief
    ),
    "nearly always late": lambda belief, rng: np.where(
        rng.random(belief.shape) < 0.9, delayed(belief), belief
    ),
    "before": lambda belief, rng: delayed(belief),
}
SLOW = [kind for kind in RESPONDERS if kind not in ("prompt", "nearly always late", "before")]


def responders(kinds, seed=0, task="foucault", reported=1.0):
    """Noisy delta-rule learners, one for each kind of responder named."""
    rng = np.random.default_rng(seed)
    data = simulate_task(TASKS[task], len(kinds), seed)
    outcomes = data.outcome.reshape(len(kinds), -1, TASKS[task].trials)
    reports = [
        RESPONDERS[kind](smoothed(seen, rng.uniform(0.05, 0.3)), rng)
        for kind, seen in zip(kinds, outcomes, strict=True)
    ]
    estimate = np.clip(np.ravel(reports) + rng.normal(0, 0.02, outcomes.size), 0, 1)
    return replace(data, estimate=np.where(rng.random(outcomes.size) < reported, estimate, np.nan))
