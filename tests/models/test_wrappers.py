from itertools import pairwise

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import AVERAGER, FILTERED, cohort, model_file, run

import problearn
from problearn import Model, ModelError, Overrides, Parameter, SessionModel, Task
from problearn.compiler.fingerprint import fingerprint, link_fingerprints
from problearn.compiler.preparation import prepare, probe_outcomes, probe_values
from problearn.models.catalog import LEARNERS, resolve_one
from problearn.models.inputs import Input

OUTCOMES = probe_outcomes(70, seed=3)


class Counting(Model):
    """Keeps state in a class's default, and reads a column."""

    gain = Parameter(0.1, 1)
    stake = Input()
    count = 1

    def start(self):
        self.estimate = self.first_belief

    def update(self, outcome):
        self.count += self.stake
        self.estimate += self.gain * (outcome - self.estimate) / self.count
        return self.estimate


class Remembering(Model):
    """Cannot be compiled: it grows a list, makes state late, and holds a method of its own."""

    weight = Parameter(0.1, 1)

    def __init__(self):
        self.history = []

    def start(self):
        self.summarise = self.mean

    def mean(self):
        return (sum(self.history[-5:]) + self.weight) / (min(self.seen, 5) + 2 * self.weight)

    def update(self, outcome):
        self.history.append(outcome)
        self.seen = getattr(self, "seen", 0) + 1
        return self.summarise()


class Staked(SessionModel):
    weight = Parameter(0.1, 1)
    stake = Input()
    after = ("total",)

    def estimates(self, outcomes):
        ones = np.cumsum(self.stake * outcomes) + self.weight * self.first_belief
        return ones / (np.cumsum(self.stake) + self.weight)

    def latents(self, outcomes):
        return {"total": np.cumsum(self.stake)}


def by_previous_outcome(program, trials, values, first=0.5):
    """The plain learner on the two sequences, put back together one trial at a time."""
    outcomes = trials[:, 0].astype(int)
    apart = [
        iter(program.session(trials[1:][outcomes[:-1] == previous], values, True)[:, 0].T)
        for previous in (0, 1)
    ]
    beliefs, rows = [first, first], [[first, *[np.nan] * len(program.latents)]]
    for previous, outcome in pairwise(outcomes):
        beliefs[previous], *latents = next(apart[previous])
        rows.append([beliefs[outcome], *latents])
    return np.transpose(rows)


@pytest.mark.parametrize("model", [*LEARNERS, Counting, Remembering, Staked])
def test_transitions_are_two_copies_of_the_learner_at_the_same_speed(model):
    small = Overrides(settings={"hazard_points": 2} if model == "adaptive_hmm" else {})
    plain, wrapped = (
        prepare(resolve_one(each, overrides=small), Task())
        for each in (model, (model, "transitions"))
    )
    assert wrapped.parameters == plain.parameters and wrapped.latents == plain.latents
    assert bool(wrapped.written) == bool(plain.written)
    trials, values = plain.made_up_trials(OUTCOMES), probe_values(plain.parameters, 3)
    found = wrapped.session(trials, values, True)[:, 1]
    assert_allclose(found, by_previous_outcome(plain, trials, values[:, [1]]), atol=1e-10)


@pytest.mark.parametrize("model", ["hmm", "bocpd", Counting, Staked])
def test_both_wrappers_in_either_order(model):
    plain = prepare(resolve_one((model, "first_belief")), Task())
    trials, values = plain.made_up_trials(OUTCOMES), np.array([[0.2], [0.8]])
    for wrappers in ("first_belief+transitions", "transitions+first_belief"):
        found = prepare(resolve_one((model, wrappers)), Task()).session(trials, values, True)
        assert_allclose(found[:, 0], by_previous_outcome(plain, trials, values, 0.8), atol=1e-10)


@pytest.mark.parametrize("model", ["hmm", "bocpd"])
def test_transitions_predict_alternation_and_take_the_shortest_sessions(model):
    def estimates(outcomes):
        return problearn.compile_model(f"{model}+transitions", outcomes)(hazard=0.01).tolist()

    assert_allclose(estimates([0, 1] * 20)[-2:], [1, 0], atol=0.08)
    assert estimates([1]) == [0.5] and estimates([0, 1]) == [0.5, 0.5]


@pytest.mark.parametrize("source", [AVERAGER, FILTERED], ids=["by trial", "by session"])
def test_a_wrapped_file_can_be_sent_to_a_worker_and_edits_are_noticed(source):
    def entered(text):
        chain = resolve_one(f"{model_file(text)}+transitions")
        return chain, prepare(chain, Task(), as_written="it is to be pickled")

    (chain, program), values = entered(source), np.array([[0.3]])
    copy = cloudpickle.loads(cloudpickle.dumps(program))
    assert_array_equal(copy.session(OUTCOMES, values), program.session(OUTCOMES, values))
    assert fingerprint(entered(source)[1]) == fingerprint(program)
    # The edit changes no estimate on any probe, so it has to be seen in the code.
    edited, unseen = entered(source.replace("START = 0.5", "START = 0.5 + 1e-14"))
    assert fingerprint(unseen) != fingerprint(program)
    assert link_fingerprints(edited) != link_fingerprints(chain)


WITHOUT_FIRST_BELIEF = ["change_point", "constant"]
SLOW = {
    "delta_rule": {"learning_rate": 0},
    "dual_rate": {"rate_after_one": 0, "rate_after_zero": 0},
    "pearce_hall": {"initial_rate": 0, "surprise_weight": 0},
    "pid": {"k_p": 0, "k_i": 0, "k_d": 0, "retention": 0},
    "kalman": {"drift": 0, "initial_variance": 0},
    "vkf": {"volatility_rate": 0, "noise": 1e-12, "initial_volatility": 0},
    "hgf": {"nu": 0.1, "kappa": 0.5, "omega": -12},
    "hmm": {"hazard": 0},
    "hmm_prior": {"hazard": 0, "concentration": 3},
    "adaptive_hmm": {"prior_hazard": 1e-12},
    "bocpd": {"hazard": 0.1},
    "behrens": {},
    "leaky_beta": {"forgetting": 0, "prior_count": 2},
    "mixture": {"gap_1": 3, "gap_2": 5, "hazard": 0.1, "prior_strength": 2},
    "reduced_bayes": {"hazard": 0},
    "reduced_bayes_weighted": {"hazard": 0, "likelihood_weight": 0.5},
    "reversal_hmm": {"hazard": 0, "noise": 0.1},
}


@pytest.mark.parametrize("model", SLOW)
def test_the_first_belief_is_what_the_learner_expects_its_next_estimate_to_be(model):
    """So it is for any learner that is unbiased, when nothing changes."""
    task, first = Task(None, 0.1, 0.8), np.array([0.25, 0.7])
    found = problearn.compile_model(f"{model}+first_belief", [[0], [1]], task=task)(
        **SLOW[model], first_belief=first
    ).reshape(2, 2)
    assert_allclose((1 - first) * found[:, 0] + first * found[:, 1], first, atol=5e-4)


@pytest.mark.parametrize("model", ["hmm", "hgf", "mixture", "leaky_beta", "behrens", Counting])
def test_a_first_belief_of_a_half_changes_nothing(model):
    plain, wrapped = (prepare(resolve_one(m), Task()) for m in (model, (model, "first_belief")))
    assert list(wrapped.parameters) == [*plain.parameters, "first_belief"]
    assert not wrapped.slow_because
    values = probe_values(plain.parameters, 1)
    found = wrapped.session(OUTCOMES, np.vstack([values, [0.5]]))
    assert_allclose(found, plain.session(OUTCOMES, values), atol=1e-12)


class Overwriting(Counting):
    def start(self):
        self.first_belief = 0.3
        super().start()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        *((f"{name}+first_belief", "no first belief to fit") for name in WITHOUT_FIRST_BELIEF),
        ((Remembering, "first_belief"), "does not start from self.first_belief"),
        ((Overwriting, "first_belief"), "does not start from self.first_belief"),
        ("transitions", "is a wrapper. Put a learner first"),
        ("hmm+lag+transitions", "come its wrappers, then stages"),
        ("hmm+transitions+transitions", "twice"),
    ],
)
def test_a_wrapper_that_cannot_apply_says_why(model, message):
    with pytest.raises(ModelError, match=message):
        resolve_one(model)


def test_a_wrapped_learner_is_a_learner_to_stages_responses_and_overrides():
    fixed = Overrides(fix={"hmm.hazard": 0.1})
    chain = resolve_one("hmm+transitions+lag+step", overrides=fixed)
    assert chain.parts == ("hmm+transitions", "lag", "step")
    trials = pd.DataFrame({"subject": 1, "session": 1, "outcome": OUTCOMES})
    found = problearn.predict(
        "hmm+transitions+lag", trials, {"response_rate": 0.5}, overrides=fixed
    )
    expected = problearn.compile_model("hmm+transitions", OUTCOMES)(hazard=0.1)
    assert_allclose(found.belief_after, expected)


def test_a_first_belief_is_fitted():
    trials = cohort(subjects=2, sessions=3, trials=30)
    decayed = trials.groupby(["subject", "session"]).outcome.transform(
        lambda x: pd.Series([0.2, *x]).ewm(alpha=0.1, adjust=False).mean()[1:].to_numpy()
    )
    fitted = run(trials.assign(estimate=decayed), "delta_rule+first_belief").parameters
    assert_allclose(fitted.query("parameter == 'first_belief'").value, 0.2, atol=1e-4)


def test_a_stored_run_keeps_a_learner_beside_its_wrapped_self_until_it_is_edited():
    trials, file = cohort(subjects=2, sessions=2), model_file(FILTERED)
    run(trials, f"{file}+transitions")
    assert set(run(trials, file).models) == {"filtered", "filtered+transitions"}
    model_file(FILTERED.replace("START = 0.5", "START = 0.4"))
    assert set(run(trials, file).models) == {"filtered"}
