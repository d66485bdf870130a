"""Holding compiled links to the Python that they were traced from."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from problearn.compiler.compiled_link import BELIEF, FIRST_COLUMN, CompiledLink
from problearn.compiler.interpreter import run_link
from problearn.compiler.program import Program
from problearn.compiler.responses.compiled_response import scored_columns
from problearn.data.dataset import Dataset, Task
from problearn.errors import ModelError
from problearn.models.chain import RESPONSE, Chain, Link
from problearn.models.declaration import Response
from problearn.models.inputs import Input

#: The most trials, and the most operations over all of them, that `disagreement` runs in Python.
MAX_TRIALS, MAX_OPERATIONS = 200_000, 50_000_000


class Comparison:
    """A link's Python and its compiled code, side by side."""

    def __init__(self, link: Link, compiled: CompiledLink, task: Task) -> None:
        self.link, self.task = link, task
        # The compiled link reads its belief as one more column, so that it can be given any.
        moved = {("input", BELIEF): ("input", FIRST_COLUMN + compiled.inputs)}
        nodes = tuple(moved.get(node, node) for node in compiled.recurrence.nodes)
        alone = CompiledLink(
            replace(compiled.recurrence, nodes=nodes), compiled.parameters, compiled.inputs + 1
        )
        columns = (*link.inputs.values(), Input("(belief)"))
        self.program = Program("", link.parameters, (), task, (), (alone,), inputs=columns)

    def first_difference(
        self, trials: np.ndarray, belief: np.ndarray, values: np.ndarray, expected: np.ndarray
    ) -> int | None:
        """The first trial, from 1, on which compiled code is further from `expected` than rounding.

        Parameters
        ----------
        trials : (trials, 1 + the link's inputs)
        belief : (trials,)
        values : (the link's parameters, sets)
        expected : (outputs, sets, trials)
            What the Python gives: the estimates, and the latent variables or none of them.
        """
        latents = len(expected) > 1
        found = self.program.session(np.column_stack([trials, belief]), values, latents)
        differs = np.isfinite(expected) & ~np.isclose(found, expected, rtol=1e-7, atol=1e-7)
        if differs.any():
            # Rounding may explain a difference, but only once a nudge to the parameters does too.
            beliefs, nudged = np.tile(belief, (values.shape[1], 1)), values * (1 + 1e-13)
            outcomes, inputs = trials[:, 0], trials[:, 1:]
            again = run_link(self.link, self.task, outcomes, nudged, latents, beliefs, inputs)
            steady = np.isclose(again, expected, rtol=1e-9, atol=1e-9)
            differs &= np.logical_and.accumulate(steady[0], axis=1) & steady
        return int(differs.nonzero()[2].min()) + 1 if differs.any() else None


def disagreement(chain: Chain, program: Program, dataset: Dataset, values: np.ndarray) -> str:
    """Where a compiled link of the user's departs from its Python on these data; "" if nowhere.

    `values` has shape (parameters, subjects), and a subject with a NaN is passed over. Subjects
    take turns, a session each, until the data, `MAX_TRIALS` or `MAX_OPERATIONS` run out. A
    response cannot be fitted as plain Python, so one that departs raises `ModelError`.
    """
    by_place = dict(enumerate(program.compiled, len(program.written)))
    responding = len(program.written) + len(program.compiled)
    if response := program.response:
        read = len(chain.links[responding].inputs)
        by_place[responding] = CompiledLink(response.recurrence, response.parameters, read)
    compared = {
        place: Comparison(chain.links[place], compiled, program.task)
        for place, compiled in by_place.items()
        if not chain.links[place].built_in
    }
    if not compared:
        return ""
    streams = dataset.streams[0]
    given = program.trials_of(streams)
    conditions = given[:, -1].astype(int) if program.variation else np.zeros(len(given), int)
    given = given[:, : 1 + len(chain.inputs)]
    if responding in compared:
        given = np.column_stack([given, *scored_columns(dataset.response_scale, streams.responses)])
    operations = sum(len(compiled.recurrence.nodes) for compiled in by_place.values())
    most = min(MAX_TRIALS, MAX_OPERATIONS // operations)

    for subject, stream, rows in _turns(streams, values, most):
        own = values[program.places[conditions[rows.start]], subject, None]
        where = f"session {streams.sessions[stream]} of subject {streams.subjects[subject]}"
        try:
            found = _departure(chain, compared, program.task, given[rows], own)
        except ModelError:
            return f"its Python fails in {where}, where compiled code does not"
        if found:
            place, row = found
            trial = streams.trial[rows][row]
            how = f"compiled, it differs from its Python on trial {trial} in {where}"
            if place == responding:
                raise ModelError(
                    f"The response {chain.links[place].declaration.name} cannot be fitted: {how}. "
                    "Look for a comparison that rounding decides, or a whole number that grows."
                )
            return how
    return ""


def _departure(
    chain: Chain,
    compared: dict[int, Comparison],
    task: Task,
    trials: np.ndarray,
    values: np.ndarray,
) -> tuple[int, int] | None:
    """The first link that differs in a session, and the row. Each gets the Python's belief."""
    outcomes, inputs = np.hsplit(trials, [1])
    belief, rows = outcomes[:, 0], np.arange(len(trials))
    for place, link in enumerate(chain.links[: max(compared) + 1]):
        read, inputs = np.hsplit(inputs, [len(link.inputs)])
        own, values = np.split(values, [len(link.parameters)])
        if issubclass(link.declaration, Response):
            belief = np.r_[0.5, belief[:-1]] if link.declaration.kind == "choice" else belief
            rows = rows[~np.isnan(read[:, list(link.inputs).index(RESPONSE)])]
            if not len(rows):
                break
        belief, columns = belief[rows], np.column_stack([outcomes, read])[rows]
        expected = run_link(link, task, columns[:, 0], own, True, belief[None], columns[:, 1:])
        if place in compared and (
            trial := compared[place].first_difference(columns, belief, own, np.array(expected))
        ):
            return place, rows[trial - 1]
        belief = expected[0][0]
    return None


def _turns(streams: Dataset, values: np.ndarray, most: int) -> Iterator[tuple[int, int, slice]]:
    """Each subject's first stream and its rows, then each one's second, up to `most` rows."""
    firsts = streams.subject_offsets
    subjects = np.repeat(np.arange(len(firsts) - 1), np.diff(firsts))
    for stream in np.argsort(np.arange(len(subjects)) - firsts[subjects], kind="stable"):
        if most > 0 and not np.isnan(values[:, subjects[stream]]).any():
            start, end = streams.session_offsets[stream : stream + 2]
            yield subjects[stream], stream, slice(start, min(end, start + most))
            most -= end - start
