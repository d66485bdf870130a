"""Models that users write: how they are found, checked, and told of their mistakes."""

import math
import random
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import AVERAGER, FILTERED, Recorder, cohort, model_file, run

import problearn
from problearn import InputError, Model, ModelError, Overrides, Parameter, SessionModel, Stage
from problearn.compiler.preparation import prepare
from problearn.models.catalog import LEARNERS, STAGES, find, resolve


class Base(Model):
    rate = Parameter(0.01, 0.9, log=True)

    def start(self):
        self.estimate = 0.5

    def update(self, outcome):
        self.estimate += self.rate * (outcome - self.estimate)
        return self.estimate


class Peeking(SessionModel):
    rate = Parameter(0, 1)

    def estimates(self, outcomes):
        return (1 - self.rate) * 0.5 + self.rate * np.r_[outcomes[1:], 0.5]


class Centring(SessionModel):
    def estimates(self, outcomes):
        return np.full(len(outcomes), outcomes.mean())


class Jittery(Base):
    def update(self, outcome):
        return super().update(outcome) * (1 - 0.01 * random.random())


class Remembering(Base):
    memory = [0.5]  # noqa: RUF012

    def update(self, outcome):
        self.memory[0] += self.rate * (outcome - self.memory[0])
        return self.memory[0]


class Overshooting(Base):
    rate = Parameter(0.01, 1.9)


class Dividing(Base):
    rate = Parameter(0, 0.9)

    def update(self, outcome):
        return super().update(outcome) * self.rate / self.rate


class Idle(Base):
    spare = Parameter(0, 1)


class Confounded(Base):
    factor = Parameter(0.01, 1, log=True)

    def update(self, outcome):
        self.estimate += self.rate * self.factor * (outcome - self.estimate)
        return self.estimate


class Mislabelled(Base):
    before = ("estimate",)


@pytest.mark.parametrize(
    ("model", "check"),
    [
        (Peeking, "no look-ahead"),
        (Centring, "no look-ahead"),
        (Jittery, "deterministic"),
        (Remembering, "no state between sessions"),
        (Overshooting, "estimates from 0 to 1"),
        (Dividing, "estimates from 0 to 1"),
        (Idle, "parameters are used"),
        (Confounded, "recovers its parameters"),
        (Mislabelled, "latent variables' timing"),
    ],
)
def test_check_model_names_the_fault(model, check):
    results = problearn.check_model(model).results
    assert results.loc[results["result"] == "FAIL", "check"].iloc[0] == check


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Peeking, "looks ahead"),
        (Centring, "looks ahead"),
        (Jittery, "randomness"),
        (Remembering, "keep state"),
    ],
)
def test_run_refuses_an_unfair_model_before_writing_anything(model, message):
    with pytest.raises(ModelError, match=message):
        run(cohort(), [model])
    assert not Path("run").exists()


def test_files_and_classes_fit_like_the_built_in_that_they_copy():
    progress = Recorder()
    models = ["delta_rule", model_file(AVERAGER), model_file(FILTERED, "slow.py"), Base]
    errors = run(cohort(), models, progress=progress, jobs=1).subject_errors("data")
    assert list(errors) == ["delta_rule", "averager", "filtered", "base"]
    np.testing.assert_allclose(errors, errors[["delta_rule"] * 4], rtol=1e-3)
    assert [notice.split()[0] for notice in progress.notices] == ["filtered"]
    assert "whole session" in progress.notices[0]


def test_stages_compose_with_any_learner_and_users_declare_their_own():
    class Late(Stage):
        rate = Parameter(0.01, 1, log=True)

        def start(self):
            self.shown = 0.5

        def update(self, belief, outcome):
            self.shown += self.rate * (belief - self.shown)
            return self.shown

    outcomes = [1, 0, 0, 1, 1, 1]
    expected = problearn.compile_model("delta_rule+lag", outcomes)(
        learning_rate=0.3, response_rate=0.6
    )
    for learner in (Base, model_file(AVERAGER, "a+b.py"), model_file(FILTERED)):
        found = problearn.compile_model((learner, Late), outcomes)(rate=0.3, late_rate=0.6)
        np.testing.assert_allclose(found, expected)
    assert [chain.name for chain in resolve("a+b.py+llo,averager+lag")] == [
        "averager+llo",
        "averager+lag",
    ]


def test_an_installed_package_offers_a_model(monkeypatch, tmp_path):
    model_file(AVERAGER, "their_package.py")
    (info := Path("their_package-1.0.dist-info")).mkdir()
    (info / "METADATA").write_text("Name: their-package\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[problearn.models]\ntheirs = their_package:Averager\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert "theirs" in set(problearn.list_models()["model"])
    assert list(run(cohort(), "theirs+lag").models) == ["theirs+lag"]
    del sys.modules["their_package"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "self.rate)",
            "self.rat)",
            r"AttributeError.*'rat'.*model.py, line 15: self.estimate = towards",
        ),
        ("(new - old)", "(new - olde)", r"NameError.*olde.*model.py, line 6"),
        ("def start(self):", "def start(self)", r"model.py, line 11"),
        ("return self.estimate", "pass", r"must return one number.*line 14"),
        ("1e-4, 0.9", "1e-4, float('inf')", r"not finite.*model.py, line 9"),
        ("1e-4, 0.9", "-1, 0.9", r"log scale.*line 9"),
        ("def update", "def learn", r"define update"),
        ("Averager(Model)", "Averager", r"declares no model"),
        ("Averager(Model)", "HMM(Model)", r"Two different models are named hmm"),
    ],
)
def test_a_mistake_is_reported_with_its_line(old, new, message):
    with pytest.raises(ModelError, match=message):
        run(cohort(), model_file(AVERAGER.replace(old, new)))


def test_a_model_may_have_no_parameter_or_only_fixed_ones():
    class Half(Model):
        def update(self, outcome):
            return 0.5

    class Pinned(Base):
        rate = Parameter(0.2, 0.2)

    frame = cohort()
    result = run(frame, [Half, Pinned])
    expected = ((frame["estimate"] - 0.5) ** 2).groupby(frame["subject"]).mean()
    np.testing.assert_allclose(result.subject_errors("data")["half"], expected)
    assert set(result.parameters["value"]) == {0.2}
    assert result.free_parameters == {"half": 0, "pinned": 0}


def test_a_threshold_is_fitted_although_it_has_no_gradient():
    class Stubborn(Base):
        margin = Parameter(0, 0.4)

        def start(self):
            self.estimate = self.shown = 0.5

        def update(self, outcome):
            if abs(super().update(outcome) - self.shown) > self.margin:
                self.shown = self.estimate
            return self.shown

    fixed = Overrides(fix={"rate": 0.1})
    frame = cohort(
        Stubborn, subjects=1, trials=300, noise=0, parameters={"rate": 0.1, "margin": 0.1234}
    )
    margin = run(frame, [Stubborn], overrides=fixed).fitted_values("data", "stubborn")[0, 0, 1]
    assert margin == pytest.approx(0.1234, abs=0.001)


def test_overrides_reach_only_the_models_that_they_name():
    overrides = Overrides(fix={"hmm.hazard": 0.05}, bounds={"learning_rate": (0.5, 0.6)})
    values = run(cohort(), "hmm,reduced_bayes,delta_rule", overrides=overrides).parameters
    by_model = values.groupby("model")["value"]
    assert set(by_model.get_group("hmm")) == {0.05}
    assert by_model.get_group("reduced_bayes").nunique() > 1
    assert by_model.get_group("delta_rule").between(0.5, 0.6).all()


@pytest.mark.parametrize(
    ("models", "overrides", "message"),
    [
        ("hmmm", None, "Did you mean hmm"),
        ("lag", None, "response stage"),
        ("hmm+vkf", None, "vkf is a learner"),
        ("absent.py", None, "no model file"),
        ([Base()], None, "not an instance"),
        ("hmm", Overrides(fix={"vkf.noise": 1}), "not a parameter of hmm"),
        ("hmm", Overrides(bounds={"hazard": (0, math.inf)}), "not finite"),
        ("hmm", Overrides(settings={"grid_size": "many"}), "whole number from 2"),
    ],
)
def test_a_wrong_name_or_override_is_explained(models, overrides, message):
    with pytest.raises(InputError, match=message):
        resolve(models, overrides=overrides)


class Counting(problearn.Model):
    """Subclasses do something that shows only after many trials, or that a trace cannot see."""

    weight = problearn.Parameter(0.1, 2)
    after = ("extra",)

    def start(self):
        self.prior, self.counts, self.trial, self.extra = [1.0, 1.0], [1.0, 1.0], 0, 0.0

    def update(self, outcome):
        self.trial += 1
        self.quirk(outcome)
        self.counts[outcome] += self.weight
        return self.counts[1] / sum(self.counts)


def share_a_list(self, outcome):
    if self.trial % 1100 == 0:
        self.counts = self.prior


def divide_by_a_tenth(self, outcome):
    self.extra = (self.trial / 4000) // 0.1


def add_numpy_booleans(self, outcome):
    self.extra = np.bool_(True) + (self.counts[1] > 5)


@pytest.mark.parametrize("quirk", [share_a_list, divide_by_a_tenth, add_numpy_booleans])
def test_a_model_means_what_its_python_means(quirk):
    model = type("Quirky", (Counting,), {"quirk": quirk})
    outcomes = np.random.default_rng(0).integers(0, 2, 2300).tolist()
    plain = model()
    plain.weight = 0.5
    plain.start()
    expected = [(plain.update(outcome), plain.extra) for outcome in outcomes]
    table = pd.DataFrame({"subject": 1, "session": 1, "outcome": outcomes})
    found = problearn.predict(model, table, pd.Series({"weight": 0.5}), progress=Recorder())
    np.testing.assert_allclose(found[["model_estimate", "extra_after"]], np.array(expected, float))


def test_randomness_that_starts_late_is_refused():
    def lapse(self, outcome):
        if self.trial > 200:
            self.counts[0] += np.random.default_rng().random()

    with pytest.raises(problearn.InputError, match="Remove any randomness"):
        run(cohort(), type("Lapsing", (Counting,), {"quirk": lapse}))


def test_a_model_written_for_short_sessions_runs_on_them():
    def look_up(self, outcome):
        self.extra = range(100)[self.trial]

    assert (
        run(cohort(), type("Short", (Counting,), {"quirk": look_up}))
        .scores["test_mse"]
        .notna()
        .all()
    )


def test_a_model_picked_from_a_file_can_be_followed_by_a_stage_or_another_model():
    model_file(AVERAGER)
    assert list(run(cohort(), "model.py:averager+lag,hmm").models) == ["averager+lag", "hmm"]


def test_simulating_refuses_estimates_on_another_scale():
    model_file(AVERAGER.replace("START = 0.5", "START = 50"))
    with pytest.raises(problearn.InputError, match="outside 0 to 1"):
        problearn.simulate("model.py")


def test_a_parameter_cannot_take_a_reserved_name():
    with pytest.raises(problearn.ModelError, match="start, a reserved name"):
        type("Eager", (problearn.Model,), {"start": problearn.Parameter(0, 1)})


@pytest.mark.parametrize("name", [*LEARNERS, *STAGES])
def test_a_built_in_model_passes_the_checks_that_a_users_gets(name):
    mine = type("Mine", (find(name),), {})
    chain = resolve(mine if name in LEARNERS else ("delta_rule", mine))[0]
    assert not chain.links[-1].built_in and prepare(chain, problearn.Task()).slow_because == ""


class Rescaled(Base):
    def update(self, outcome):
        return self.rescale(super().update(outcome))


@pytest.mark.parametrize(
    "rescale",
    [
        lambda self, p: 100 * p,
        lambda self, p: 2 * p - 1,
        lambda self, p: problearn.logit(p),
        lambda self, p: round(100 * p),
    ],
)
def test_run_refuses_estimates_that_are_plainly_not_probabilities(rescale):
    model = type("Scaled", (Rescaled,), {"rescale": rescale, "rate": Parameter(0, 0.9, log=True)})
    with pytest.raises(ModelError, match="estimates of scaled are not probabilities"):
        run(cohort(), [model])
    assert not Path("run").exists()


@pytest.mark.parametrize("rate", [1.5, -0.2, 40])
def test_run_refuses_a_fixed_value_that_leaves_no_probabilities(rate):
    with pytest.raises(ModelError, match=f"not probabilities with learning_rate = {rate}"):
        run(cohort(), "delta_rule", overrides=Overrides(fix={"learning_rate": rate}))


def test_a_model_that_strays_in_most_of_its_bounds_is_still_fitted():
    class Regression(Rescaled):
        intercept, slope = Parameter(-20, 30), Parameter(-10, 50)

        def rescale(self, p):
            return self.intercept + self.slope * p

    assert run(cohort(), [Regression, Overshooting], jobs=1).scores["test_mse"].max() < 0.05
