"""The belief that a response is given from, and the probability that it lies within a span."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

import numpy as np

from problearn.compiler.graph.assembly import Assembly
from problearn.compiler.llvm.codegen import Layout
from problearn.compiler.llvm.kernel import Kernel
from problearn.compiler.program import Program
from problearn.compiler.responses.compiled_response import scored_columns
from problearn.compiler.trajectories import planned
from problearn.data.dataset import Dataset
from problearn.data.scale import CHOICES
from problearn.models.distributions import Span


def probability_kernel(program: Program, kind: str) -> Kernel:
    """The kernel for the belief behind a "rating" or a "choice", and then for the probability.

    Only a program with a response has the second. Its trials have further columns: the response
    that was given, which later trials may depend on, and a `Span`.
    """
    assembly, own, response = Assembly(), 1 + len(program.inputs), program.response
    columns = own + (1 + len(Span._fields) if response else 0)
    inputs: list[Any] = assembly.leaves("input", columns + len(program.written))
    unrolled = program.unroll(assembly, inputs[-1] if program.written else None)
    parameters, belief, read = unrolled.for_response(assembly, kind)
    outputs = [belief]
    if response:
        given, *span = inputs[own:columns]
        outputs.append(response.probability(assembly, parameters, belief, read, given, Span(*span)))
    return Kernel(assembly.finish(outputs), Layout(1, shared=0, summed=False))


class Choosing(Program):
    """A program whose estimate is the one before each outcome, from which a choice is made.

    If it has a response, its one latent variable is the probability of choosing 1.
    """

    @classmethod
    def of(cls, program: Program) -> Choosing:
        same = {each.name: getattr(program, each.name) for each in fields(program)}
        same["latents"] = ["choice_probability_before"] if program.response else []
        return cls(**same)

    def trials_of(self, dataset: Dataset) -> np.ndarray:
        trials = super().trials_of(dataset)
        if not self.response:
            return trials
        _, *span_of_one = scored_columns(CHOICES, np.ones(len(trials)))
        return np.column_stack([trials, dataset.responses, *span_of_one])

    def planned(
        self,
        trials: np.ndarray,
        starts: np.ndarray,
        lengths: np.ndarray,
        columns: np.ndarray,
        latents: bool = False,
    ) -> Callable[[np.ndarray], np.ndarray]:
        run = planned(
            self, self.kernel(probability_kernel, "choice"), trials, starts, lengths, columns
        )
        return run if latents else lambda values: run(values)[:1]
