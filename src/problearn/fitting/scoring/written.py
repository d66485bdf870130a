"""Feeding a loss kernel with the estimates of the links that run as written."""

import numpy as np

from problearn.compiler.llvm.codegen import JOB
from problearn.compiler.program import Program
from problearn.compiler.trajectories import MAX_SESSION_VALUES
from problearn.data.offsets import by_sequence, offsets_of, spans
from problearn.fitting.scoring.passes import Pass, distinct_columns
from problearn.fitting.scoring.stretches import Stretches

BANDS = 16


class Written:
    """Runs the links once for each distinct sequence of trials and set of their parameters.

    While a descent moves only the parameters that come after them, it does not run them again.
    """

    def __init__(self, program: Program, stretches: Stretches, trials: np.ndarray) -> None:
        self._program, self._stretches = program, stretches
        offsets, streams = stretches.streams.session_offsets, stretches.stream
        self._sequences = by_sequence(trials, offsets[streams], np.diff(offsets)[streams])
        # Kept estimates lie a lane at a time, with its subject's stretches one after another.
        ends = offsets_of(stretches.length)
        self._in_subject = ends[:-1] - ends[np.searchsorted(stretches.subject, stretches.subject)]
        self._kept, self._kept_at = np.empty(0), dict[bytes, int]()

    def feed(self, work: Pass, variants: np.ndarray) -> None:
        """Make the pass. `variants` are the links' parameters, and a copy for each that is moved.

        Their shape is (1 + the moving parameters, the links' parameters, lanes).
        """
        descending = len(variants) == 1 and work.kernel.outputs > 1
        if not (descending and self._feed_kept(work, variants[0])):
            distinct, point = distinct_columns(variants[0])
            # Neighbours tend to branch alike, which speeds up a model of whole sessions.
            order = _neighbours_together(variants[0][:, distinct])
            variants, point = variants[..., distinct[order]], np.argsort(order)[point]
            for trials, stretches in self._sequences:
                self._feed_sequence(work, trials, stretches, point, variants)

    def _feed_kept(self, work: Pass, values: np.ndarray) -> bool:
        """False if the estimates would be too many to keep."""
        requests = np.vstack([work.subjects, values])
        distinct, point = distinct_columns(requests)
        keys = [column.tobytes() for column in requests[:, distinct].T]
        if not self._kept_at.keys() >= {*keys}:
            subjects, stretches = work.subjects[distinct], self._stretches
            sizes = np.bincount(stretches.subject, stretches.length, subjects.max() + 1)[subjects]
            if sizes.sum() > MAX_SESSION_VALUES:
                return False
            places = offsets_of(sizes)
            self._keep(subjects, values[:, distinct], places)
            self._kept_at = dict(zip(keys, places.tolist()))
        offsets = np.zeros((2, len(point)), np.int64)
        offsets[0] = np.array([self._kept_at[key] for key in keys])[point]
        work.run(work.jobs(positions=self._in_subject), self._kept, offsets)
        return True

    def _keep(self, subjects: np.ndarray, values: np.ndarray, places: np.ndarray) -> None:
        stretches, self._kept = self._stretches, np.empty(places[-1])
        for trials, same in self._sequences:
            starts = same[stretches.position[same] == 0]
            first = np.searchsorted(subjects, stretches.subject[starts])
            counts = np.searchsorted(subjects, stretches.subject[starts], side="right") - first
            if len(wanted := spans(first, counts)):
                distinct, point = distinct_columns(values[:, wanted])
                beliefs = self._program.beliefs(trials, values[:, wanted[distinct]])
                begins = places[wanted] + np.repeat(self._in_subject[starts], counts)
                self._kept[begins[:, None] + np.arange(len(trials))] = beliefs[point]

    def _feed_sequence(
        self,
        work: Pass,
        trials: np.ndarray,
        stretches: np.ndarray,
        point: np.ndarray,
        variants: np.ndarray,
    ) -> None:
        lanes = spans(*work.lanes_of(np.unique(self._stretches.subject[stretches])))
        width, offsets = work.kernel.width, np.zeros((2, len(point)), np.int64)
        # Lanes are halved until their estimates fit in memory.
        size = max(MAX_SESSION_VALUES // (len(trials) * len(variants)), 1)
        waiting = [(work.jobs(stretches), lanes)] if len(lanes) else []
        while waiting:
            jobs, lanes = waiting.pop()
            used = np.flatnonzero(wanted := np.bincount(point[lanes]) > 0)
            if len(used) > size and len(lanes) > width:
                middle = lanes[len(lanes) // width // 2 * width]
                early = jobs[:, JOB.index("lane")] < middle
                waiting += [
                    (jobs[early], lanes[lanes < middle]),
                    (jobs[~early], lanes[lanes >= middle]),
                ]
                continue
            beliefs = self._program.beliefs(trials, np.hstack(list(variants[:, :, used])))
            beliefs = beliefs if beliefs.flags.forc else beliefs.copy()
            set_step, trial_step = (stride // beliefs.itemsize for stride in beliefs.strides)
            offsets[0, lanes] = (np.cumsum(wanted) - 1)[point[lanes]] * set_step
            work.run(jobs, beliefs.ravel("K"), offsets, len(used) * set_step, trial_step)


def _neighbours_together(values: np.ndarray) -> np.ndarray:
    """An order of the columns: in bands of the last parameter, and within those by the first."""
    if not len(values):
        return np.arange(values.shape[1])
    ranks = np.argsort(np.argsort(values[-1], kind="stable"))
    return np.lexsort((values[0], ranks * BANDS // len(ranks)))
