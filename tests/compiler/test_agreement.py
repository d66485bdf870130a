"""Compiled links against their Python on a dataset, and the columns that models read from it."""

from dataclasses import replace

import numpy as np
import pytest

from problearn import Dataset, Model, ModelError, Parameter, SessionModel, Stage, Task
from problearn.compiler import agreement
from problearn.compiler.agreement import disagreement
from problearn.compiler.preparation import prepare
from problearn.compiler.responses.responding import responding
from problearn.compiler.variation import Variation
from problearn.data.labels import Labels
from problearn.models.catalog import resolve_one
from problearn.models.inputs import Input
from problearn.models.responses.step import Step

SUBJECTS, SESSIONS, TRIALS = 3, 2, 30
SIZE = SUBJECTS * SESSIONS * TRIALS
COLOURS = ("red", "blue", "")


def dataset(**columns):
    generator = np.random.default_rng(1)
    return Dataset(
        "data",
        ("ann", "bo", "cy"),
        ("first", "second") * SUBJECTS,
        np.arange(SUBJECTS + 1) * SESSIONS,
        np.arange(SUBJECTS * SESSIONS + 1) * TRIALS,
        np.arange(SIZE) % TRIALS + 1,
        generator.integers(0, 2, SIZE).astype(float),
        generator.random(SIZE),
        columns={
            "colour": Labels(generator.integers(0, 3, SIZE), COLOURS),
            "stake": generator.random(SIZE),
            **columns,
        },
    )


class Staked(Model):
    rate = Parameter(0.01, 0.9)
    colour, weight = Input(levels=["blue", "red"]), Input("stake")

    def start(self):
        self.estimates = [0.5, 0.5]

    def update(self, outcome):
        error = outcome - self.estimates[self.colour]
        self.estimates[self.colour] += self.rate * self.weight * error
        return self.estimates[self.colour]


class WholeSession(SessionModel):
    rate = Parameter(0.01, 0.9)
    colour, weight = Input(levels=["blue", "red"]), Input("stake")

    def estimates(self, outcomes):
        held, rows = np.full(2, 0.5), []
        for outcome, colour, weight in zip(outcomes, self.colour, self.weight):
            held[colour] += self.rate * weight * (outcome - held[colour])
            rows.append(held[colour])
        return rows


class Timid(Stage):
    reach = Parameter(0.1, 1)
    trial = Input()

    def update(self, belief, outcome):
        return 0.5 + self.reach * (belief - 0.5) * (self.trial > 2)


@pytest.mark.parametrize(
    ("learner", "as_written", "reason"),
    [(Staked, "", ""), (Staked, "asked", "asked"), (WholeSession, "", "whole session")],
)
def test_every_route_reads_each_trials_inputs(learner, as_written, reason):
    data, expected = dataset(), []
    for row, outcome in enumerate(data.outcome):
        if data.trial[row] == 1:
            held = {"red": 0.5, "blue": 0.5}
        colour = COLOURS[data.columns["colour"].codes[row]] or "blue"
        held[colour] += 0.4 * data.columns["stake"][row] * (outcome - held[colour])
        expected.append(0.5 + 0.8 * (held[colour] - 0.5) if data.trial[row] > 2 else 0.5)
    program = prepare(resolve_one((learner, Timid)), Task(), as_written)
    assert reason in program.slow_because and bool(program.written) == bool(reason)
    np.testing.assert_allclose(program.over(data, np.tile([[0.4], [0.8]], SUBJECTS))[0], expected)


def test_built_in_stages_stay_compiled_behind_a_model_that_must_run_as_written():
    program = prepare(resolve_one((Staked, "llo", "lag")), Task(), as_written="asked")
    assert (len(program.written), len(program.compiled)) == (1, 2)


class Bolder(Timid):
    stake = Input()

    def update(self, belief, outcome):
        return super().update(belief, outcome) + (self.stake > 5) / 100


class Steady(Bolder):
    def update(self, belief, outcome):
        return super().update(belief, outcome) - (self.stake > 5) / 100


@pytest.mark.parametrize("learner", [Staked, WholeSession, "change_point", "hmm"])
def test_a_difference_that_only_the_data_bring_out_is_located(learner, monkeypatch):
    stake = np.full(SIZE, 0.5)
    stake[3 * TRIALS + 6] = 6
    data = dataset(stake=stake, cue=Labels(np.arange(SIZE) % 2, ("left", "right")))
    chain = resolve_one((learner, Bolder, "lag"))
    values = np.tile([[each.from_unit(0.4)] for each in chain.parameters.values()], SUBJECTS)
    right = prepare(chain, Task())
    wrong = replace(right, compiled=prepare(resolve_one((learner, Steady, "lag")), Task()).compiled)

    assert disagreement(chain, right, data, values) == ""
    assert "trial 7 in session second of subject bo" in disagreement(chain, wrong, data, values)
    assert disagreement(chain, wrong, data, values * [1, np.nan, 1]) == ""
    monkeypatch.setattr(agreement, "MAX_TRIALS", SIZE // 2)
    assert disagreement(chain, wrong, data, values) == ""


def test_an_error_that_only_python_raises_is_a_disagreement():
    class Tabled(Model):
        trial = Input()

        def update(self, outcome):
            return [0.2, 0.4, 0.6][int(self.trial)]

    chain = resolve_one(Tabled)
    program = prepare(chain, Task())
    assert program.compiled
    assert "Python fails" in disagreement(chain, program, dataset(), np.empty((0, SUBJECTS)))


def test_a_users_response_is_compared_on_the_trials_that_have_one():
    class Mine(Step):
        pass

    class Forgetful(Step):
        def update(self, belief, response):
            super().update(belief, 0.5 if response > 0.985 else response)

    ratings = np.tile([0.31, np.nan, 0.62], SIZE // 3)
    ratings[TRIALS + 3] = 0.99
    condition = Labels(np.arange(SIZE) // TRIALS % 2, ("calm", "wild"))
    data = replace(dataset(condition=condition), estimate=ratings)
    chain, learner = resolve_one(Staked).responding(Mine), prepare(resolve_one(Staked), Task())
    variation = Variation.on(data, chain.parameters, ["rate"])
    right = responding(learner, chain).varying(variation)
    wrong = responding(learner, resolve_one(Staked).responding(Forgetful)).varying(variation)
    values = np.tile([[each.from_unit(0.4)] for each in right.parameters.values()], SUBJECTS)

    assert disagreement(chain, right, data, values) == ""
    with pytest.raises(
        ModelError, match=r"response mine .* trial 6 in session second of subject ann"
    ):
        disagreement(chain, wrong, data, values)
