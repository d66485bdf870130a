"""What a trace makes of Python's ways, without the probe that would hide a wrong one."""

import ast
import collections
import contextlib
import dataclasses
import functools
import linecache
import math
import random
import statistics
from pathlib import Path

import numpy as np
import pytest
from compiler.random_models import verdict
from support import AVERAGER, model_file

from problearn import Model, Parameter, Task
from problearn.compiler.graph.symbols import NotCompilable
from problearn.compiler.preparation import prepare, traced_link
from problearn.compiler.program import Program
from problearn.models.catalog import resolve_one
from problearn.models.chain import Link

OUTCOMES = np.random.default_rng(3).integers(0, 2, 80).tolist()
START = [0.0, 0.0]
CAUTIOUS = object()
RULES = {"kind": lambda value: type(value) is int}
Pair = collections.namedtuple("Pair", "low high")


@dataclasses.dataclass(frozen=True)
class Limits:
    low: float = 0.1
    names: tuple = dataclasses.field(default_factory=tuple)


class Stateful(Model):
    rate = Parameter(0.1, 0.9)
    tally = [0]  # noqa: RUF012

    def start(self):
        self.n, self.last, self.seen, self.zero, self.mode = 0, 0, False, 0, CAUTIOUS
        self.pair, self.rows = [0.2, 0.7], [[1, 1], [1, 1]]
        self.whole, self.real = np.ones((2, 2), int), np.ones((2, 2))
        self.table = {(0, 0): 1.0, (0, 1): 2.0, (1, 0): 3.0, (1, 1): 4.0}
        self.signs, self.default = {-1: 0.25, 1: 0.5}, collections.defaultdict(float, {0: 1.0})
        self.small, self.limits = np.zeros(2, bool), Limits()

    def update(self, outcome):
        self.outcome = outcome
        result = self.step()
        self.n, self.last, self.seen = self.n + 1, outcome, self.seen or self.n > 70
        return result


def model_with(step):
    """A model from a file, whose step is these lines and returns the last."""
    *lines, last = step.split("; ")
    body = "".join(f"        {line}\n" for line in [*lines, f"return {last}"])
    path = Path(f"step_{abs(hash(step))}.py").resolve()
    path.write_text(f"class Stepping(Stateful):\n    def step(self):\n{body}")
    namespace = dict(globals(), contextlib=contextlib, functools=functools, math=math)
    namespace |= {"random": random, "statistics": statistics}
    exec(compile(path.read_text(), path, "exec"), namespace)
    return namespace["Stepping"]


def compiled(model, outcomes=OUTCOMES):
    link = Link.of(model)
    program = Program("", link.parameters, (), Task(), (), (traced_link(link, Task()),))
    return program.session(np.array(outcomes, float), np.array([[0.3]]))[0, 0]


def plain(model, outcomes=OUTCOMES):
    instance = model()
    instance.rate = 0.3
    instance.start()
    return [float(instance.update(outcome)) for outcome in outcomes]


@pytest.mark.parametrize(
    "step",
    [
        "self.real[self.last, self.outcome] += 1; self.real[self.outcome, 1] / self.real.sum()",
        "self.whole[self.last, self.outcome] += 1; self.whole[self.last].mean()",
        "self.rows[self.last][self.outcome] += 1; self.rows[self.last][1] / sum(self.rows[0])",
        "self.real[:, self.last] *= self.rate; self.real[-1 - self.last][0]",
        "self.table[self.last, self.outcome] += self.rate; self.table[1, self.last]",
        "self.pair[self.seen] = self.n; self.pair[min(self.n, 1)] + (1, 2, 3)[self.n % 3]",
        "self.signs[2 * self.last - 1] + (1, 2, 3)[-1 - self.last]",
        "[math.sqrt, math.tanh][self.last](self.rate)",
        "int(-2.5 * self.last) + float(self.seen) + bool(self.n) + 3 ** (self.n % 9) % 7",
        "(self.n > 3) & (self.last == 1) | self.seen",
        "(self.n is None) + (self.mode is CAUTIOUS) + isinstance(self.pair, list)",
        "np.clip(self.real * self.n, 2, 9).sum() + np.maximum(self.rate, self.last)",
        "new = np.zeros_like(self.real); new[self.last, 0] = self.rate; new[1].sum()",
        "new = np.zeros(2); new[self.last] = self.rate; new @ np.array([self.n, 1], dtype=float)",
        "(self.real * [self.n, 9]).max(axis=1)[0] + np.min([self.n, 5]) + np.sign(self.last - 0.5)",
        "np.max([self.rate * math.nan, 1.0])",
        "Pair(self.rate, self.n).high + self.limits.low + sum(map(math.exp, [self.rate]))",
    ],
)
def test_this_compiles_to_what_python_gives(step):
    model = model_with(step)
    np.testing.assert_allclose(compiled(model), plain(model), rtol=1e-12)


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ("self.seen is True", "`is`"),
        ("self.zero = False if self.n > 99 else self.zero; self.zero is False", "`is`"),
        ("isinstance(self.n, int)", "type"),
        ("RULES['kind'](self.n)", "type"),
        ("list(map(type, [self.n]))[0] == int", "type"),
        ("functools.partial(isinstance, self.n)(int)", "type"),
        ("self.n.__class__ == int", "type"),
        ("self.real.dtype == float", "type"),
        ("match self.seen:;     case True: return 1; 0", "type"),
        ("match self.n:;     case int(): return 1; 0", "type"),
        ("np.isscalar(self.n)", "isscalar"),
        ("statistics.mean(x for x in (self.n, 1))", "mean"),
        ("id(self.seen) == id(True)", "id"),
        ("self.n in {100, 200}", "set"),
        ("f'{self.n}' == '100'", "text"),
        ("'%s' % self.n == '100'", "text"),
        ("(self.real[0, 0] > self.n) + (self.real[0, 1] > self.n)", "truth values"),
        ("self.whole[0, 0] += 1.5; 0", "drops the fraction"),
        ("fresh = np.array([int(self.rate), 1]); fresh[0] = 0.5; 0", "drops the fraction"),
        ("self.small[0] = True; 0", "array of bool"),
        ("(np.ones(2, np.int8) * self.n).sum()", "int8"),
        ("np.float32(0.1) * self.n", "float32"),
        ("1.0 // self.rate", "fraction"),
        ("self.real[self.seen].sum()", "truth value as an index"),
        ("self.default[self.n]", "add a key"),
        ("self.signs[2 * self.last - 1] = 1.0; 0", "add a key"),
        ("self.pair = np.array(self.pair); 0", "self.pair"),
        ("self.signs[-1] = self.signs.pop(-1); 0", "self.signs"),
        ("self.pair[0] += 1; self.pair = START if self.n > 999 else self.pair; 0", "second name"),
        ("self.tally[0] += self.n > 999; 0", "outlives the session"),
        ("random.random() if self.n > 999 else 0", "random"),
        ("with contextlib.suppress(ZeroDivisionError): return 1 / self.n; 0", "suppress"),
    ],
)
def test_what_arithmetic_cannot_mirror_is_refused_with_its_reason(step, reason):
    model = model_with(step)
    code = model.step.__code__
    with pytest.raises(NotCompilable) as refusal:
        compiled(model)
    assert reason in str(refusal.value).partition(" (step_")[0]
    assert model.step.__code__ is code


@pytest.mark.parametrize(
    ("step", "valid"),
    [
        ("self.pair[self.n % 3]", 2),
        ("self.zero = 2 * self.zero + 1; self.zero", 54),
        ("3 ** self.n % 5", 26),
        ("self.whole[0, 0] *= 2; (self.whole * self.whole)[0, 0]", 31),
    ],
)
def test_a_bad_index_or_a_whole_number_too_large_to_hold_ends_the_trajectory(step, valid):
    found = compiled(model := model_with(step))
    np.testing.assert_allclose(found[:valid], plain(model, OUTCOMES[:valid]))
    assert np.isnan(found[valid:]).all()


def test_code_without_a_source_compiles_only_if_it_is_plain_arithmetic():
    def reason(source):
        exec(compile(source, "<stdin>", "exec"), namespace := {"__name__": "__main__"})
        return prepare(resolve_one(namespace["Averager"]), Task()).slow_because

    source = Path(model_file(AVERAGER)).read_text()
    assert reason(source) == ""
    assert "source of towards()" in reason(source.replace("(new - old)", "(new - (old is new))"))


def test_a_notebooks_cell_compiles(monkeypatch):
    source = "import numpy as np\n" + Path(model_file(AVERAGER)).read_text()
    source = source.replace("(new - old)", "np.tanh(new - old)")
    monkeypatch.setitem(linecache.cache, "<cell>", (0, None, source.splitlines(True), "<cell>"))
    namespace = {"__name__": "__main__"}
    for statement in ast.parse(source).body:
        exec(compile(ast.Module([statement], []), "<cell>", "exec"), namespace)
    assert prepare(resolve_one(namespace["Averager"]), Task()).slow_because == ""


def test_a_file_edited_after_loading_is_not_mistaken_for_the_model():
    model = model_with("np.tanh(self.n) + 1")
    path = Path(model.step.__code__.co_filename)
    path.write_text(path.read_text().replace("+ 1", "+ 22"))
    with pytest.raises(NotCompilable, match="has changed since"):
        compiled(model)


@pytest.mark.parametrize(
    ("states", "reason"), [(1500, ""), (3000, "operations"), (200_000, "longer than it saves")]
)
def test_a_grid_is_traced_until_compiling_would_not_pay(states, reason):
    class Grid(Model):
        rate = Parameter(0.1, 0.9)

        def start(self):
            self.points = np.linspace(0, 1, states)

        def update(self, outcome):
            return (self.rate * (self.points if outcome else 1 - self.points)).sum()

    with pytest.raises(NotCompilable, match=reason) if reason else contextlib.nullcontext():
        assert len(traced_link(Link.of(Grid), Task()).recurrence.nodes) > 2 * states


def test_random_models_give_what_their_python_gives(tmp_path):
    verdicts = collections.Counter(verdict(seed, tmp_path) for seed in range(40))
    assert verdicts["differed"] == 0 and verdicts["compiled"] >= 28 and verdicts["fell back"]
