"""A quick version of benchmarks/true_learner.py."""

import runpy
from dataclasses import replace
from pathlib import Path

import hands
import numpy as np
import pytest

import problearn

BENCHMARK = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "true_learner.py"))


def test_the_likelihood_names_the_learner_where_least_squares_does_not():
    design = replace(problearn.TASKS["foucault"], sessions=6)
    study = BENCHMARK["Study"](
        10, design, BENCHMARK["PAIR"], subjects=12, models="hmm,delta_rule,pid", seed=500
    )
    scored = [row for cohort in study.plan() for row in BENCHMARK["scored"](study, *cohort)]
    rows = [BENCHMARK["judged"](row) for row in scored]
    assert {row["hand"] for row in rows} == {*hands.HANDS}
    events = ["true_kept", "wrong_alone", "other_of_pair_out"]
    shares = BENCHMARK["events"](rows).astype(dict.fromkeys(events, float)).groupby("score")[events]
    likelihood, mse = (shares.mean().loc[score] for score in ("likelihood", "mse"))
    assert likelihood["true_kept"] >= 0.9 and likelihood["wrong_alone"] == 0
    assert likelihood["other_of_pair_out"] >= 0.8
    assert mse["wrong_alone"] >= 0.3


@pytest.mark.parametrize("hand", hands.HANDS)
def test_a_quick_hand_keeps_closer_to_the_belief(hand):
    beliefs = np.tile(np.repeat([0.2, 0.8], 10), (2, 100, 3))
    pace = np.array([[0.0], [1.0]])
    reports = hands.reports(hand, beliefs, np.random.default_rng(0), pace=pace, gamma=1)
    slow, quick = abs(reports - beliefs).mean(axis=(1, 2))
    assert quick < slow < 0.3
