"""Made-up experiments for the tests of the table reader."""

import numpy as np
import pandas as pd

from problearn.data.table.options import TableOptions
from problearn.data.table.reader import read_table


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
