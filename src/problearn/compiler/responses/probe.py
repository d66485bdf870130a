"""The tests that a user's response must pass before its likelihood may be compared."""

from collections.abc import Mapping

import numpy as np

from problearn.compiler.graph.recurrence import needed
from problearn.compiler.llvm.kernel import Kernel
from problearn.compiler.preparation import probe_outcomes, probe_values
from problearn.compiler.program import Program
from problearn.compiler.responses.compiled_response import CompiledResponse, scored_columns
from problearn.compiler.responses.probabilities import probability_kernel
from problearn.compiler.trajectories import planned, sampling_kernel
from problearn.data.dataset import Dataset
from problearn.data.scale import Scale
from problearn.errors import ModelError
from problearn.models.distributions import Span
from problearn.models.inputs import made_up
from problearn.models.parameter import Parameter

PROBE_TRIALS = 60
_INNER_SETS, _CORNERS = 32, 64
_ROUNDING = 1e-7


class ResponseProbe:
    """A program's response by itself, in one session of beliefs from all over 0 to 1.

    Parameters
    ----------
    dataset
        Where its inputs' values come from. Without one they are made up.
    """

    def __init__(self, program: Program, dataset: Dataset | None = None) -> None:
        program = program.varying(None)
        assert program.response
        self.response = program.response
        self.parameters = dict(list(program.parameters.items())[program.belief_parameters :])
        inputs = program.inputs[len(program.inputs) - self.response.inputs :]
        # With no learner, the column of outcomes is handed on as the belief.
        self._alone = Program(
            "", self.parameters, (), program.task, (), (), inputs=inputs, response=self.response
        )
        self._trials = np.column_stack([_beliefs(), made_up(inputs, PROBE_TRIALS)])
        columns = [each.read(dataset) for each in inputs] if dataset else []
        for place, column in enumerate(columns, 1):
            if len(given := column[~np.isnan(column)]):
                sample = np.random.default_rng(place).choice(given, PROBE_TRIALS - 2)
                self._trials[:, place] = np.r_[sample, given.min(), given.max()]

    def earlier_responses(self, scale: Scale) -> np.ndarray:
        """Responses that hold, jump and reach both ends of the scale."""
        steps = np.r_[0, scale.size - 1, np.random.default_rng(0).integers(scale.size, size=28)]
        held = np.repeat(steps, np.resize([3, 2, 1], len(steps)))
        return scale.low + scale.step * np.resize(held, PROBE_TRIALS)

    def probabilities(
        self, scale: Scale, values: np.ndarray, responses: np.ndarray | None = None
    ) -> np.ndarray:
        """Each step's probability, after the earlier `responses`: (sets, steps, trials)."""
        responses = self.earlier_responses(scale) if responses is None else responses
        steps = scale.low + scale.step * np.arange(scale.size)
        _, *span = scored_columns(scale, np.repeat(steps, PROBE_TRIALS))
        sessions = np.tile(np.column_stack([self._trials, responses]), (scale.size, 1))
        kernel = self._alone.kernel(probability_kernel, self.response.kind)
        return self._run(kernel, np.column_stack([sessions, *span]), values)[-1]

    def drawn(self, scale: Scale, values: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        """The sampler's responses at these quantiles: (sets, trials)."""
        trials = np.column_stack([self._trials, uniforms])
        return self._run(self._alone.kernel(sampling_kernel, scale), trials, values)[0, :, 0]

    def _run(self, kernel: Kernel, trials: np.ndarray, values: np.ndarray) -> np.ndarray:
        """(outputs, sets, sessions, trials)."""
        sets, sessions = values.shape[1], len(trials) // PROBE_TRIALS
        starts = np.tile(np.arange(sessions) * PROBE_TRIALS, sets)
        lengths, columns = np.full_like(starts, PROBE_TRIALS), np.repeat(range(sets), sessions)
        found = planned(self._alone, kernel, trials, starts, lengths, columns)(values)
        return found.reshape(-1, sets, sessions, PROBE_TRIALS)

    def improper(self, scale: Scale, allow_nan: bool = False) -> tuple[str, str]:
        """Evidence of a probability outside 0 to 1, and of a sum over the steps that is not 1."""
        values = values_and_corners(self.parameters)
        found = self.probabilities(scale, values)

        def first(numbers: np.ndarray, excess: np.ndarray, what: str) -> str:
            wrong = excess > _ROUNDING if allow_nan else ~(excess <= _ROUNDING)
            if not wrong.any():
                return ""
            place = np.unravel_index(wrong.argmax(), wrong.shape)
            return f"{what} {numbers[place]:.7g}{described(self.parameters, values[:, place[0]])}"

        with np.errstate(all="ignore"):
            totals = found.sum(axis=1)
        return (
            first(found, abs(found - 0.5) - 0.5, "it gives a response the probability"),
            first(totals, abs(totals - 1), f"its probabilities of {scale.size} responses sum to"),
        )


def _beliefs() -> np.ndarray:
    noise = np.random.default_rng(1).random(PROBE_TRIALS)
    beliefs = 0.7 * probe_outcomes(PROBE_TRIALS) + 0.3 * noise
    beliefs[::6] = np.resize([0.5, 0.001, 0.999, 0.4, 0.6], len(beliefs[::6]))
    return beliefs


def values_and_corners(parameters: Mapping[str, Parameter]) -> np.ndarray:
    """Parameter sets from within the bounds, and then from their corners: (parameters, sets)."""
    bounds = np.reshape([(each.low, each.high) for each in parameters.values()], (-1, 2))
    if 2 ** len(bounds) <= _CORNERS:
        high = np.arange(2 ** len(bounds)) >> np.arange(len(bounds))[:, None] & 1
    else:
        high = np.random.default_rng(0).integers(2, size=(len(bounds), _CORNERS))
        high[:, :2] = 0, 1
    return np.hstack([probe_values(parameters, _INNER_SETS), np.take_along_axis(bounds, high, 1)])


def described(parameters: Mapping[str, Parameter], values: np.ndarray) -> str:
    """The end of a sentence that names one set of values."""
    named = ", ".join(f"{name} = {value:.6g}" for name, value in zip(parameters, values))
    return named and f" with {named}"


def sees_its_response(response: CompiledResponse) -> str:
    """How the response that is scored gets into the arithmetic other than through update()."""
    recurrence, given = response.recurrence, response.response_input

    def reads(roots: tuple[int, ...], inputs: range) -> bool:
        leaves = {recurrence.nodes[index] for index in needed(recurrence.nodes, roots)}
        return any(("input", place) in leaves for place in inputs)

    if reads(recurrence.outputs, range(given, given + 1)):
        return "its distribution depends on the response that was given on the same trial"
    if reads(recurrence.following, range(given + 1, given + 1 + len(Span._fields))):
        return "it keeps the span that within() was asked about; remember responses in update()"
    return ""


def refuse_if_improper(program: Program, dataset: Dataset) -> None:
    """Stop a response whose probabilities are not those of a distribution on the dataset's scale.

    It could win any comparison. NaN cannot, and is left to be recorded as a failed fit.
    """
    probe = ResponseProbe(program, dataset)
    faults = sees_its_response(probe.response), *probe.improper(dataset.response_scale, True)
    if how := next(filter(None, faults), ""):
        raise ModelError(
            f"The response {probe.response.name} cannot be fitted: {how}. Within their bounds, "
            "its parameters must keep every probability from 0 to 1 and every scale above 0. "
            "`problearn check-model` tests it."
        )
