"""Simulated subjects: their parameters, and their responses."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from problearn.compiler.program import Program
from problearn.data.dataset import Dataset
from problearn.data.offsets import offsets_of
from problearn.data.report_noise import add_report_noise
from problearn.data.scale import Scale
from problearn.errors import InputError
from problearn.models.parameter import Parameter
from problearn.workflows.simulation.manipulation import Manipulation

Ranges = Mapping[str, tuple[float, float]]
_REDRAWS = 20


@dataclass(frozen=True)
class ReportNoise:
    """Gaussian noise on the reports, correlated from one report to the next within a session.

    The defaults are near the held-out residuals of the best models in the two long tasks.
    """

    sd: float = 0.12
    autocorrelation: float = 0.9

    def __str__(self) -> str:
        if not self.sd:
            return "They are free of noise, which flatters every model."
        return (
            f"Their noise has a standard deviation of {self.sd:.3g} and an autocorrelation of "
            f"{self.autocorrelation:.2f}."
        )


def noise_with_a_response() -> InputError:
    return InputError(
        "--noise adds Gaussian noise to a model's estimates, and a response has noise of its own. "
        "Leave out --noise and --autocorrelation, or the response."
    )


def unanswered(trials: Dataset, kind: str, scale: Scale | None = None) -> Dataset:
    """New trials, ready for a "rating" on the scale, by default hundredths, or for a "choice"."""
    if kind == "choice":
        return replace(trials, columns={**trials.columns, "choice": trials.estimate})
    return replace(trials, scale=scale or Scale())


def subject_generators(trials: Dataset, seed: tuple[int, ...]) -> list[np.random.Generator]:
    """A subject's draws depend on the seed and the subject's label alone."""
    return [np.random.default_rng([*seed, *label.encode()]) for label in trials.subjects]


def response_quantiles(
    trials: Dataset, generators: list[np.random.Generator], reported: np.ndarray
) -> np.ndarray:
    """For `Program.responses`: a uniform draw on each trial that is `reported`, and else NaN."""
    counts = np.diff(trials.subject_trial_offsets)
    quantiles = np.concatenate([own.random(count) for own, count in zip(generators, counts)])
    return np.where(reported, quantiles, np.nan)


def respond(
    program: Program,
    trials: Dataset,
    noise: ReportNoise | None,
    seed: tuple[int, ...],
    ranges: Ranges | None = None,
    reported: np.ndarray | None = None,
    *,
    fitted: np.ndarray | None = None,
    manipulation: Manipulation | None = None,
) -> tuple[Dataset, np.ndarray]:
    """The trials with a model's responses, and its parameters: (parameters, subjects).

    Parameters
    ----------
    noise
        What is added to the estimates; None if the program ends in a response.
    reported
        The trials that get a response; by default all.
    fitted : (subjects, parameters)
        Values to use. Only those that are NaN or give an invalid trajectory are then drawn.
    manipulation
        With one, the parameters have a first axis more: at baseline, and changed.
    """
    generators = subject_generators(trials, seed)
    levels, estimates = _parameters(program, trials, generators, ranges or {}, fitted, manipulation)
    reported = np.ones(len(trials.outcome), bool) if reported is None else reported
    if noise is None:
        quantiles = response_quantiles(trials, generators, reported)
        estimates = [program.responses(trials, values, quantiles) for values in levels]
    # Sessions are independent, so each can be taken from the simulation at its own level.
    responses = np.choose(manipulation.level_of_trial(trials) if manipulation else 0, estimates)
    if noise is not None:
        _add_noise(responses, trials, noise, generators, reported)
    if trials.has_choices:
        trials = replace(trials, columns={**trials.columns, "choice": responses}, simulated=True)
    else:
        trials = replace(trials, estimate=responses, simulated=True)
    return trials, levels if manipulation else levels[0]


def _parameters(
    program: Program,
    trials: Dataset,
    generators: list[np.random.Generator],
    ranges: Ranges,
    fitted: np.ndarray | None,
    manipulation: Manipulation | None,
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Valid values with shape (levels, parameters, subjects), and each level's estimates."""
    values = np.full((len(program.parameters), len(generators)), np.nan)
    values[:] = values if fitted is None else fitted.T
    starts, invalid = trials.subject_trial_offsets[:-1], np.isnan(values).all(axis=0)
    for _ in range(_REDRAWS):
        for subject in np.flatnonzero(invalid).tolist():
            values[:, subject] = [
                _draw(each, ranges.get(name), generators[subject])
                for name, each in program.parameters.items()
            ]
        levels = manipulation.levels(program, values, trials) if manipulation else values[None]
        estimates = [program.over(trials, level)[0] for level in levels]
        valid = np.all(abs(np.array(estimates) - 0.5) <= 0.5 + 1e-9, axis=0)
        invalid = ~np.logical_and.reduceat(valid, starts)
        if manipulation:
            invalid |= manipulation.out_of_bounds(program, levels[1])
        if not invalid.any():
            return levels, estimates
    tried = dict(zip(program.parameters, levels[-1][:, invalid.argmax()].tolist()))
    raise InputError(
        f"{program.name} gives an invalid trajectory, or estimates outside 0 to 1, "
        f"{'or is taken past a bound by --effect, ' if manipulation else ''}at {tried} "
        "and at every other draw. Correct the model, or give --param or --bounds."
    )


def _draw(
    parameter: Parameter, given: tuple[float, float] | None, generator: np.random.Generator
) -> float:
    """Uniform on the given or plausible range within the bounds; else on the search scale."""
    share, (low, high) = generator.random(), given or parameter.plausible or (np.inf, -np.inf)
    low, high = max(low, parameter.low), min(high, parameter.high)
    return low + share * (high - low) if low <= high else float(parameter.from_unit(share))


def _add_noise(
    estimates: np.ndarray,
    trials: Dataset,
    noise: ReportNoise,
    generators: list[np.random.Generator],
    reported: np.ndarray,
) -> None:
    counts = np.add.reduceat(reported, trials.session_offsets[:-1], dtype=np.int64)
    estimates[~reported], offsets = np.nan, trials.subject_trial_offsets
    for subject, generator in enumerate(generators):
        own = slice(*offsets[subject : subject + 2])
        sessions = offsets_of(counts[slice(*trials.subject_offsets[subject : subject + 2])])
        estimates[own][reported[own]] = add_report_noise(
            estimates[own][reported[own]], sessions, noise.sd, noise.autocorrelation, generator
        )
