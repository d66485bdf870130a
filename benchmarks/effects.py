"""How often effects are found that are and are not there, and how often intervals cover.

    python benchmarks/effects.py [SUBJECTS] [HAND ..]

A subject's fit depends on no one else's. So each kind of subject is simulated and fitted once, 400
times by default, and experiments are drawn from those pools. It takes about five CPU-minutes.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measure import header, row

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from experiments import CHOOSERS, LEARNERS, RESPONSES, Pool
from hands import HANDS

ALTERNATING = np.array([0, 1] * 3)


def percent(*shares):
    return [f"{100 * share:.1f}" for share in shares]


def spread(shares):
    return f"{100 * np.mean(shares):.1f} ({100 * np.min(shares):.1f} to {100 * np.max(shares):.1f})"


def measured(hand, subjects, folder):
    def pool(name, **options):
        return Pool.of(hand, subjects, folder / f"{hand}-{name}", **options)

    # Where only the fit to all trials is used, two folds save time.
    plain, faster = pool("plain"), pool("faster", factor=1.3, folds=2)
    varied = pool("varied", conditions="ababab", factor=1.3**ALTERNATING, folds=2)
    others = [name for name in plain.parameters if name != "learning_rate"]
    hands_only = ["", "", ""]
    if hand not in RESPONSES:
        slow, quick = pool("slow", pace=0, folds=2), pool("quick", pace=1, folds=2)
        paced = pool("paced", conditions="ababab", pace=ALTERNATING)
        hands_only = percent(slow.found_against(quick), paced.found_within(), paced.found_gain())
    hazards = pool("hmm", learner="hmm")
    covered = {name: plain.coverage(name) for name in others if hand in RESPONSES}
    return [
        *hands_only,
        *percent(varied.found_within()),
        spread([varied.found_within(name) for name in others]),
        spread([plain.found_against(faster, name) for name in others]),
        *percent(*(each.coverage(LEARNERS[each.learner][1]) for each in (plain, hazards))),
        spread(list(covered.values())) if covered else "",
    ]


if __name__ == "__main__":
    count, *named = sys.argv[1:] or ["400"]
    print("Per cent of experiments with p < 0.05, uncorrected; and of intervals that cover.")
    header(
        "hand",
        "groups differ in hands",
        "conditions differ in hands",
        "and varying predicts better",
        "rate x 1.3 within: power",
        "and other parameters",
        "rate x 1.3 between: other parameters",
        "learning_rate covered",
        "hazard covered",
        "response's covered",
    )
    with TemporaryDirectory() as scratch:
        for each in named or [*RESPONSES, *HANDS, *CHOOSERS]:
            row(each, *measured(each, int(count), Path(scratch)))
