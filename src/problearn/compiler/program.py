"""A model made ready to evaluate: what can be compiled is, and the rest runs as written."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from problearn.compiler.graph.recurrence import Assembly, Recurrence
from problearn.compiler.graph.symbols import Symbol
from problearn.compiler.interpreter import interpret
from problearn.compiler.llvm.codegen import Layout, job_table
from problearn.compiler.llvm.kernel import Kernel, register_width
from problearn.data.dataset import Dataset, Task, by_sequence, offsets_of, spans
from problearn.models.chain import Link
from problearn.models.inputs import Input, made_up
from problearn.models.parameter import Parameter

#: The most numbers that one call to a model of whole sessions is asked for.
MAX_SESSION_VALUES = 2**22


@dataclass(frozen=True)
class Step:
    """A compiled link, and how many parameters and columns of the data it takes."""

    recurrence: Recurrence
    parameters: int
    inputs: int = 0


def unroll(
    assembly: Assembly,
    steps: Sequence[Step],
    parameters: Sequence[Symbol],
    belief: Symbol,
    outcome: Symbol,
    inputs: Sequence[Symbol],
) -> list[list[Symbol]]:
    """Each step's outputs, with each estimate passed on as the next step's belief."""
    outputs = []
    for step in steps:
        own, parameters = parameters[: step.parameters], parameters[step.parameters :]
        read, inputs = inputs[: step.inputs], inputs[step.inputs :]
        outputs.append(assembly.include(step.recurrence, own, [belief, outcome, *read]))
        belief = outputs[-1][0]
    return outputs


@dataclass(frozen=True, eq=False)
class Program:
    """A chain of links for one task: first those that run as written, then the compiled ones.

    Attributes
    ----------
    latents
        The names of the exported variables.
    slow_because
        Why the model runs in Python's interpreter, if it does.
    inputs
        The columns that its links read, in order.
    """

    name: str
    parameters: Mapping[str, Parameter]
    latents: Sequence[str]
    task: Task
    written: tuple[Link, ...]
    compiled: tuple[Step, ...]
    slow_because: str = ""
    inputs: tuple[Input, ...] = ()

    def __getstate__(self) -> dict[str, object]:
        """Machine code stays behind when a program is sent to another process."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @cached_property
    def written_parameters(self) -> int:
        """How many of the parameters belong to the links that run as written."""
        return sum(len(link.parameters) for link in self.written)

    @cached_property
    def written_inputs(self) -> int:
        """How many of the inputs belong to the links that run as written."""
        return sum(len(link.inputs) for link in self.written)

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
        return interpret(self.written, self.task, trials, values, latents=False)[-1][0]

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
        kernel = self._latent_kernel if latents else self._estimate_kernel
        order = np.argsort(lengths, kind="stable")
        sessions, places = order[blocks(lengths[order], kernel.width)], offsets_of(lengths)
        lanes = np.arange(0, len(sessions), kernel.width)
        jobs = job_table(lane=lanes, length=lengths[sessions[lanes]], restart=1)
        size, first, lane_columns = int(places[-1]), self.written_parameters, columns[sessions]
        offsets = np.array(
            [(places if self.written else starts)[sessions], places[sessions]], np.int64
        )
        on_outcomes = None
        if not self.written:
            on_outcomes = kernel.bound(
                jobs, None, np.ascontiguousarray(trials.T), offsets, len(trials)
            )

        def run(values: np.ndarray) -> np.ndarray:
            call = on_outcomes
            if call is None:
                streams = self._written_streams(
                    trials, starts, lengths, values[:, columns], latents
                )
                call = kernel.bound(jobs, None, streams, offsets, size)
            results = np.empty((kernel.outputs, size))
            call(values[first:].take(lane_columns, 1), results)
            return results

        return run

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
        streams, order = dataset.streams
        offsets = streams.session_offsets
        for_streams = np.repeat(values, np.diff(streams.subject_offsets), axis=1)
        outputs = self.trajectories(
            self.trials_of(streams), offsets[:-1], np.diff(offsets), for_streams, latents
        )
        if streams is not dataset:
            outputs[:, order] = outputs.copy()
        return outputs

    def _written_streams(
        self,
        trials: np.ndarray,
        starts: np.ndarray,
        lengths: np.ndarray,
        values: np.ndarray,
        latents: bool,
    ) -> np.ndarray:
        """The trials' columns, then the written links' outputs, laid out like the results."""
        count = sum(1 + latents * len(link.latents) for link in self.written)
        places, given = offsets_of(lengths), trials.shape[1]
        streams = np.empty((given + count, places[-1]))
        streams[:given] = trials[spans(starts, lengths)].T
        for sequence, sessions in by_sequence(trials, starts, lengths):
            size = max(1, MAX_SESSION_VALUES // len(sequence))
            for chunk in np.split(sessions, range(size, len(sessions), size)):
                outputs = interpret(self.written, self.task, sequence, values[:, chunk], latents)
                rows = spans(places[chunk], lengths[chunk])
                for stream, output in zip(
                    streams[given:], (each for own in outputs for each in own)
                ):
                    stream[rows] = output.ravel()
        return streams

    @cached_property
    def _estimate_kernel(self) -> Kernel:
        return self._trajectory_kernel(latents=False)

    @cached_property
    def _latent_kernel(self) -> Kernel:
        return self._trajectory_kernel(latents=True)

    def _trajectory_kernel(self, latents: bool) -> Kernel:
        assembly = Assembly()
        leaf = assembly.graph.add
        count = 1 + len(self.inputs)
        outcome, *inputs = (leaf("input", index) for index in range(count))
        outputs = []
        for link in self.written:
            size = 1 + latents * len(link.latents)
            outputs.append([leaf("input", count + index) for index in range(size)])
            count += size
        parameters = [leaf("parameter", index) for index in range(len(self.parameters))]
        belief = outputs[-1][0] if outputs else outcome
        outputs += unroll(
            assembly, self.compiled, parameters, belief, outcome, inputs[self.written_inputs :]
        )

        wanted = [outputs[-1][0]]
        if latents:
            wanted += outputs[0][:1] if len(outputs) > 1 else []
            wanted += [symbol for own in outputs for symbol in own[1:]]
        # About a dozen lanes hide the wait between trials. More would often stand idle.
        registers = 1 if latents else 2 if register_width() == 8 else 3
        return Kernel(assembly.finish(wanted), Layout(registers, shared=0, summed=False))


def blocks(groups: np.ndarray, width: int) -> np.ndarray:
    """Indices that cut sorted labels into blocks of one label, filled up by repeating the last."""
    edges = np.flatnonzero(np.r_[True, groups[1:] != groups[:-1], True])
    padded = -(-np.diff(edges) // width) * width
    return np.minimum(spans(edges[:-1], padded), np.repeat(edges[1:] - 1, padded))
