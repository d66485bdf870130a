"""A model made ready to evaluate: what can be compiled is, and the rest runs as written."""

import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from problearn.compiler.compiled_link import CompiledLink
from problearn.compiler.graph.assembly import Assembly, Part
from problearn.compiler.graph.symbols import Symbol
from problearn.compiler.interpreter import interpret
from problearn.compiler.llvm.kernel import Kernel
from problearn.compiler.responses.compiled_response import CompiledResponse
from problearn.compiler.trajectories import planned, sampling_kernel, trajectory_kernel
from problearn.compiler.variation import Variation
from problearn.data.dataset import Dataset, Task
from problearn.errors import InputError
from problearn.models.chain import Link
from problearn.models.declaration import EVEN_ODDS, FIRST_BELIEF
from problearn.models.inputs import Input, made_up
from problearn.models.parameter import Parameter

_KERNELS: dict[tuple[object, ...], Any] = {}
_BUILDING = threading.Lock()


class Unrolled(NamedTuple):
    """A program's links within an assembly, and what they leave for its response.

    Attributes
    ----------
    outputs
        For each compiled link, its estimate and then its latent variables.
    estimate, first_belief
        The last link's estimate, and the belief before any outcome.
    """

    outputs: list[list[Symbol]]
    estimate: Symbol
    first_belief: Symbol | float
    parameters: list[Symbol]
    inputs: list[Symbol]

    def for_response(
        self, assembly: Assembly, kind: str
    ) -> tuple[list[Symbol], Symbol, list[Symbol]]:
        """The response's parameters, belief and inputs. A choice comes before its outcome."""
        if kind == "choice":
            return self.parameters, assembly.previous(self.estimate, self.first_belief), self.inputs
        return self.parameters, self.estimate, self.inputs


@dataclass(frozen=True, eq=False)
class Program:
    """A chain of links for one task: first those that run as written, then the compiled ones.

    Attributes
    ----------
    latents
        The names of the exported variables.
    written
        The links that are called as Python: models of whole sessions, and whatever does not
        compile or comes before a link that does not.
    slow_because
        Why the model runs in Python's interpreter, if it does.
    inputs
        The columns that its links read, in order. If parameters vary, the condition is the last.
    response
        If it is scored by likelihood. Its parameters and inputs follow the other links'.
    variation
        If `parameters` holds a copy of some for each condition.
    built_in
        Whether all of its links are the package's own, which the tests vouch for.
    """

    name: str
    parameters: Mapping[str, Parameter]
    latents: Sequence[str]
    task: Task
    written: tuple[Link, ...]
    compiled: tuple[CompiledLink, ...]
    slow_because: str = ""
    inputs: tuple[Input, ...] = ()
    response: CompiledResponse | None = None
    variation: Variation | None = None
    built_in: bool = False

    @property
    def has_stages(self) -> bool:
        """If so, the first latent variable is the learner's own estimate."""
        return len(self.written) + len(self.compiled) > 1

    @cached_property
    def places(self) -> np.ndarray:
        """Where each declared parameter lies among `parameters`: (conditions, declared)."""
        return self.variation.places if self.variation else np.arange(len(self.parameters))[None]

    @cached_property
    def declared_parameters(self) -> dict[str, Parameter]:
        """The parameters without their copies."""
        names = self.variation.declared if self.variation else self.parameters
        every = list(self.parameters.values())
        return {name: every[place] for name, place in zip(names, self.places[0])}

    @cached_property
    def written_parameters(self) -> int:
        """How many of the parameters belong to the links that run as written."""
        return self._with_copies(self._declared_by_written)

    @property
    def _declared_by_written(self) -> int:
        return sum(len(link.parameters) for link in self.written)

    @cached_property
    def belief_parameters(self) -> int:
        """How many of the parameters belong to the learner and its stages."""
        own = self.response.parameters if self.response else 0
        return self._with_copies(self.places.shape[1] - own)

    def _with_copies(self, declared: int) -> int:
        return int(self.places[:, :declared].max(initial=-1)) + 1

    def varying(self, variation: Variation | None) -> Program:
        """The program with this variation in place of its own."""
        declared = self.declared_parameters
        written = list(declared)[: self._declared_by_written]
        if variation and variation.conditions_meet and {*written} & {*variation.varied}:
            raise InputError(
                f"{self.name} is not compiled, so its parameters cannot change within a session, "
                "as the conditions do. Leave it out, or vary only other models' parameters, as in "
                "--vary delta_rule.learning_rate."
            )
        own = self.inputs[:-1] if self.variation else self.inputs
        return replace(
            self,
            parameters=variation.expanded(declared) if variation else declared,
            inputs=(*own, *variation.inputs) if variation else own,
            variation=variation,
        )

    @cached_property
    def arithmetic(self) -> str:
        """The same for any two programs whose kernels are the same."""
        written = [(len(each.parameters), len(each.inputs), each.latents) for each in self.written]
        links: list[CompiledLink | CompiledResponse] = [*self.compiled]
        links += [self.response] if self.response else []
        shapes = [(each.recurrence.digest, each.parameters, each.inputs) for each in links]
        first = self.response and self.response.kind, self._first_belief
        sizes = len(self.parameters), len(self.inputs)
        return repr((written, shapes, first, sizes, self.variation))

    def kernel[Built](self, build: Callable[[Program, Any], Built], choice: Hashable) -> Built:
        """``build(self, choice)``, which is called once for all programs with this arithmetic."""
        key = self.arithmetic, build, choice
        with _BUILDING:
            if key not in _KERNELS:
                _KERNELS[key] = build(self, choice)
        return _KERNELS[key]

    @cached_property
    def _first_belief(self) -> int | None:
        """Its place among the declared parameters, if it is one."""
        names = list(self.declared_parameters)
        return names.index(FIRST_BELIEF) if FIRST_BELIEF in names else None

    def unroll(self, assembly: Assembly, handed: Symbol | None) -> Unrolled:
        """Add the compiled links. The first inputs are the columns of `trials_of`.

        `handed` is the estimate of the last written link, if there is one.
        """
        outcome, *inputs = assembly.leaves("input", 1 + len(self.inputs))
        declared = assembly.leaves("parameter", len(self.parameters))
        if self.variation:
            declared = self.variation.chosen(declared, inputs.pop())
        parameters = declared[self._declared_by_written :]
        inputs = inputs[sum(len(link.inputs) for link in self.written) :]
        belief, outputs = outcome if handed is None else handed, []
        for link in self.compiled:
            own, parameters = parameters[: link.parameters], parameters[link.parameters :]
            read, inputs = inputs[: link.inputs], inputs[link.inputs :]
            part = Part(assembly, link.recurrence, own)
            outputs.append(part.outputs([belief, outcome, *read], advances=True))
            belief = outputs[-1][0]
        first = EVEN_ODDS if self._first_belief is None else declared[self._first_belief]
        return Unrolled(outputs, belief, first, parameters, inputs)

    def trials_of(self, dataset: Dataset) -> np.ndarray:
        """All that the program reads, with a row a trial: the outcome, and then its inputs."""
        if not self.inputs:
            return dataset.outcome[:, None]
        return np.column_stack([dataset.outcome, *(each.read(dataset) for each in self.inputs)])

    def made_up_trials(self, outcomes: np.ndarray) -> np.ndarray:
        """The like of `trials_of` for outcomes that come without inputs, as on a probe."""
        return np.column_stack([outcomes, made_up(self.inputs, len(outcomes))])

    def beliefs(self, trials: np.ndarray, values: np.ndarray) -> np.ndarray:
        """What the written links hand on for one session, with shape (sets, trials)."""
        return self.interpreted(trials, values, latents=False)[-1][0]

    def interpreted(
        self, trials: np.ndarray, values: np.ndarray, latents: bool
    ) -> list[list[np.ndarray]]:
        """The written links on one session, at the values for its first trial's condition."""
        places = self.places[int(trials[0, -1]) if self.variation else 0]
        own = values[places[places < self.written_parameters]]
        return interpret(self.written, self.task, trials, own, latents)

    def trajectories(
        self,
        trials: np.ndarray,
        starts: np.ndarray,
        lengths: np.ndarray,
        values: np.ndarray,
        latents: bool = False,
    ) -> np.ndarray:
        """Run sessions, each at parameters of its own.

        Parameters
        ----------
        trials : (trials, 1 + inputs) float64
            As from `trials_of`.
        starts, lengths : (sessions,) int64
            Where each session lies in `trials`. A session may be listed more than once.
        values : (parameters, sessions)

        Returns
        -------
        (1, sum of lengths), the estimates; with `latents`, a further row for each of those.
        """
        return self.planned(trials, starts, lengths, np.arange(len(starts)), latents)(values)

    def planned(
        self,
        trials: np.ndarray,
        starts: np.ndarray,
        lengths: np.ndarray,
        columns: np.ndarray,
        latents: bool = False,
    ) -> Callable[[np.ndarray], np.ndarray]:
        """`trajectories` as a function of the values alone, since planning can be most of the cost.

        Session i takes its parameters from column ``columns[i]`` of the values.
        """
        kernel = self.kernel(trajectory_kernel, latents)
        return planned(self, kernel, trials, starts, lengths, columns, latents)

    def session(
        self, outcomes: np.ndarray, values: np.ndarray, latents: bool = False
    ) -> np.ndarray:
        """One session at several parameter sets, with shape (outputs, sets, trials).

        If `outcomes` has no columns for the inputs, they are made up.
        """
        trials = outcomes if outcomes.ndim == 2 else self.made_up_trials(outcomes)
        sets = values.shape[1]
        starts, lengths = np.zeros(sets, np.int64), np.full(sets, len(outcomes), np.int64)
        found = self.trajectories(trials, starts, lengths, values, latents)
        return found.reshape(-1, sets, len(outcomes))

    def over(self, dataset: Dataset, values: np.ndarray, latents: bool = False) -> np.ndarray:
        """Every trial's outputs, given `values` of shape (parameters, subjects)."""
        kernel = self.kernel(trajectory_kernel, latents)
        return self._through(dataset, kernel, self.trials_of(dataset), values, latents)

    def responses(self, dataset: Dataset, values: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        """A response on each trial, at that quantile of its distribution; none where it is NaN."""
        trials = np.column_stack([self.trials_of(dataset), uniforms])
        kernel = self.kernel(sampling_kernel, dataset.response_scale)
        return self._through(dataset, kernel, trials, values, latents=False)[0].round(12)

    def response_delays(self, values: np.ndarray) -> np.ndarray:
        """The response's `total_delay` in each condition, (conditions, sets), at these values."""
        assert self.response and self.response.delay
        size = self.response.parameters
        first = self.places.shape[1] - size
        own = dict(list(self.declared_parameters.items())[first:])
        alone = Program("", own, (), self.task, (), (CompiledLink(self.response.delay, size),))
        in_conditions = np.hstack(list(values[self.places[:, first:]]))
        return alone.session(np.zeros(1), in_conditions).reshape(len(self.places), -1)

    def _through(
        self,
        dataset: Dataset,
        kernel: Kernel,
        trials: np.ndarray,
        values: np.ndarray,
        latents: bool,
    ) -> np.ndarray:
        streams, order = dataset.streams
        starts, lengths = streams.session_offsets[:-1], np.diff(streams.session_offsets)
        subjects = np.repeat(np.arange(len(streams.subjects)), np.diff(streams.subject_offsets))
        outputs = planned(self, kernel, trials[order], starts, lengths, subjects, latents)(values)
        if streams is not dataset:
            outputs[:, order] = outputs.copy()
        return outputs
