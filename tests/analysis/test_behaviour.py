from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from analysis.synthetic import MODELS, delta_rule, interleaved, make_dataset, make_model, make_run
from scipy import optimize, special, stats

from problearn.analysis import changes, inputs
from problearn.analysis.accuracy import accuracy, calibration, distortion
from problearn.analysis.changes import REPORTS
from problearn.analysis.evidence import effective_trials
from problearn.analysis.sessions import example_sessions, session_errors

RAGGED = [(1, 75, 999), (400, 400), (999,), (75, 1, 300, 600)]


@pytest.fixture(scope="module")
def data():
    return make_dataset(lengths=RAGGED, missing=0.2)


def reported(data):
    return data.to_frame().assign(ideal=delta_rule(data, 0.1)).dropna(subset="estimate")


def test_accuracy_and_distortion_match_scipy(data):
    ideal = delta_rule(data, 0.1)
    correlations, curves = accuracy(data, ideal), distortion(data, ideal)
    for subject, rows in reported(data).groupby("subject"):
        r = stats.pearsonr(rows["ideal"], rows["estimate"]).statistic
        fit, _ = optimize.curve_fit(
            lambda p, delta, gamma: delta * p**gamma / (delta * p**gamma + (1 - p) ** gamma),
            rows["ideal"],
            rows["estimate"],
        )
        assert correlations.loc[subject, "r"] == pytest.approx(r)
        np.testing.assert_allclose(curves.loc[subject], fit, rtol=1e-4)


@pytest.mark.parametrize(("delta", "gamma"), [(1, 1), (0.3, 0.2), (2, 6), (1, -1)])
def test_a_noise_free_distortion_is_recovered(data, delta, gamma):
    ideal = delta_rule(data, 0.1)
    bent = replace(data, estimate=special.expit(np.log(delta) + gamma * special.logit(ideal)))
    np.testing.assert_allclose(distortion(bent, ideal), [[delta, gamma]] * 4, rtol=1e-5)


def test_constant_reports_have_no_correlation(data):
    flat = replace(data, estimate=np.full_like(data.estimate, 0.3))
    assert accuracy(flat, delta_rule(data, 0.1))["r"].isna().all()


def test_calibration_averages_within_subjects_first(data):
    rows = reported(data)
    means = rows.groupby([pd.qcut(rows["ideal"], 8, labels=False), "subject"])["estimate"].mean()
    found = calibration(data, delta_rule(data, 0.1))
    np.testing.assert_allclose(
        found[["report", "sem"]], means.groupby(level=0).agg(["mean", "sem"])
    )


def windows_by_loop(data):
    """A row for each trial of each usable window, found one trial at a time."""
    found = []
    for (subject, _), rows in data.to_frame().groupby(["subject", "session"]):
        p, x, y = rows[["true_probability", "outcome", "estimate"]].to_numpy().T
        for t in range(5, len(p) - 15):
            if p[t] != p[t - 1] and len({*p[t - 5 : t]}) == len({*p[t : t + 16]}) == 1:
                for u in range(t - 5, t + 16):
                    before = y[u - 1] if u else np.nan
                    rate = (
                        (y[u] - before) / (x[u] - before) if abs(x[u] - before) > 0.05 else np.nan
                    )
                    found.append((subject, u - t, p[t - 1], p[t], y[u], rate))
    return pd.DataFrame(found, columns=["subject", "offset", "old", "new", "estimate", "rate"])


def test_update_weights_match_separate_regressions(data):
    weights = (
        windows_by_loop(data)
        .dropna(subset="estimate")
        .groupby(["offset", "subject"])
        .apply(
            lambda rows: pd.Series(
                np.linalg.lstsq(rows[["old", "new"]].assign(one=1), rows["estimate"])[0][:2]
            )
        )
    )
    found = changes.update_weights(make_run(data), "lab", [])
    np.testing.assert_allclose(found["mean"], weights.groupby("offset").mean().T.stack())


def test_a_known_mixture_of_old_and_new_crosses_where_it_should(data):
    late = replace(data, estimate=np.roll(data.true_probability, 3))
    weights = changes.update_weights(make_run(late), "lab")
    assert changes.crossing_offsets(weights)[REPORTS] == 3


def test_learning_rates_match_a_loop_and_the_delta_rule_is_flat(data):
    rates = windows_by_loop(data).groupby(["subject", "offset"])["rate"].mean().unstack()
    baseline = rates.loc[:, :-1].mean(axis=1)
    found = changes.learning_rate_around_changes(make_run(data), "lab")
    mean = found.set_index(["source", "measure"])["mean"].sort_index()
    np.testing.assert_allclose(mean[REPORTS, "rise"], rates.sub(baseline, axis=0).mean())
    np.testing.assert_allclose(mean[REPORTS, "baseline"], baseline.mean())
    np.testing.assert_allclose(mean["delta_rule", "baseline"], 0.1, atol=1e-5)
    np.testing.assert_allclose(mean["delta_rule", "rise"], 0, atol=1e-5)


def test_the_fixed_pace_model_has_a_stage_if_any_does(data):
    staged = {"delta_rule+lag": (0.6, make_model("delta_rule+lag", tracks_volatility=False))}
    assert changes.fixed_pace_model(make_run(data), "lab") == "delta_rule"
    assert changes.fixed_pace_model(make_run(data, MODELS | staged), "lab") == "delta_rule+lag"
    assert changes.fixed_pace_model(make_run(data, {"hmm": MODELS["hmm"]}), "lab") is None


def test_session_errors_follow_sessions_and_skip_excluded_subjects(data):
    run = make_run(data, failed={"hmm": ["s1"]})
    rows = data.to_frame().assign(square=(data.estimate - run.predictions("lab", "mixture")) ** 2)
    sessions = rows[rows["subject"] != "s1"].groupby(["session", "subject"])["square"].mean()
    found = session_errors(run, "lab").query("model == 'mixture'")
    np.testing.assert_allclose(found["mse"], sessions.groupby("session").mean())


def test_examples_are_rows_of_the_data(data):
    shown = example_sessions(make_run(data), "lab")
    shown = shown[shown["source"] == REPORTS]
    merged = shown.merge(data.to_frame(), on=["subject", "session", "trial", "outcome"])
    assert len(merged) == len(shown) > 0
    np.testing.assert_array_equal(merged["estimate_x"], merged["estimate_y"])


@pytest.mark.parametrize(
    "analyse",
    [
        changes.update_weights,
        changes.learning_rate_around_changes,
        session_errors,
        effective_trials,
        lambda run, name: calibration(run.datasets[name], run.ideal_observer(name)),
    ],
)
def test_results_do_not_depend_on_the_batches(data, analyse, monkeypatch):
    run = make_run(data)
    whole = analyse(run, "lab")
    monkeypatch.setattr(inputs, "BATCH_TRIALS", 1100)
    assert len(list(inputs.batches(data))) == 3
    pd.testing.assert_frame_equal(analyse(run, "lab"), whole)


@pytest.mark.parametrize(
    "analyse", [changes.update_weights, changes.learning_rate_around_changes, effective_trials]
)
def test_interleaved_cues_give_what_separate_sessions_do(analyse):
    apart = make_dataset(lengths=(300,) * 4, missing=0.1)
    together = analyse(make_run(interleaved(apart)), "lab")
    pd.testing.assert_frame_equal(together, analyse(make_run(apart), "lab"))


def test_an_example_is_one_cues_trials():
    run = make_run(interleaved(make_dataset()))
    shown = example_sessions(run, "lab").query("source == 'hmm'")
    trials = run.datasets["lab"].to_frame().assign(expected=run.predictions("lab", "hmm"))
    merged = shown.merge(trials, on=["subject", "session", "cue", "trial"])
    assert len(merged) == len(shown) == 3 * 150
    np.testing.assert_array_equal(merged["estimate_x"], merged["expected"])


def test_reports_that_are_a_step_or_all_zero_determine_no_curve(data):
    ideal = delta_rule(data, 0.1)
    for reports in (ideal.round(), 0 * ideal):
        assert distortion(replace(data, estimate=reports), ideal).isna().all(axis=None)


def test_a_reversal_task_cannot_separate_old_from_new(data):
    reversal = np.where(np.arange(len(data.outcome)) // 40 % 2, 0.8, 0.2)
    with pytest.raises(inputs.Unavailable, match="independently"):
        changes.update_weights(make_run(replace(data, true_probability=reversal)), "lab")


def test_named_sessions_are_not_passed_off_as_a_sequence():
    data = make_dataset(lengths=[(40, 40, 40)] * 2)
    named = make_run([replace(data, sessions=("mid", "post", "pre") * 2)], MODELS)
    with pytest.raises(inputs.Unavailable, match="order is not known"):
        session_errors(named, data.name)
