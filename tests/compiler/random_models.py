"""Seeded random models, and a comparison of each one's compiled values with its plain Python.

The comparison leaves out the compiler's own probe, which would hide a wrong trace.
"""

import random
import runpy
import string

import numpy as np

from problearn import Task
from problearn.compiler.graph.symbols import NotCompilable
from problearn.compiler.preparation import traced_link
from problearn.compiler.program import Program
from problearn.models.chain import Link

TRIALS = 120
SOURCE = string.Template("""
import math
from collections import deque

import numpy as np
from scipy import special

from problearn import Model, Parameter, sigmoid
from problearn.models.inputs import Input

WEIGHTS = (0.21, 0.47, 0.83)
PRIOR = [0.1, 0.2, 0.3]


def towards(old, new, share=0.3):
    return old + share * (new - old)


def larger(first, second):
    if first > second:
        return first
    return second


class Random(Model):
    rate, gain = Parameter(0.05, 0.9), Parameter(-2, 2)
    cue, reward = Input(levels=["a", "b", "c"]), Input()
    after = ("x", "n", "flag")

    def start(self):
        self.p, self.x, self.n, self.last, self.flag = 0.5, $x, 0, 0, False
        self.values = [0.3, self.rate, 0.6]
        self.table = {0: 0.4, 1: 0.7}
        self.window = deque([0.5, 0.5], maxlen=2)
        self.rows = [[1, 1], [1, 2]]
        self.mass = np.array([0.2, 0.3, 0.5])
        self.counts = np.ones((2, 2), $dtype)

    def blend(self, value):
        return towards(self.p, math.tanh(value), self.rate)

    def update(self, outcome):
$body
        self.last = outcome
        self.p = towards(self.p, sigmoid($real), self.rate)
        return self.p + 0.01 * ($every_container)
""")
EVERY_CONTAINER = (
    "sum(self.values) + self.table[0] - self.table[1] + self.window[0] + self.mass @ WEIGHTS"
    " + self.rows[0][1] / self.rows[1][0] + self.counts[0, 1] / self.counts.sum()"
)

#: For each kind of phrase: the forms that end it, the forms that go on, and rare forms that
#: Python treats in a way that arithmetic on floats does not.
GRAMMAR = {
    "real": (
        "self.p; self.x; self.rate; self.gain; self.reward; 0.37; -1.3; self.window[-1]",
        """($real + $real); ($real - $whole); ($real * $real); ($real / (1.5 + abs($real)));
        ($real if $truth else $real); min($real, $real); max($real, $whole); ($truth * $real);
        math.tanh($real); math.exp(-abs($real)); math.log1p(($real) ** 2); np.sqrt(1 + abs($real));
        math.erf($real); special.expit($real); np.logaddexp($real, $real); float($whole);
        math.lgamma(1.2 + abs($real)); np.clip($real, -0.4, 0.9); np.maximum($real, 0.1);
        towards($real, $real); larger($real, $real); self.blend($real); (self.rate ** $three);
        self.values[$three]; self.values[-1 - $bit]; WEIGHTS[$three]; self.table[$bit];
        self.mass[$three]; (self.mass * $real).sum(); np.mean([$real, $real]);
        sum(w * v for w, v in zip(WEIGHTS, self.values)); (self.counts[$bit] / 9).max()""",
        "len(str($whole)); round($real); (hash($whole) % 3); np.float32($real); (1.0 // self.rate)",
    ),
    "whole": (
        "self.n; self.last; self.cue; outcome; 2; -3",
        """($whole + $whole); ($whole - $truth); ($whole * $bit); ($whole % 3); ($whole // 2);
        min($whole, 4); abs($whole); int($truth); int(2.7 * math.tanh($real) + 0.01); (2 ** $three);
        math.floor($real + 0.013); self.rows[$bit][$bit]; sum([$truth, $truth])""",
        "int($truth + $truth); int((self.mass[0] > 0.1) + (self.mass[1] > 0.1)); "
        "(3 ** (self.n % 64) % 7)",
    ),
    "bit": ("outcome; self.last", "int($truth); (1 - $bit); ($whole % 2)", "($whole & 1)"),
    "three": ("self.cue; 2", "$bit; ($whole % 3); min(abs($whole), 2); ($bit + $bit)", "-1"),
    "truth": (
        "self.flag; (outcome == self.last); (self.n > 4); (self.cue == 1); (self.x is None)",
        """($real > $real + 0.0137); ($whole <= $whole); ($whole != $whole); (not $truth);
        ($truth and $truth); ($truth or $truth); ($truth & $truth); ($whole in (0, 2));
        bool($whole)""",
        """($truth is True); (self.flag is not False); isinstance(self.x, int); ($whole in {1, 2});
        (type($whole) is int); np.isscalar($real); (f"{self.n}" == "3");
        hasattr(self.x, "hex"); (self.x.__class__ == float)""",
    ),
    "statement": (
        """self.x = math.tanh($real); self.x = self.blend($real); self.x = $bit; self.n += 1;
        self.n = self.n + 1 if $truth else 0; self.n = $whole % 5; self.flag = $truth;
        self.flag = self.flag or self.n > 9; self.values[$three] = math.tanh($real);
        self.values = [towards(v, outcome) for v in self.values]; self.values.reverse();
        self.table[outcome] = sigmoid($real); self.table[self.last] *= self.rate;
        self.window.append(sigmoid($real)); self.rows[$bit][$bit] += 1;
        self.counts[self.last, outcome] += 1; self.counts[$bit] += $bit;
        self.mass[$three] = sigmoid($real); self.mass = np.roll(self.mass, 1);
        self.mass = np.exp(-self.mass * sigmoid($real)); self.mass /= self.mass.sum() + 0.1""",
        """if $truth:|$statement; if $truth:|$statement|else:|$statement;
        for _ in range(2):|$statement; match $three:|case 0:|$statement|case _:|$statement""",
        """self.counts[$bit, 0] += 1.5; self.counts[0, 1] = 1 + sigmoid($real); self.x = False;
        self.n = 2 * self.n + 1; self.values = np.array(self.values); self.window.rotate($bit);
        self.mass = np.array([self.n, 1, 2]); self.values = PRIOR;
        match self.flag:|case True:|$statement; match self.x:|case int():|$statement""",
    ),
}
RARELY = 0.02


def phrase(generator, kind, depth):
    ending, going_on, rare = GRAMMAR[kind]
    draw = generator.random()
    forms = rare if draw < RARELY else going_on if depth > 0 and draw < 0.55 else ending
    form = generator.choice(forms.split(";")).strip()

    def filled(text):
        return string.Template.pattern.sub(
            lambda slot: phrase(generator, slot["named"], depth - 1), text
        )

    lines = []
    for part in form.split("|"):
        level = form.startswith("match") * bool(lines) + (bool(lines) and part == "$statement")
        lines += ["    " * level + line for line in filled(part).splitlines()]
    return "\n".join(lines)


def source_of(seed):
    generator = random.Random(seed)
    body = "\n".join(phrase(generator, "statement", 3) for _ in range(generator.randint(1, 4)))
    return SOURCE.substitute(
        x=generator.choice(["0", "0.0", "self.gain"]),
        dtype=generator.choice(["int", "float"]),
        body="\n".join(" " * 8 + line for line in body.splitlines()),
        real=phrase(generator, "real", 2),
        every_container=EVERY_CONTAINER,
    )


def in_plain_python(declaration, values, trials):
    """The estimate and the exported variables, for as many trials as Python gets through."""
    model, rows = declaration(), []
    model.rate, model.gain = values
    model.start()
    try:
        for outcome, cue, model.reward in trials.tolist():
            model.cue = int(cue)
            rows.append([float(model.update(int(outcome))), model.x, float(model.n), model.flag])
    except ArithmeticError, LookupError, TypeError, ValueError:
        pass
    return np.array(rows, float).reshape(-1, 4).T


def verdict(seed, folder):
    """ "compiled", "fell back", "invalid" if compiled values end in NaN, or "differed"."""
    path = folder / f"random_{seed}.py"
    path.write_text(source_of(seed), encoding="utf-8")
    link = Link.of(runpy.run_path(str(path), run_name=path.stem)["Random"])
    try:
        step = traced_link(link, Task())
    except NotCompilable:
        return "fell back"
    program = Program("", link.parameters, (), Task(), (), (step,), "", (*link.inputs.values(),))

    generator = np.random.default_rng(seed)
    outcomes = generator.random(TRIALS) < np.repeat([0.5, 0.97, 0.2], TRIALS // 3)
    trials = np.column_stack([outcomes, generator.integers(0, 3, TRIALS), generator.random(TRIALS)])
    values = generator.uniform([0.05, -2], [0.9, 2], (2, 2))
    found, result = program.session(trials, values.T, latents=True), "compiled"
    for own, compiled in zip(values, found.swapaxes(0, 1)):
        with np.errstate(all="ignore"):
            expected = in_plain_python(link.declaration, own.tolist(), trials)
        compiled = compiled[:, : expected.shape[1]]
        wrong = ~np.isclose(compiled, expected, rtol=1e-8, atol=1e-8, equal_nan=True)
        if (wrong & ~np.isnan(compiled)).any():
            return "differed"
        result = "invalid" if wrong.any() else result
    return result
