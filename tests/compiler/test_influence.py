"""Which parameters are said to have no effect."""

from dataclasses import replace

import numpy as np

from problearn import Input, Model, Overrides, Parameter, Task
from problearn.compiler.influence import inert_parameters
from problearn.compiler.preparation import prepare, probe_outcomes
from problearn.data.arranging import regular_dataset
from problearn.models.catalog import resolve_one


class Phased(Model):
    """Has a rate for late trials, one for the second block, and one that it never reads."""

    rate, late, second, spare = (Parameter(0.01, 0.9) for _ in range(4))
    block = Input()

    def start(self):
        self.estimate, self.trials = 0.5, 0

    def update(self, outcome):
        self.trials += 1
        rate = self.second if self.block == 2 else self.late if self.trials > 200 else self.rate
        self.estimate += rate * (outcome - self.estimate)
        return self.estimate


def blocks(*of_each_subject):
    outcomes = probe_outcomes(20 * len(of_each_subject)).reshape(-1, 1, 20)
    columns = {"block": np.repeat(np.array(of_each_subject, float), 20)}
    return replace(regular_dataset("blocks", outcomes, outcomes, outcomes), columns=columns)


def test_a_parameter_that_acts_late_or_only_on_the_real_inputs_has_an_effect():
    program = prepare(resolve_one(Phased), Task())
    assert inert_parameters(program) == ["second", "spare"]
    assert inert_parameters(program, blocks(1, 1, 1)) == ["second", "spare"]
    assert inert_parameters(program, blocks(1, 1, 2)) == ["spare"]


def test_a_fixed_value_can_leave_another_parameter_without_effect():
    chain = resolve_one("pid", overrides=Overrides(fix={"k_i": 0}))
    assert inert_parameters(prepare(chain, Task()), blocks(1, 2)) == ["retention"]
    assert inert_parameters(prepare(resolve_one("pid"), Task())) == []
