"""Effects through whole runs, on subjects whose hands the response model does not describe."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from experiments import Pool, experiment
from scipy import stats

import problearn
from problearn.runs.ranking import subject_errors

ALTERNATING = np.array([0, 1] * 3)


def run(data, out="run", **options):
    return problearn.run(data, ["delta_rule"], out=out, jobs=1, **{"score": "likelihood"} | options)


def test_a_run_finds_and_writes_a_rate_that_differs_by_condition():
    data, _ = experiment("threshold", 12, conditions="ababab", factor=1.3**ALTERNATING)
    result = run(data, vary="learning_rate", folds=3)
    table, gain = problearn.effects("run"), problearn.varying_gain(result)
    pd.testing.assert_frame_equal(pd.read_csv("run/effects.csv"), table)
    pd.testing.assert_frame_equal(pd.read_csv("run/varying_gain.csv"), gain)
    rate = table.iloc[0]
    assert list(rate[2:5]) == ["learning_rate", "condition", "log(b / a)"]
    assert rate["low"] < np.log(1.3) < rate["high"] and rate["p_holm"] < 0.001
    shared, varied = (
        subject_errors(folds, "likelihood")["delta_rule"]
        for folds in (result.shared_likelihood, result.likelihood)
    )
    paired = stats.ttest_rel(shared, varied)
    assert gain.loc[0, ["low", "high", "p"]].to_list() == pytest.approx(
        [*paired.confidence_interval(), paired.pvalue]
    )
    assert gain.loc[0, "low"] > 0
    fitted = result.likelihood_parameters.query("fold == 0").groupby("subject").size()
    assert result.learners["free_parameters"].tolist() == fitted.unique().tolist()


def test_pooling_does_not_change_the_effects():
    data, _ = experiment("habitual", 8, groups="pq" * 4)
    pooled = problearn.effects(run(data, "pooled", pooling="group"))
    assert len(pooled) == 5 and pooled.equals(problearn.effects(run(data)))


def test_a_stale_table_goes_and_a_stranger_s_stays():
    data, _ = experiment("sluggish", 4, size=(2, 40), groups="ppqq")
    path = (folder := run(data, out=None).folder) / "effects.csv"
    assert path.exists() and not (folder / "varying_gain.csv").exists()
    assert run(data, out=None, score="mse").folder == folder and not path.exists()
    path.write_text("my own notes\n")
    run(data, out=None, score="mse")
    with pytest.raises(problearn.InputError, match="that this run did not write"):
        run(data, out=None)
    assert path.read_text() == "my own notes\n"
    assert problearn.effects(run(replace(data, groups=None))).empty
    assert not Path("run/effects.csv").exists()


@pytest.mark.parametrize("hand", ["sluggish", "habitual"])
def test_hands_that_differ_are_not_taken_for_learning(hand):
    """Small pools give rough rates. benchmarks/effects.py measures them."""
    paced = Pool.of(hand, 120, "paced", folds=3, conditions="ababab", pace=ALTERNATING)
    slow, quick = (Pool.of(hand, 120, f"pace{pace}", folds=2, pace=pace) for pace in (0, 1))
    assert max(paced.found_within(), paced.found_gain(), slow.found_against(quick)) <= 0.07
    assert paced.found_within("readiness" if hand == "sluggish" else "stickiness") > 0.8


def test_twenty_subjects_show_a_rate_that_is_three_tenths_higher():
    pool = Pool.of("distracted", 60, "run", folds=3, conditions="ababab", factor=1.3**ALTERNATING)
    assert pool.found_within() >= 0.8
