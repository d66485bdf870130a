"""The built-in models against reference trajectories, brute force and invariants."""

import json
import math
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import betaln, expit, xlogy
from support import REFERENCE

import problearn
from problearn import Overrides, Task, compile_model
from problearn.compiler.preparation import prepare, probe_outcomes
from problearn.models.catalog import (
    LEARNERS,
    MODEL_SETS,
    PAPER_MODELS,
    RESPONSES,
    STAGES,
    TRANSITION_LEARNERS,
    WRAPPERS,
    find,
    resolve_one,
)
from problearn.models.chain import MAX_PARAMETERS, Link

TRAJECTORIES = json.loads((REFERENCE / "trajectories.json").read_text())
SYMMETRIC = [
    *PAPER_MODELS,
    *TRANSITION_LEARNERS,
    "adaptive_hmm",
    "behrens",
    "bocpd",
    "hmm_prior",
    "kalman",
    "leaky_beta",
    "reversal_hmm",
]
sequences = st.lists(st.integers(0, 1), min_size=2, max_size=120)


def plausible(model, shares):
    parameters = resolve_one(model).parameters
    ranges = {name: each.plausible or (each.low, each.high) for name, each in parameters.items()}
    return {
        name: low + share * (high - low)
        for (name, (low, high)), share in zip(ranges.items(), shares)
    }


@pytest.mark.parametrize(
    "case", TRAJECTORIES["cases"], ids=lambda c: f"{c['model']}-{c['protocol']}-{c['sequence']}"
)
def test_reference_trajectory(case):
    sequence = TRAJECTORIES["sequences"][case["sequence"]]
    outcomes, task = (
        list(map(int, sequence["outcomes"])),
        Task(None, *sequence["probability_range"]),
    )
    found = compile_model(case["model"], outcomes, task=task, protocol=case["protocol"])(
        **case["parameters"]
    )
    trials = slice(None) if case["trials"] == "all" else np.array(case["trials"]) - 1
    np.testing.assert_allclose(found[trials], case["estimates"], rtol=0, atol=1e-8)


@given(st.lists(st.integers(0, 1), min_size=1, max_size=6), st.floats(0.001, 0.9))
def test_hmm_equals_enumeration_of_every_path(outcomes, hazard):
    grid = np.array([0.25, 0.5, 0.75])
    paths = np.array(list(product(range(3), repeat=len(outcomes))))
    moves = np.where(np.diff(paths) == 0, 1 - hazard, hazard / 2).prod(axis=1)
    weights = moves * np.where(outcomes, grid[paths], 1 - grid[paths]).prod(axis=1)
    small = Overrides(settings={"grid_size": 5})
    found = compile_model("hmm", outcomes, task=Task(None, 0.1, 0.9), overrides=small)(
        hazard=hazard
    )
    assert found[-1] == pytest.approx(np.average(grid[paths[:, -1]], weights=weights), abs=1e-13)


@given(st.lists(st.integers(0, 1), min_size=1, max_size=9), st.floats(0.001, 0.9))
def test_bocpd_equals_enumeration_of_every_partition(outcomes, hazard):
    weights, means = [], []
    for changes in product((0, 1), repeat=len(outcomes) - 1):
        runs = np.split(outcomes, np.flatnonzero(changes) + 1)
        evidence = sum(betaln(1 + run.sum(), 1 + len(run) - run.sum()) for run in runs)
        weights.append(math.exp(evidence) * math.prod(hazard if c else 1 - hazard for c in changes))
        means.append((1 + runs[-1].sum()) / (2 + len(runs[-1])))
    found = compile_model("bocpd", outcomes)(hazard=hazard)
    assert found[-1] == pytest.approx(np.average(means, weights=weights), abs=1e-13)


@pytest.mark.parametrize("task", ["gallistel", "foucault"])
def test_the_twenty_point_hmm_is_close_to_exact_inference(task):
    design = problearn.TASKS[task]
    outcomes = (
        problearn.simulate("constant", task, subjects=2)["outcome"]
        .to_numpy()
        .reshape(-1, design.trials)
    )
    exact = compile_model("bocpd", outcomes)(hazard=design.task.hazard)

    def distance(points):
        grid = Overrides(settings={"grid_size": points})
        found = compile_model("hmm", outcomes, overrides=grid)(hazard=design.task.hazard)
        return np.sqrt(np.mean((found - exact) ** 2))

    assert distance(20) < 0.015
    assert distance(100) < distance(20) / 3


def literal_change_point(x, t1, t2):
    """The definition, in logarithms and without any sharing."""
    ones = np.r_[0, np.cumsum(x)]

    def counts(u, v):
        return np.array([ones[v] - ones[u], v - u - ones[v] + ones[u]], float)

    def test(u, t, prior):
        logs = [
            betaln(*prior + counts(u, c)) + betaln(*0.5 + counts(c, t)) for c in range(u + 1, t + 1)
        ]
        g = np.exp(logs - np.max(logs))
        place = np.average(np.arange(1, t - u + 1), weights=g)
        return len(cuts) / (t - len(cuts) + 1) * g.sum() / g[-1], u + math.floor(place + 0.5 + 1e-9)

    cuts, pair, first, estimates = [0], np.array([0.5, 0.5]), 1, []
    stored = [pair]
    for t in range(1, len(x) + 1):
        seen = counts(cuts[-1], t)
        if t >= first and xlogy(seen, seen / seen.sum() / (pair / pair.sum())).sum() > t1:
            odds, cut = test(cuts[-1], t, pair)
            first = t + 2
            if odds > t2:
                cuts.append(cut)
                stored.append(pair := 1 + counts(cut, t))
            elif len(cuts) > 1:
                odds, cut = test(cuts[-2], t, 0.5)
                if odds < t2:
                    del cuts[-1], stored[-1]
                    pair = stored[-1] + counts(cuts[-1], t)
                else:
                    cuts[-1], pair = cut, 1 + counts(cut, t)
            else:
                pair, first = 1 + seen, t + 1
        estimates.append(pair[0] / pair.sum())
    return estimates


@pytest.mark.parametrize("seed", range(3))
def test_change_point_equals_its_definition_whatever_it_is_batched_with(seed):
    outcomes, generator = probe_outcomes(200, seed), np.random.default_rng(seed)
    t1, t2 = np.exp(generator.uniform([-4, -4], [2, 4], (12, 2))).T
    found = compile_model("change_point", outcomes)(evidence_threshold=t1, odds_threshold=t2)
    expected = [literal_change_point(outcomes, *pair) for pair in zip(t1, t2)]
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)


shares = st.lists(st.floats(0.013, 0.987), min_size=MAX_PARAMETERS, max_size=MAX_PARAMETERS)


@cache
def program(model):
    return prepare(resolve_one(model), Task())


def trajectory(model, outcomes, shares):
    values = resolve_one(model).values(plausible(model, shares))
    return program(model).session(np.array(outcomes, float), values)[0, 0]


@pytest.mark.parametrize("model", LEARNERS)
@given(outcomes=sequences, shares=shares)
def test_estimates_are_probabilities_that_do_not_look_ahead(model, outcomes, shares):
    x, cut = np.array(outcomes), len(outcomes) // 2
    plain = trajectory(model, x, shares)
    assert ((plain >= 0) & (plain <= 1)).all()
    altered = trajectory(model, np.r_[x[:cut], 1 - x[cut:]], shares)
    np.testing.assert_array_equal(altered[:cut], plain[:cut])


@pytest.mark.parametrize("model", SYMMETRIC)
@given(outcomes=sequences, shares=shares)
def test_symmetry_between_labels(model, outcomes, shares):
    plain, swapped = (trajectory(model, x, shares) for x in (outcomes, 1 - np.array(outcomes)))
    np.testing.assert_allclose(swapped, 1 - plain, rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", [*LEARNERS, *WRAPPERS, *STAGES, *RESPONSES])
def test_a_built_in_is_named_as_its_file_and_described(name):
    link = Link.of(find(name))
    assert link.declaration.name == name and link.summary
    assert all(each.meaning for each in link.parameters.values())


@pytest.mark.parametrize(
    ("general", "special", "values"),
    [
        ("pid", "delta_rule", {"k_p": 0.2, "k_i": 0, "k_d": 0, "retention": 0.5}),
        ("pearce_hall", "delta_rule", {"initial_rate": 0.2, "surprise_weight": 0}),
        ("reduced_bayes_weighted", "reduced_bayes", {"hazard": 0.2, "likelihood_weight": 1}),
        ("dual_rate", "delta_rule", {"rate_after_one": 0.2, "rate_after_zero": 0.2}),
        ("hmm_prior", "hmm", {"hazard": 0.2, "concentration": 1}),
        ("hmm+llo+lag", "hmm", {"hazard": 0.2, "gamma": 1, "delta": 1, "response_rate": 1}),
    ],
)
def test_nested_models_agree(general, special, values):
    outcomes = probe_outcomes(300)
    (name,) = resolve_one(special).parameters
    expected = compile_model(special, outcomes)(**{name: 0.2})
    np.testing.assert_allclose(compile_model(general, outcomes)(**values), expected, atol=1e-12)


def test_leaky_beta_is_a_ratio_of_discounted_counts():
    outcomes, weights = probe_outcomes(40), 0.9 ** np.arange(40)[::-1]
    found = compile_model("leaky_beta", outcomes)(forgetting=0.1, prior_count=2)
    assert found[-1] == pytest.approx((weights @ outcomes + 2) / (weights.sum() + 4))


def test_stages_apply_in_order_to_a_whole_session_learner():
    outcomes, own = probe_outcomes(100), {"evidence_threshold": 0.3, "odds_threshold": 1.7}
    belief = compile_model("change_point", outcomes)(**own)
    distorted = expit(1.5 * np.log(belief / (1 - belief)) + np.log(0.8))
    expected = pd.Series([0.5, *distorted]).ewm(alpha=0.3, adjust=False).mean()[1:]
    found = compile_model("change_point+llo+lag", outcomes)(
        **own, gamma=1.5, delta=0.8, response_rate=0.3
    )
    np.testing.assert_allclose(found, expected, atol=1e-13)


@pytest.mark.parametrize("model", ["vkf", "hgf"])
def test_exported_rates_explain_the_estimates(model):
    trials = pd.DataFrame({"outcome": probe_outcomes(200)})
    found = problearn.predict(model, trials, plausible(model, [0.5] * 3))
    before = expit(found["log_odds_before"])
    error = trials["outcome"] - before
    stepped = expit(found["log_odds_before"] + found["latent_rate_before"] * error)
    np.testing.assert_allclose(found["model_estimate"], stepped, atol=1e-12)
    np.testing.assert_allclose(found["observed_rate_after"], (stepped - before) / error, atol=1e-10)


def test_the_classic_hgf_is_invalid_from_its_first_negative_precision():
    outcomes, values = np.repeat([1, 0, 1, 0], 60), {"nu": 8, "kappa": 1, "omega": -1}
    classic, unchecked = (
        compile_model("hgf", outcomes, overrides=Overrides(settings={"equations": name}))(**values)
        for name in ("classic", "unchecked")
    )
    first = np.isnan(classic).argmax()
    assert first > 0 and np.isnan(classic[first:]).all()
    np.testing.assert_allclose(classic[:first], unchecked[:first])


@pytest.mark.parametrize(
    "model", dict.fromkeys([*MODEL_SETS["all"], *(f"hmm+{name}" for name in (*WRAPPERS, *STAGES))])
)
def test_every_built_in_passes_the_checks_at_full_speed(model):
    check = problearn.check_model(model)
    assert check.passed, check.results.to_string()
    assert check.results.set_index("check").loc["speed", "result"] == "pass"
