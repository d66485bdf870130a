"""Standings on runs whose held-out losses are written out."""

import numpy as np
import pandas as pd
import pytest
from analysis.synthetic import make_dataset, make_model, make_run

from problearn.analysis.inference import ratio_intervals
from problearn.analysis.inputs import Unavailable
from problearn.analysis.standings import standings
from problearn.report.figures.standings import plot_standings
from problearn.report.standings_report import standings_findings, write_standings_report

SUBJECTS = 8


def run_with(gains, citations=None, **fields):
    """`gains[dataset][model]` is the nats gained over constant, on average over subjects."""
    generator, rows = np.random.default_rng(0), []
    for name, own in gains.items():
        base = generator.uniform(1, 3, SUBJECTS)
        for model, gain in own.items():
            noise = 0.002 * generator.normal(size=SUBJECTS) * (model != "constant")
            for subject, loss in enumerate(base - gain + noise - noise.mean()):
                status = "failed" if np.isnan(loss) else "ok"
                rows.append((name, model, f"s{subject}", 1, loss, loss, 10, status))
    columns = ["dataset", "model", "subject", "fold", "train_loss", "test_loss", "n_test", "status"]
    cited = citations or {}
    datasets = [make_dataset(name, SUBJECTS, (5,), citation=cited.get(name, "")) for name in gains]
    models = {model: (0.2, make_model(model)) for own in gains.values() for model in own}
    folds = pd.DataFrame(rows, columns=columns)
    return make_run(datasets, models, scored_by=("likelihood",), likelihood=folds, **fields)


GAINS = {
    "one": {"constant": 0, "steady": 0.8, "special": 1.0, "poor": -0.1},
    "two": {"constant": 0, "steady": 0.1, "special": 0.05, "poor": 0.02},
    "three": {"constant": 0, "steady": 0.36, "special": 0.4, "poor": 0.2},
}


def test_a_share_is_of_the_datasets_own_gap_and_datasets_count_equally():
    result = standings(run_with(GAINS))
    expected = [[0.8, 1, 0.9], [1, 0.5, 1], [-0.1, 0.2, 0.5]]
    assert list(result.wide().index) == ["steady", "special", "poor"]
    np.testing.assert_allclose(result.wide(), expected)
    np.testing.assert_allclose(result.overall["share"], np.mean(expected, axis=1))
    np.testing.assert_allclose(result.overall["least"], [0.8, 0.5, -0.1])
    np.testing.assert_allclose(result.datasets["gap"], [1, 0.1, 0.4])
    assert list(result.overall["datasets_led"]) == [1, 2, 0]
    assert list(result.overall["datasets_ruled_out"]) == [2, 1, 3]
    assert "Every learner is ruled out somewhere" in standings_findings(result)[0]


def test_the_dataset_left_out_takes_no_part_in_the_choice():
    result = standings(run_with(GAINS))
    assert list(result.generality["chosen"]) == ["steady", "special", "steady"]
    np.testing.assert_allclose(result.generality["share"], [0.8, 0.5, 0.9])
    assert "leads in 0 of 3, and is ruled out in 3" in standings_findings(result)[1]


def test_a_twin_from_the_same_study_is_named_and_left_out_too():
    twins = {"main": GAINS["two"], "pilot": GAINS["two"], "other": GAINS["one"]}
    result = standings(run_with(twins, {"main": "A 2020", "pilot": "A 2020", "other": "B 2021"}))
    table = result.generality[["chosen", "same_study", "chosen_without_them"]]
    assert table.to_numpy().tolist() == [
        ["steady", "pilot", "special"],
        ["steady", "main", "special"],
        ["steady", "", ""],
    ]
    assert "changes 2 of those 2 choices" in standings_findings(result)[1]


def test_a_study_that_is_alone_in_the_run_cannot_be_left_out():
    twins = {"main": GAINS["two"], "pilot": GAINS["two"]}
    result = standings(run_with(twins, dict.fromkeys(twins, "A 2020")))
    assert standings_findings(result)[1].endswith("so they are not independent tests.")


@pytest.mark.parametrize("lacking", [{"steady": np.nan}, {}], ids=["failed", "not fitted"])
def test_a_model_cannot_lead_by_missing_a_dataset(lacking):
    gains = {"two": GAINS["two"], "hard": {"constant": 0, "special": 0.3, "poor": 0.1} | lacking}
    result = standings(run_with(gains))
    assert list(result.overall["model"]) == ["special", "poor", "steady"]
    assert result.overall["share"].isna().tolist() == [False, False, True]
    assert result.generality["share"].isna().tolist() == [False, True]
    assert "without a mean: steady" in standings_findings(result)[-1]
    assert "–" in [text.get_text() for text in plot_standings(result).axes[0].texts]


def test_a_dataset_without_learning_has_no_shares():
    flat = {"constant": 0, "steady": 1e-5, "special": -0.1, "poor": -0.2}
    result = standings(run_with({"one": GAINS["one"], "flat": flat}))
    assert list(result.left_out) == ["flat"] and result.generality.empty
    assert "flat is left out. No learner clearly beats" in standings_findings(result)[-1]


def test_what_a_run_lacks_is_named():
    with pytest.raises(Unavailable, match=r"constant.*--models"):
        standings(run_with({"one": {"steady": 0.8, "special": 1.0}}))
    with pytest.raises(Unavailable, match="--score both"):
        standings(make_run(make_dataset()))


@pytest.mark.parametrize("subjects", [10, 40])
def test_intervals_cover_the_true_share_when_gains_are_skewed(subjects):
    generator, cohorts = np.random.default_rng(1), 150
    covered = []
    for _ in range(cohorts):
        best = generator.gamma(3, 0.1, subjects)
        # Each rival keeps 80% of a subject's gain on average, and very little for a few.
        gains = np.column_stack([best, best[:, None] * generator.beta(4, 1, (subjects, 4))])
        ends = ratio_intervals(pd.DataFrame(gains), pd.Series(best)).iloc[1:]
        covered += [*((ends["low"] < 0.8) & (ends["high"] > 0.8))]
    assert 0.91 <= np.mean(covered) <= 0.99


def test_the_page_lies_apart_from_the_runs_and_keeps_names_as_text(tmp_path):
    gains = {"<b>$x$": GAINS["one"], "model": GAINS["two"]}
    page = write_standings_report(standings(run_with(gains, folder=tmp_path)))
    assert page == tmp_path / "standings" / "report.html"
    assert "&lt;b&gt;$x$" in page.read_text(encoding="utf-8")
    saved = pd.read_csv(page.parent / "figures" / "standings.csv")
    np.testing.assert_allclose(saved["share"], [1, 0.8, -0.1, 1, 0.5, 0.2])
