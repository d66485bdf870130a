"""What ten times the subjects, trials, cues or conditions cost, by both scores."""

import shutil
import sys

from measure import PROBLEARN, cost, header, row

MODELS = "hmm,vkf,delta_rule"
#: Subjects, sessions, trials a session, cues and conditions.
CASES = (
    (30, 10, 100, 1, 1),
    (300, 10, 100, 1, 1),
    (30, 10, 1000, 1, 1),
    (30, 10, 1000, 10, 1),
    (30, 10, 100, 1, 2),
    (30, 50, 100, 1, 10),
)
# In a process of its own, so that its memory does not count against the commands after it.
SIMULATE = """
import dataclasses, sys, problearn
subjects, sessions, trials, cues, conditions = map(int, sys.argv[1:])
design = dataclasses.replace(
    problearn.TASKS["foucault"], sessions=sessions * cues, trials=trials // cues
)
table = problearn.simulate("hmm", design, subjects=subjects, response="step")
stream = table["session"].astype(int) - 1
table = table[["subject", "trial", "outcome", "estimate"]].assign(session=stream // cues)
if cues > 1:
    table = table.assign(cue=stream % cues, trial=(table["trial"] - 1) * cues + stream % cues)
    table = table.sort_values(["subject", "session", "trial"])
if conditions > 1:
    table["condition"] = table["session"] % conditions
table.to_parquet("data.parquet")
"""


def main():
    header("subjects × sessions × trials", "cues", "conditions", "CPU-s", "MiB", "CPU-µs a trial")
    for subjects, sessions, trials, cues, conditions in CASES:
        cost(sys.executable, "-c", SIMULATE, subjects, sessions, trials, cues, conditions)
        options = "--models", MODELS, "--folds", 10, "--timing", "after", "--no-report"
        vary = ("--vary", "learning_rate") * (conditions > 1)
        taken = cost(*PROBLEARN, "run", "data.parquet", *options, *vary, "--out", "run")
        each = taken.cpu / (subjects * sessions * trials) * 1e6
        size = f"{subjects:,} × {sessions} × {trials:,}"
        row(size, cues, conditions, f"{taken.cpu:.1f}", f"{taken.mebibytes:.0f}", f"{each:.0f}")
        shutil.rmtree("run")
