import numpy as np
import pandas as pd
import pytest
from analysis.synthetic import MODELS, make_dataset, make_model, make_run
from scipy import stats

from problearn.analysis.inputs import Unavailable
from problearn.paper.claims import family_comparison, hmm_advantage, volatility_contrast


def test_a_larger_family_of_equal_models_has_no_advantage():
    models = {f"b{index}": (0.3, make_model(f"b{index}", "bayesian")) for index in range(7)}
    run = make_run(make_dataset(), models | {"e": (0.3, make_model("e", "error_driven"))})
    row = family_comparison(run, "lab").iloc[0]
    assert row[["expected_frequency", "protected_exceedance"]].tolist() == pytest.approx([0.5, 0.5])
    assert (row["bayesian_models"], row["difference"], row["p"]) == (7, 0, 1)


def test_the_true_family_wins_and_a_stage_on_one_side_is_left_out():
    models = {
        "hmm": (0.4, make_model("hmm", "bayesian")),
        "hmm+lag": (0.2, make_model("hmm+lag", "bayesian")),
        "pid": (0.21, make_model("pid", "error_driven")),
    }
    table = family_comparison(make_run(make_dataset(subjects=12), models), "lab")
    assert table["stages"].tolist() == [""]
    assert table["protected_exceedance"][0] < 0.01
    assert table["low"][0] > 0


def environments(**stable):
    volatile = make_dataset("fast", lengths=(40,) * 8, hazard=0.05)
    return [volatile, make_dataset("slow", lengths=(300,) * 3, hazard=0.005, seed=1, **stable)]


def test_advantage_is_measured_on_matching_numbers_of_trials():
    run = make_run(environments())
    advantage = hmm_advantage(run).set_index(["trials", "dataset", "subject"])["advantage"]
    assert list(advantage.index.unique("trials")) == ["all", "first 300", "first 40"]
    for name, data in run.datasets.items():
        for limit in (300, 40):
            rows = data.subject_trial_offsets[2] + np.arange(limit)
            hmm, mixture = (
                np.mean((data.estimate - run.predictions(name, model))[rows] ** 2)
                for model in ("hmm", "mixture")
            )
            expected = 2 * (mixture - hmm) / (mixture + hmm)
            assert advantage[f"first {limit}", name, "s2"] == pytest.approx(expected)


def test_contrast_is_welchs_test():
    values = np.random.default_rng(0).normal(size=25)
    sides = np.repeat(["volatile", "stable"], [18, 7])
    table = pd.DataFrame({"trials": "all", "environment": sides, "advantage": values})
    row = volatility_contrast(table).iloc[0]
    parts = np.array([values[:18].var(ddof=1) / 18, values[18:].var(ddof=1) / 7])
    t = (values[:18].mean() - values[18:].mean()) / np.sqrt(parts.sum())
    df = parts.sum() ** 2 / (parts**2 / [17, 6]).sum()
    assert (row["t"], row["p"]) == pytest.approx((t, 2 * stats.t.sf(abs(t), df)))


def test_people_are_not_contrasted_with_simulations():
    with pytest.raises(Unavailable, match="both real"):
        hmm_advantage(make_run(environments(simulated=True), MODELS))
