"""Experiments with a known truth, simulated without problearn's learners or responses."""

from dataclasses import dataclass, replace

import hands
import numpy as np
from scipy.special import expit, logit

import problearn
from problearn.data.arranging import regular_dataset
from problearn.data.labels import Labels
from problearn.data.scale import Scale
from problearn.runs.effects.contrasts import on_effect_scale
from problearn.runs.effects.trimmed import TrimmedFit
from problearn.runs.ranking import subject_errors

HAZARD = 0.05


def outcomes(shape, rng):
    """Outcomes of a probability between 0.1 and 0.9 that is drawn again now and then."""
    changes = np.cumsum(rng.random(shape) < HAZARD, axis=2)
    probability = np.take_along_axis(rng.uniform(0.1, 0.9, shape), changes % shape[2], axis=2)
    return 1.0 * (rng.random(shape) < probability)


def delta_beliefs(seen, rates):
    """Beliefs after each outcome. `rates` broadcasts to the outcomes' shape."""
    beliefs, belief, rates = np.empty(seen.shape), 0.5, np.broadcast_to(rates, seen.shape)
    for trial in range(seen.shape[2]):
        beliefs[..., trial] = belief = belief + rates[..., trial] * (seen[..., trial] - belief)
    return beliefs


def hmm_beliefs(seen, hazards):
    """As `delta_beliefs`, for a Bayesian on a grid of 20 probabilities."""
    grid, hazards = np.linspace(0, 1, 20), np.broadcast_to(hazards, seen.shape)
    beliefs, mass = np.empty(seen.shape), np.full(20, 1 / 20)
    for trial in range(seen.shape[2]):
        hazard, ones = hazards[..., trial, None], seen[..., trial, None]
        mass = ((1 - hazard) * mass + hazard * (1 - mass) / 19) * np.where(ones, grid, 1 - grid)
        mass /= mass.sum(axis=2, keepdims=True)
        beliefs[..., trial] = mass @ grid
    return beliefs


#: Each learner's beliefs, its parameter, and the range that subjects are drawn from.
LEARNERS = {
    "delta_rule": (delta_beliefs, "learning_rate", (0.08, 0.3)),
    "hmm": (hmm_beliefs, "hazard", (0.02, 0.2)),
}


def noisy(beliefs, pace, rng):
    """Chooses the likelier outcome, after noise on the belief itself and not on its log odds."""
    return 1.0 * (rng.normal(beliefs, 0.25 - 0.15 * pace[..., None]) > 0.5)


def habitual(beliefs, pace, rng):
    """Often repeats its last choice without a thought, and otherwise nearly matches its belief."""
    choices = 1.0 * (rng.random(beliefs.shape) < expit(2.5 * logit(beliefs)))
    for trial in range(1, beliefs.shape[2]):
        repeats = rng.random(beliefs.shape[:2]) < 0.3 * (1 - pace)
        choices[..., trial] = np.where(repeats, choices[..., trial - 1], choices[..., trial])
    return choices


#: Ways to choose that `softmax` does not describe.
CHOOSERS = {each.__name__: each for each in (noisy, habitual)}


def _before(beliefs):
    return np.concatenate([np.full_like(beliefs[..., :1], 0.5), beliefs[..., :-1]], axis=2)


def softmax(beliefs, rng, slope, bias, stickiness, lapse):
    choices, previous = np.empty(beliefs.shape), 0.0
    for trial in range(beliefs.shape[2]):
        chance = expit(slope * logit(beliefs[..., trial]) + bias + stickiness * previous)
        choices[..., trial] = rng.random(chance.shape) < lapse / 2 + (1 - lapse) * chance
        previous = 2 * choices[..., trial] - 1
    return choices


def step(beliefs, rng, **own):
    aims = expit(own["gamma"][..., None] * logit(beliefs) + np.log(own["delta"])[..., None])
    ratings, shape = np.empty(beliefs.shape), beliefs.shape[:2]
    rating, last_aim, moved = 0.5, 0.5, 1.0
    for trial in range(beliefs.shape[2]):
        aim = last_aim + own["quickness"] * (aims[..., trial] - last_aim)
        gap = aim - rating
        landing = rng.logistic(
            rating + own["reach"] * gap + own["following"] * (aim - last_aim),
            own["spread"] + own["spread_growth"] * abs(gap),
        )
        landing = np.clip(landing, 0, 1).round(2)
        lapses = rng.random(shape) < own["lapse"]
        landing = np.where(lapses, rng.integers(101, size=shape) / 100, landing)
        chance = expit(own["readiness"] + own["gap_weight"] * abs(gap) + own["momentum"] * moved)
        ratings[..., trial] = np.where(rng.random(shape) < chance, landing, rating)
        moved = 1.0 * (abs(ratings[..., trial] - rating) > 1e-9)
        rating, last_aim = ratings[..., trial], aim
    return ratings


#: The default responses, and the ranges that their parameters are drawn from.
RESPONSES = {
    "softmax": (
        softmax,
        {"slope": (1, 4), "bias": (-0.3, 0.3), "stickiness": (0, 0.6), "lapse": (0.01, 0.06)},
    ),
    "step": (
        step,
        {
            **{"gamma": (0.7, 1.3), "delta": (0.8, 1.25), "lapse": (0.002, 0.03)},
            **{"readiness": (-2.5, 0.5), "gap_weight": (2, 12), "momentum": (0, 1.5)},
            **{"reach": (0.2, 0.8), "following": (0, 0.5), "quickness": (0.6, 1)},
            **{"spread": (0.015, 0.05), "spread_growth": (0.02, 0.2)},
        },
    ),
}


def experiment(
    hand, subjects, *, learner="delta_rule", factor=1.0, pace=None, size=(6, 75), seed=0, **labels
):
    """A Dataset, and each subject's true parameters before `factor` multiplies the learner's.

    `hand` names one of `hands.HANDS`, `CHOOSERS` or `RESPONSES`. `factor` and `pace` broadcast to
    (subjects, sessions). `conditions` has a label a session, and `groups` one a subject.
    """
    rng, shape = np.random.default_rng(seed), (subjects, *size)
    learn, name, ends = LEARNERS[learner]
    seen, truth = outcomes(shape, rng), {name: np.exp(rng.uniform(*np.log(ends), (subjects, 1)))}
    beliefs = learn(seen, (truth[name] * factor)[..., None]).clip(1e-9, 1 - 1e-9)
    chooses = hand in (*CHOOSERS, "softmax")
    beliefs = _before(beliefs) if chooses else beliefs
    if hand in RESPONSES:
        respond, ranges = RESPONSES[hand]
        own = {key: rng.uniform(*each, (subjects, 1)) for key, each in ranges.items()}
        responses, truth = respond(beliefs, rng, **own), truth | own
    elif chooses:
        pace = rng.random((subjects, 1)) if pace is None else pace
        responses = CHOOSERS[hand](beliefs, np.broadcast_to(pace, shape[:2]), rng)
    else:
        responses = hands.reports(hand, beliefs, rng, pace=pace)
    columns = {"choice": responses.ravel()} if chooses else {}
    if conditions := labels.get("conditions"):
        columns["condition"] = Labels.of(np.tile(np.repeat(list(conditions), size[1]), subjects))
    data = regular_dataset(
        "experiment",
        seen,
        np.full(shape, np.nan) if chooses else responses,
        seen,
        columns=columns,
        groups=labels.get("groups") and tuple(labels["groups"]),
        scale=None if chooses else Scale(0, 1, 0.01),
        simulated=True,
    )
    return replace(data, true_probability=None), {key: each[:, 0] for key, each in truth.items()}


@dataclass
class Pool:
    """Many fitted subjects, from whom experiments of 20 a group are drawn.

    The methods give the share of experiments that find something, at an uncorrected p < 0.05.
    """

    run: problearn.Run
    truth: dict
    learner: str

    @classmethod
    def of(cls, hand, subjects, out, learner="delta_rule", folds="session", **options):
        data, truth = experiment(hand, subjects, learner=learner, **options)
        vary = LEARNERS[learner][1] if "conditions" in options else ()
        fitting = {"score": "likelihood", "vary": vary, "folds": folds, "out": out, "jobs": 1}
        return cls(problearn.run(data, [learner], **fitting), truth, learner)

    @property
    def parameters(self):
        return self.run.likelihood_models[self.learner].parameters

    def _fits(self, name):
        fits = self.run.likelihood_parameters
        return fits[(fits["fold"] == 0) & (fits["parameter"] == name)]

    def _values(self, name):
        return on_effect_scale(self._fits(name)["value"].to_numpy(), self.parameters[name])

    def coverage(self, name):
        fits, truth = self._fits(name), self.truth[name]
        return np.mean((fits["low"] <= truth) & (truth <= fits["high"]))

    def found_within(self, name="learning_rate"):
        differences = np.diff(self._values(name).reshape(-1, 2)).T
        return np.mean([each.p < 0.05 for each in _drawn(differences, [1])])

    def found_against(self, other, name="learning_rate"):
        pools = self._values(name), other._values(name)
        return np.mean([each.p < 0.05 for each in _drawn(pools, [-1, 1])])

    def found_gain(self):
        shared, varied = (
            subject_errors(folds, "likelihood").to_numpy()
            for folds in (self.run.shared_likelihood, self.run.likelihood)
        )
        return np.mean([each.low > 0 for each in _drawn((shared - varied).T, [1], trim=0)])


def _drawn(pools, weights, **options):
    """Pools with one seed have the same true subjects, so no subject serves in two groups."""
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(len(pools)), 20)
    for _ in range(1000):
        subjects = rng.choice(len(pools[0]), len(groups), replace=False)
        values, covariates = np.asarray(pools)[groups, subjects], np.empty((len(groups), 0))
        yield TrimmedFit(values, groups, covariates, **options).contrast(np.array(weights))
