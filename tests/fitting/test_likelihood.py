"""Likelihood fits, against a plain implementation of the response models in SciPy."""

from dataclasses import replace

import hands
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from support import FILTERED, Recorder, assert_same_rows, cohort, model_file, run, table_bytes

import problearn
from problearn import InputError, Labels, Logistic, Model, Parameter, Response, Scale
from problearn.fitting.folds import assign_folds
from problearn.fitting.problems import Problems
from problearn.fitting.scoring.objective import Objective
from problearn.runs.lineup import Lineup


def people(subjects=2, sessions=3, trials=40, missing=0.1, seed=0):
    """Delta-rule learners with a sluggish hand, who skip some ratings."""
    rng, frame = np.random.default_rng(seed), cohort("delta_rule", subjects, sessions, trials, 0)
    beliefs = frame["estimate"].to_numpy().reshape(subjects, sessions, trials)
    ratings = hands.reports("sluggish", beliefs, rng).ravel()
    table = frame.assign(estimate=np.where(rng.random(len(frame)) < missing, np.nan, ratings))
    return problearn.read_table(table, problearn.TableOptions(timing="after"), progress=Recorder())


def with_labels(data, **patterns):
    labels = {
        name: Labels.of(np.resize(each, len(data.outcome))) for name, each in patterns.items()
    }
    return replace(data, columns={**data.columns, **labels})


def as_choices(data):
    chosen = np.random.default_rng(1).random(len(data.outcome)) < np.roll(data.estimate, 1)
    choice = np.where(np.isnan(data.estimate), np.nan, chosen)
    return replace(
        data, estimate=data.estimate * np.nan, columns={**data.columns, "choice": choice}
    )


def fitted(data, models, out="run", **options):
    return run(data, models, out, **{"table": None, "score": "likelihood", "jobs": 1} | options)


def oracle(data, response, parameters):
    """Each trial's -ln P under a delta rule, given a function from a row to its parameters."""
    scale, losses, memories = data.scale or Scale(), np.zeros(len(data.outcome)), {}
    steps = np.arange(scale.low, scale.high + 1e-9, scale.step)
    edges = np.r_[-np.inf, (steps[1:] + steps[:-1]) / 2, np.inf]
    for index, row in enumerate(data.to_frame().to_dict("records")):
        p, stream = parameters(row), (row["subject"], row["session"], row.get("cue"))
        fresh = {
            "belief": 0.5,
            "step": abs(steps - 0.5).argmin(),
            "aim": 0.5,
            "moved": 1,
            "last": 0,
        }
        was = memories.setdefault(stream, fresh)
        before = was["belief"]
        was["belief"] += p["learning_rate"] * (row["outcome"] - before)
        given = row["choice" if response == "softmax" else "estimate"]
        if np.isnan(given):
            continue
        if response == "softmax":
            pull = p["slope"] * special.logit(before) + p["bias"] + p["stickiness"] * was["last"]
            was["last"] = 1 if given else -1
            chance = (1 - p["lapse"]) * special.expit(was["last"] * pull) + p["lapse"] / 2
            losses[index] = -np.log(chance)
            continue
        odds = p["delta"] * (was["belief"] / (1 - was["belief"])) ** p["gamma"]
        aim, step, held = odds / (1 + odds), abs(steps - given - 1e-9).argmin(), steps[was["step"]]
        if response == "normal":
            landing, move = stats.norm.cdf(edges, aim, p["sd"]), 1
        else:
            aim = was["aim"] + p["quickness"] * (aim - was["aim"])
            gap = aim - held
            centre = held + p["reach"] * gap + p["following"] * (aim - was["aim"])
            landing = special.expit(
                (edges - centre) / (p["spread"] + p["spread_growth"] * abs(gap))
            )
            urge = p["readiness"] + p["gap_weight"] * abs(gap) + p["momentum"] * was["moved"]
            move = special.expit(urge)
        chances = move * ((1 - p["lapse"]) * np.diff(landing) + p["lapse"] / len(steps))
        chances[was["step"]] += 1 - move
        assert chances.sum() == pytest.approx(1)
        losses[index] = -np.log(chances[step])
        was.update(moved=step != was["step"], step=step, aim=aim)
    return losses


def whole_problem(data, model, **options):
    """The fit to all of one subject's trials."""
    lineup = Lineup(model, "standard", progress=Recorder(), **{"score": "likelihood"} | options)
    lineup.settle([data])
    objective = Objective(lineup.on(data)[0].contestant.program, data, assign_folds(data, "3")[0])
    return Problems(objective, np.array([0]), np.arange(objective.parts.fold.max() + 1)[None] > 0)


def central_differences(loss, position, size=1e-6):
    nudges = size * np.eye(len(position))
    return np.array([loss(position + each) - loss(position - each) for each in nudges]) / (2 * size)


ONE = people(subjects=1, sessions=2, trials=30)
IN_BLOCKS, BY_SESSION = np.repeat(list("aba"), 10), np.repeat(list("ab"), 30)
CASES = {
    "step": (ONE, "step", ()),
    "tenths": (replace(ONE, scale=Scale(0.1, 0.9, 0.1)), "step", ()),
    "normal": (ONE, "normal", ()),
    "choices": (as_choices(ONE), "softmax", ()),
    "cues": (with_labels(ONE, cue=list("xyyxxxy")), "step", ()),
    "sessions": (with_labels(ONE, condition=BY_SESSION), "step", "learning_rate"),
    "blocks": (with_labels(ONE, condition=IN_BLOCKS), "step", "learning_rate"),
    "blocks of choices": (
        as_choices(with_labels(ONE, condition=IN_BLOCKS, cue=list("xy"))),
        "softmax",
        "learning_rate",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_loss_and_its_gradient_match_the_oracle(case):
    data, response, vary = CASES[case]
    problems = whole_problem(data, "delta_rule", response=response, vary=vary)
    names = list(problems.objective.program.parameters)

    def deviance(position):
        values = dict(zip(names, problems.values(position[None])[:, 0]))

        def of_row(row):
            return {n.removesuffix(f"[{row.get('condition')}]"): v for n, v in values.items()}

        return 2 * oracle(data, response, of_row).sum()

    position = np.random.default_rng(2).uniform(0.4, 0.8, len(names))
    (model,) = problems.quadratic_models(np.array([0]), position[None], np.arange(len(names)))
    assert model[0, 0] == pytest.approx(deviance(position), rel=1e-10)
    assert problems.losses(np.array([0]), position[None])[0] == pytest.approx(model[0, 0])
    expected = central_differences(deviance, position)
    np.testing.assert_allclose(2 * model[0, 1:], expected, rtol=1e-5, atol=1e-5)
    assert np.linalg.eigvalsh(model[1:, 1:]).min() > -1e-6


class Guarded(Model):
    """The side of its ``if`` that is not taken holds NaN, and its start has a square root."""

    rate = Parameter(0.01, 0.9)
    bend = Parameter(0.5, 2)

    def start(self):
        self.estimate = self.rate**0.5

    def update(self, outcome):
        error = outcome - self.estimate
        self.estimate += self.rate * error
        return 0.5 + 0.4 * np.tanh(np.log(error) * error**self.bend) if error > 0 else self.estimate


@pytest.mark.parametrize("score", ["mse", "likelihood"])
@pytest.mark.parametrize(
    "model",
    ["hmm", "hgf", "vkf+lag", "mixture", "pid", "reduced_bayes_weighted", "bocpd+llo", Guarded],
)
def test_every_kind_of_learner_has_the_gradient_of_its_loss(model, score):
    problems = whole_problem(ONE, model, score=score)
    position = np.random.default_rng(3).uniform(0.45, 0.7, len(problems.free))
    (found,) = problems.quadratic_models(np.array([0]), position[None], np.arange(len(position)))
    expected = central_differences(lambda at: problems.losses(np.array([0]), at[None])[0], position)
    np.testing.assert_allclose(2 * found[0, 1:], expected, rtol=1e-4, atol=1e-6)


def test_the_tables_hold_the_oracles_losses_at_a_maximum_that_scipy_cannot_improve():
    data = as_choices(people(subjects=1, trials=80))
    result, sessions = fitted(data, "delta_rule"), data.session_of_trial() + 1
    declared = result.likelihood_models["delta_rule"].parameters
    values = result.likelihood_parameters.pivot(index="fold", columns="parameter", values="value")
    for fold in result.likelihood.itertuples():
        losses = oracle(data, "softmax", lambda row, at=values.loc[fold.fold]: at)
        given = ~np.isnan(data.responses)
        assert fold.test_loss == pytest.approx(losses[given & (sessions == fold.fold)].mean())
        assert fold.train_loss == pytest.approx(losses[given & (sessions != fold.fold)].mean())

    def total(at):
        return oracle(data, "softmax", lambda row: dict(zip(declared, at))).sum()

    ours = values.loc[0, list(declared)].to_numpy()
    bounds = [(each.low, each.high) for each in declared.values()]
    assert optimize.minimize(total, ours, bounds=bounds).fun > total(ours) - 0.01


@pytest.mark.parametrize(
    ("sessions", "labels", "options"),
    [
        (4, {}, {}),
        (1, {}, {}),
        (1, {"cue": list("xyyxx")}, {"pooling": "group"}),
        (1, {"condition": np.repeat(list("abab"), 15)}, {"vary": "learning_rate"}),
        (4, {}, {"models": "change_point"}),
    ],
)
def test_held_out_responses_leave_their_folds_parameters_exactly_as_they_were(
    sessions, labels, options
):
    data = with_labels(people(subjects=4, sessions=sessions, trials=60), **labels)
    options = {"models": "delta_rule"} | options
    first = fitted(data, out="first", **options)
    held_out = (first.folds("data") == 2) & (data.subject_of_trial() == 0)
    second = fitted(
        replace(data, estimate=np.where(held_out, 1 - data.estimate, data.estimate)), **options
    )
    before, after = (each.likelihood_parameters.query("subject == '1'") for each in (first, second))
    assert_same_rows(before.query("fold == 2"), after.query("fold == 2"))
    assert not before.query("fold == 3")["value"].equals(after.query("fold == 3")["value"])


def test_only_the_trials_that_read_a_held_out_response_are_left_out_of_training():
    data = people(subjects=1, sessions=1, trials=50, missing=0)
    result = fitted(data, "delta_rule")
    at = result.likelihood_parameters.query("fold == 2").set_index("parameter")["value"]
    losses, (fold,) = oracle(data, "step", lambda row: at), result.likelihood[1:2].itertuples()
    assert fold.test_loss == pytest.approx(losses[10:20].mean())
    assert fold.train_loss == pytest.approx(np.r_[losses[:10], losses[22:]].mean())


class Habit(Response):
    spread = Parameter(0.02, 0.5)

    def start(self):
        self.habit = 0.5

    def distribution(self, belief):
        return Logistic((belief + self.habit) / 2, self.spread)

    def update(self, belief, response):
        self.habit += 0.2 * (response - self.habit)


def test_a_response_that_never_forgets_needs_whole_sessions_to_hold_out():
    assert (fitted(people(), "hmm", response=Habit).likelihood["status"] == "ok").all()
    with pytest.raises(InputError, match="remembers every earlier response"):
        fitted(people(sessions=1), "hmm", "other", response=Habit)


def test_results_depend_neither_on_the_cores_nor_on_the_other_subjects_or_score():
    data, models = people(subjects=5), "vkf,change_point,bocpd"
    every = fitted(data, models, "one", score="both")
    fitted(data, models, "two", score="both", jobs=2)
    assert table_bytes("one") == table_bytes("two")
    alone = fitted(data.select([3]), models, "alone")
    for table in ("likelihood", "likelihood_parameters"):
        assert_same_rows(getattr(alone, table), getattr(every, table).query("subject == '4'"))


def test_a_plain_python_learner_gets_the_likelihood_of_its_compiled_twin():
    losses = fitted(people(), ["delta_rule", model_file(FILTERED)]).likelihood
    pairs = losses.pivot(index=["subject", "fold"], columns="model", values="train_loss")
    np.testing.assert_allclose(pairs["filtered"], pairs["delta_rule"], rtol=2e-3)


def test_a_distortion_is_fitted_once_and_models_may_name_their_responses():
    result = fitted(people(), "hmm,hmm+llo,hmm+normal")
    names = {name: list(each.parameters) for name, each in result.likelihood_models.items()}
    assert names["hmm"] == names["hmm+llo"] and "sd" in names["hmm+normal"]
    assert result.learners["model"].iloc[-1] == "hmm+normal"
    assert set(pd.read_csv("run/learners.csv", dtype=str)["ruled_out"]) == {"FALSE"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": "bic"}, "both, likelihood or mse"),
        ({"response": "softmax"}, "is for choices, and data holds ratings"),
        ({"response": "hmm"}, "names 0 responses"),
        ({"score": "mse", "response": "normal"}, "belong to the likelihood"),
        ({"vary": "hazard"}, "no condition column"),
        ({"vary": "speed"}, "not a free parameter"),
    ],
)
def test_options_that_do_not_fit_the_data_are_named(options, message):
    with pytest.raises(InputError, match=message):
        fitted(ONE, "hmm", **options)


class Counting(Model):
    """Its count passes 2^53, where floats stop counting, in sessions longer than any probe."""

    rate = Parameter(0.01, 0.9)

    def start(self):
        self.estimate, self.count = 0.5, 2**53 - 1100

    def update(self, outcome):
        self.count += 1
        self.estimate += self.rate * (outcome - self.estimate)
        return 0.5 if self.count > 2**53 else self.estimate


def test_a_model_that_departs_from_its_python_only_on_the_users_data_is_refitted_as_written():
    told, frame = Recorder(), cohort(subjects=1, sessions=2, trials=1200)
    late = run(frame, [Counting], progress=told, jobs=1).predictions("data", "counting")[1101:1200]
    assert (late == 0.5).all()
    assert any("differs from its Python on trial 1101" in notice for notice in told.notices)


def test_no_seed_changes_the_default_search_and_a_thorough_one_is_no_worse():
    data, models = people(), "pid,change_point"
    default = fitted(data, models, "first", score="both")
    fitted(data, models, "second", score="both", seed=5)
    assert table_bytes("first") == table_bytes("second")
    thorough = fitted(data, models, score="both", optimizer="thorough", seed=5)
    for table, column in (("scores", "train_mse"), ("likelihood", "train_loss")):
        ours, deeper = (getattr(each, table)[column].mean() for each in (default, thorough))
        assert 0.9 * ours < deeper < ours


def test_a_half_has_no_value_for_a_condition_that_it_never_saw():
    data = with_labels(people(subjects=1, sessions=4), condition=np.repeat(list("ab"), 40))
    halves = fitted(data, "delta_rule", vary="learning_rate").likelihood_halves
    seen = halves.dropna().groupby("half")["condition"].agg(set)
    assert seen.to_dict() == {1: {"a"}, 2: {"b"}}


class Brittle(Model):
    """A delta rule that is invalid if it comes too close to 1."""

    rate = Parameter(0.001, 0.9, log=True)

    def start(self):
        self.estimate = 0.5

    def update(self, outcome):
        self.estimate += self.rate * (outcome - self.estimate)
        return self.estimate if self.estimate < 0.97 else np.nan


def test_a_fold_is_fitted_though_the_best_fits_of_its_half_are_invalid_on_it():
    data = people(subjects=1, sessions=4)
    streak = data.session_of_trial() == 1
    outcome = np.where(streak, 1, np.arange(len(streak)) % 2)
    ratings = problearn.compile_model("delta_rule", outcome.reshape(4, -1))(learning_rate=0.5)
    noise = np.random.default_rng(0).normal(0, 0.02, len(outcome))
    data = replace(data, outcome=outcome, estimate=(ratings.ravel() + noise).clip(0, 1))
    assert fitted(data, [Brittle]).likelihood["train_loss"].notna().all()
