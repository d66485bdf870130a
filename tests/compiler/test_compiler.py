"""Compiled code against the Python that it was traced from, and against the C library."""

import collections
import dataclasses
import math
import os
import subprocess
import sys
from math import exp
from pathlib import Path

import numpy as np
import pytest
from scipy import special
from support import AVERAGER, model_file

from problearn import Input, Model, Parameter, Task, compile_model
from problearn.compiler.interpreter import interpret
from problearn.compiler.preparation import (
    compile_link,
    prepare,
    probe_outcomes,
    probe_values,
    traced_link,
)
from problearn.models.catalog import LEARNERS, RESPONSES, STAGES, find, resolve_one
from problearn.models.chain import Link

EDGES = [
    0.0,
    1.0,
    -1.0,
    math.inf,
    -math.inf,
    math.nan,
    5e-324,
    1e-310,
    1.7e308,
    709.0,
    720.0,
    -800.0,
]


def elementwise(function, *arguments):
    class Applied(Model):
        x, y = Parameter(0.1, 0.9), Parameter(0.1, 0.9)

        def update(self, outcome):
            return function(*(self.x, self.y)[: len(arguments)])

    assert not prepare(resolve_one(Applied), Task()).slow_because
    return compile_model(Applied, [1])(x=arguments[0], y=arguments[-1])[:, 0]


@pytest.mark.parametrize("name", ["exp", "log", "sqrt", "tanh", "expm1", "log1p", "log2", "floor"])
def test_elementary_functions_match_numpy_to_rounding(name):
    generator = np.random.default_rng(0)
    sizes = np.exp(generator.uniform(-40, 6.5, 4000))
    x = np.r_[sizes, -sizes, 1 + generator.normal(0, 1e-3, 500), EDGES]
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(x)
    found = elementwise(lambda value: getattr(math, name)(value), x)
    np.testing.assert_allclose(found, expected, rtol=2e-15, atol=1e-307)


@pytest.mark.parametrize(
    ("function", "oracle", "atol"),
    [
        (lambda x: math.erfc(x), special.erfc, 1e-305),
        (lambda x: math.erf(x), special.erf, 1e-305),
        (lambda x: special.erfc(x), special.erfc, 1e-305),
        (lambda x: special.expit(x), special.expit, 1e-305),
        (lambda x: special.logit(x), special.logit, 0),
        (lambda x: np.logaddexp(x, x * x), lambda x: np.logaddexp(x, x * x), 0),
        (lambda x: np.logaddexp(x, x) - 1, lambda x: x + (math.log(2) - 1), 1e-15),
        (lambda x: special.gammaln(abs(x)), lambda x: special.gammaln(abs(x)), 3e-14),
        (lambda x: math.lgamma(x), lambda x: special.gammaln(np.where(x < -1e9, 0, x)), 3e-14),
    ],
)
def test_special_functions_match_scipy_far_into_their_tails(function, oracle, atol):
    sizes = np.r_[np.geomspace(1e-30, 1e6, 2000), np.linspace(0, 28, 2801)]
    x = np.r_[sizes, -sizes, math.inf, -math.inf, math.nan]
    with np.errstate(all="ignore"):
        expected = oracle(x)
    np.testing.assert_allclose(elementwise(function, x), expected, rtol=2e-13, atol=atol)


def test_powers_match_numpy():
    base, exponent = np.meshgrid([0, 1e-9, 0.3, 1, 7.5, -1, -2.5], [0, 1, 2, 3, -1, 0.5, 1.7])
    with np.errstate(all="ignore"):
        expected = (base**exponent).ravel()
    np.testing.assert_allclose(
        elementwise(pow, base.ravel(), exponent.ravel()), expected, rtol=2e-14
    )


class Base(Model):
    rate = Parameter(0.01, 0.9)

    def start(self):
        self.estimate = 0.5


class Branching(Base):
    def update(self, outcome):
        if outcome == 1:
            share = self.rate
        elif outcome == 0:
            share = self.rate / 2
        error = outcome - self.estimate
        if abs(error) > 0.6 and self.rate < 0.7:
            share = min(1, 2 * share)
        elif not error > -0.1:
            share = max([share, 0.3, error**2])
        self.estimate += share * error
        return self.estimate


class Counting(Base):
    trial = 0

    def start(self):
        self.counts = {0: 1, 1: 1}

    def update(self, outcome):
        self.trial += 1
        self.rate *= 0.99
        self.counts[outcome] += exp(-self.rate) if self.trial % 3 else 1
        return self.counts[1] / sum(self.counts.values())


class Windowed(Base):
    def start(self):
        self.window = collections.deque([0.5] * 4, maxlen=4)

    def update(self, outcome):
        self.window.append(outcome)
        return sum(self.rate**age * x for age, x in enumerate(reversed(self.window))) / 4


class Arrays(Base):
    def start(self):
        self.grid = np.linspace(0.1, 0.9, 5)
        self.mass = np.ones(5) / 5

    def update(self, outcome):
        self.mass *= self.grid**outcome * (1 - self.grid) ** (1 - outcome)
        self.mass = np.exp(self.rate * np.log(self.mass))
        self.mass /= self.mass.sum()
        return np.clip(self.mass @ self.grid, 0.2, 0.8)


class Growing(Base):
    def start(self):
        self.history = []

    def update(self, outcome):
        self.history.append(outcome)
        return self.rate * sum(self.history) / len(self.history)


class Special(Base):
    def update(self, outcome):
        self.estimate = special.betainc(2, 2, self.estimate + self.rate * (outcome - self.estimate))
        return self.estimate


class Lazy(Base):
    def update(self, outcome):
        self.last = getattr(self, "last", 0.5) * (1 - self.rate) + self.rate * outcome
        return self.last


class Looping(Base):
    def update(self, outcome):
        value = self.rate + outcome
        while value > 0.3:
            value /= 2
        return value


class Moody(Base):
    def start(self):
        self.mood = "calm"

    def update(self, outcome):
        estimate = self.rate if self.mood == "calm" else 0.5
        self.mood = "calm" if outcome else "wary"
        return estimate


@dataclasses.dataclass
class Clock:
    now: int = 0


TIME = [0]


class HelperCounts(Base):
    """This and the next three change their ways only after any short probe has ended."""

    def start(self):
        self.clock = Clock()

    def update(self, outcome):
        self.clock.now += 1
        return self.rate if self.clock.now > 80 else 0.5


class GlobalCounts(Base):
    def start(self):
        TIME[0] = 0

    def update(self, outcome):
        TIME[0] += 1
        return self.rate if TIME[0] > 80 else 0.5


class LazyCounts(Base):
    def update(self, outcome):
        self.now = getattr(self, "now", 0) + 1
        return self.rate if self.now > 80 else 0.5


class Catching(Base):
    now = 0

    def update(self, outcome):
        self.now += 1
        try:
            return self.rate / (1 + 1 / (self.now - 80) ** 2)
        except ZeroDivisionError:
            return 0.5


COMPILED = [Branching, Counting, Windowed, Arrays]
REASONS = {
    Growing: "self.history",
    Special: "line",
    Lazy: "start()",
    Looping: "loop",
    Moody: "self.mood",
    HelperCounts: "self.clock",
    GlobalCounts: "outside self",
    LazyCounts: "self.now",
    Catching: "catches exceptions",
}


# A learner of whole sessions is not compiled. Its oracle is in models/test_equations.py.
TRACED = [name for name in LEARNERS if issubclass(find(name), Model)]


@pytest.mark.parametrize("model", [*COMPILED, *REASONS, *TRACED, "hmm+llo+lag", "bocpd+lag"])
def test_a_program_gives_what_its_python_gives(model):
    chain, outcomes = resolve_one(model), probe_outcomes(90, seed=5)
    program, values = prepare(chain, Task()), probe_values(chain.parameters, 5)
    assert REASONS[model] in program.slow_because if model in REASONS else not program.slow_because
    by_link = interpret(chain.links, Task(), outcomes[:, None], values, latents=True)
    belief = by_link[0][:1] if len(by_link) > 1 else []
    expected = [by_link[-1][0], *belief, *(latent for own in by_link for latent in own[1:])]
    np.testing.assert_allclose(
        program.session(outcomes, values, True), expected, rtol=1e-7, atol=1e-9
    )


@pytest.mark.parametrize("model", [*TRACED, "hmm+transitions", *STAGES, *RESPONSES])
def test_a_built_in_that_was_compiled_for_one_task_is_right_for_another(model):
    link = resolve_one(model).links[0] if "+" in model else Link.of(find(model))
    for task in (Task(), Task(hazard=0.2, low=0.3, high=0.8)):
        assert compile_link(link, task) == traced_link(link, task)


def test_tracing_leaves_the_namespaces_as_they_were():
    real = math.exp
    prepare(resolve_one(Counting), Task())
    assert math.exp is exp is real
    assert "min" not in globals()


def test_sessions_of_any_lengths_equal_each_alone():
    program, outcomes = prepare(resolve_one("vkf"), Task()), probe_outcomes(400)
    starts, lengths = np.arange(30) * 7, np.r_[1, 1, np.arange(28) % 5 * 30 + 2]
    values = probe_values(program.parameters, 30)
    alone = [
        program.session(outcomes[start : start + length], values[:, [index]]).ravel()
        for index, (start, length) in enumerate(zip(starts, lengths))
    ]
    np.testing.assert_array_equal(
        program.trajectories(outcomes[:, None], starts, lengths, values)[0], np.concatenate(alone)
    )


def test_programs_that_differ_only_in_their_columns_do_not_share_a_kernel():
    # So it is when a learner is cut from a stage or a response that reads a column.
    alone, outcomes = prepare(resolve_one("bocpd"), Task()), probe_outcomes(30)
    wider = dataclasses.replace(alone, inputs=(Input("stake"),))
    values = probe_values(alone.parameters)
    np.testing.assert_array_equal(alone.session(outcomes, values), wider.session(outcomes, values))


def in_new_process(code, **environment):
    command = [sys.executable, "-c", f"import problearn\n{code}"]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=True
    ).stdout


def test_machine_code_is_reused_but_never_stale_or_damaged():
    code = "print(problearn.compile_model('model.py', [1])(rate=0.5)[0])"

    def predict():
        printed = in_new_process(code, PROBLEARN_CACHE="cache")
        return float(printed), {path: path.stat().st_mtime_ns for path in Path("cache").glob("*/*")}

    model_file(AVERAGER)
    first, kernels = predict()
    assert first == 0.75 and kernels
    assert predict() == (0.75, kernels)
    for path in kernels:
        path.write_bytes(path.read_bytes()[:100])
    assert predict()[0] == 0.75
    model_file(AVERAGER.replace("START = 0.5", "START = 0.25"))
    assert predict()[0] == 0.625


def test_a_generic_processor_gives_the_same_fits():
    code = (
        "data = problearn.load_data('simulated').select([0, 5, 9])\n"
        "run = problearn.run(data, 'hgf,mixture,change_point,hmm+llo+lag', out={!r})\n"
        "print(*run.scores['train_mse'])"
    )
    native, generic = (
        np.array(in_new_process(code.format(name), **environment).split(), float)
        for name, environment in (("native", {}), ("generic", {"NUMBA_CPU_NAME": "generic"}))
    )
    np.testing.assert_allclose(generic, native, rtol=1e-5)
