from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from analysis.synthetic import BOTH, MODELS, make_dataset, make_model, make_run
from scipy import stats

from problearn.analysis.inputs import Unavailable
from problearn.paper import reproduction
from problearn.paper.audit import AuditFits
from problearn.paper.claims import (
    family_comparison,
    family_influence,
    hmm_advantage,
    volatility_contrast,
)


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


@pytest.mark.parametrize("score", BOTH)
def test_a_model_that_decides_the_verdict_is_found(score):
    rates = {"hmm": 0.27, "vkf": 0.28, "pid": 0.2, "delta_rule": 0.5, "pearce_hall": 0.55}
    families = ["bayesian"] * 2 + ["error_driven"] * 3
    models = {m: (rates[m], make_model(m, family)) for m, family in zip(rates, families)}
    run = make_run(make_dataset(subjects=12), models, scored_by=BOTH)
    table = family_influence(run, "lab", score=score).set_index("without")
    assert table["more_frequent"][["", "pid"]].tolist() == ["error_driven", "bayesian"]
    assert table.index[table["decides"]].tolist() == ["pid"]
    del models["pid"]
    rest = family_comparison(
        make_run(run.datasets["lab"], models, scored_by=BOTH), "lab", score=score
    )
    assert table.loc["pid", "t"] == pytest.approx(rest["t"][0])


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


def test_the_advantage_by_likelihood_is_in_nats():
    run = make_run(environments(), scored_by=["likelihood"])
    losses = run.subject_errors("slow", "likelihood")
    advantage = hmm_advantage(run, "likelihood").query("dataset == 'slow'")["advantage"]
    np.testing.assert_allclose(advantage, losses["mixture"] - losses["hmm"])


@pytest.mark.parametrize(("stable", "reverses"), [(-1, True), (0, False), (0.5, False)])
def test_a_difference_between_environments_need_not_be_a_reversal(stable, reverses):
    spread = np.linspace(-0.2, 0.2, 10)
    sides = {"environment": np.repeat(["volatile", "stable"], 10), "trials": "all"}
    table = pd.DataFrame(sides | {"advantage": np.r_[1 + spread, stable + spread]})
    row = volatility_contrast(table).iloc[0]
    assert (row["p"] < 0.001, row["reverses"]) == (True, reverses)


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


def test_the_audit_does_not_rule_out_a_model_that_it_cannot_rank():
    own = np.linspace(0.01, 0.02, 10)
    errors = pd.DataFrame({"best": own, "worse": 2 * own, "failed": np.nan})
    folds = pd.DataFrame({"dataset": ["lab"], "fold": 3})
    fits = AuditFits(Path(), folds, {("lab", "same trial"): errors}, {}, dict.fromkeys(errors, 1))
    table, _ = reproduction._step(fits, "lab", "same trial")
    assert table["ruled_out"].tolist() == [False, True, False]
