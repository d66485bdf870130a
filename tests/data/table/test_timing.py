from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.signal import lfilter
from support import cohort as reports

from problearn.data.table.checks.timing import check_timing
from problearn.data.table.options import TableOptions
from problearn.data.table.reader import read_table
from problearn.data.tasks import TASKS, simulate_task
from problearn.errors import InputError


def smoothed(values, rate):
    return 0.5 + lfilter([rate], [1, rate - 1], values - 0.5)


def delayed(values):
    return np.column_stack([np.full(len(values), 0.5), values[:, :-1]])


def held(values, moves):
    """The slider stays where it was last moved to."""
    last_move = np.maximum.accumulate(moves * np.arange(values.shape[1]), axis=1)
    return np.take_along_axis(values, last_move, axis=1)


def stepped(values, threshold):
    """The slider moves only once the belief is far enough from it."""
    report = values.copy()
    for trial in range(1, values.shape[1]):
        stays = abs(values[:, trial] - report[:, trial - 1]) < threshold
        report[stays, trial] = report[stays, trial - 1]
    return report


RESPONDERS = {
    "prompt": lambda belief, rng: belief,
    "lagging": lambda belief, rng: smoothed(belief, rng.uniform(0.1, 0.6)),
    "holding": lambda belief, rng: held(belief, rng.random(belief.shape) < rng.uniform(0.05, 0.3)),
    "stepping": lambda belief, rng: stepped(belief, rng.uniform(0.05, 0.2)),
    "lagging and holding": lambda belief, rng: RESPONDERS["holding"](
        RESPONDERS["lagging"](belief, rng), rng
    ),
    "sometimes late": lambda belief, rng: np.where(
        rng.random(belief.shape) < rng.uniform(0.3, 0.7), delayed(belief), belief
    ),
    "nearly always late": lambda belief, rng: np.where(
        rng.random(belief.shape) < 0.9, delayed(belief), belief
    ),
    "before": lambda belief, rng: delayed(belief),
}
SLOW = [kind for kind in RESPONDERS if kind not in ("prompt", "nearly always late", "before")]


def cohort(kinds, seed=0, task="foucault", reported=1.0):
    """Noisy delta-rule learners, one for each kind of responder named."""
    rng = np.random.default_rng(seed)
    data = simulate_task(TASKS[task], len(kinds), seed)
    outcomes = data.outcome.reshape(len(kinds), -1, TASKS[task].trials)
    reports = [
        RESPONDERS[kind](smoothed(seen, rng.uniform(0.05, 0.3)), rng)
        for kind, seen in zip(kinds, outcomes, strict=True)
    ]
    estimate = np.clip(np.ravel(reports) + rng.normal(0, 0.02, outcomes.size), 0, 1)
    return replace(data, estimate=np.where(rng.random(outcomes.size) < reported, estimate, np.nan))


def stops(kind, cohorts, **settings):
    verdicts = (check_timing(cohort([kind] * 10, seed, **settings)) for seed in range(cohorts))
    return sum(verdict.shows == "before" for verdict in verdicts)


@pytest.mark.parametrize("kind", SLOW)
def test_slow_cohorts_are_not_stopped(kind):
    assert stops(kind, 30) == 0


def test_cohorts_that_report_before_are_stopped():
    assert stops("before", 30) == 30


def test_stating_the_timing_settles_it():
    data = cohort(["before"] * 4)
    with pytest.raises(InputError, match="--timing before"):
        read_table(data.to_frame())
    shifted = read_table(data.to_frame(), TableOptions(timing="before"))
    expected = data.to_frame().groupby(["subject", "session"]).estimate.shift(-1)
    assert_array_equal(shifted.estimate, expected)
    assert "are enough to confirm" in shifted.timing
    with pytest.warns(UserWarning, match="clearly point to before"):
        as_given = read_table(data.to_frame(), TableOptions(timing="after"))
    assert_array_equal(as_given.estimate, data.estimate)


def test_one_late_responder_does_not_decide():
    assert check_timing(cohort(["before"] + ["prompt"] * 5)).shows == "after"
    with pytest.warns(UserWarning, match="one slow responder"):
        assert "not enough" in read_table(cohort(["before"]).to_frame()).timing


@pytest.mark.parametrize(("kind", "shows"), [("prompt", "after"), ("before", "before")])
def test_sparse_reports_can_be_enough(kind, shows):
    assert check_timing(cohort([kind] * 20, reported=0.05)).shows == shows


def test_too_few_reports_are_said_to_be_so():
    assert "not enough" in read_table(cohort(["before"] * 4, reported=0.01).to_frame()).timing


@pytest.mark.parametrize("reported", [1, 0.05])
def test_reports_for_the_other_outcome_stop(reported):
    frame = cohort(["prompt"] * 4, reported=reported).to_frame()
    mirrored = frame.assign(estimate=1 - frame.estimate)
    with pytest.raises(InputError, match=r"row 0.*'estimate'.*--estimates-for zero"):
        read_table(mirrored)
    settled = read_table(mirrored, TableOptions(estimates_for="zero"))
    np.testing.assert_allclose(settled.estimate, frame.estimate, atol=1e-15)


def test_counterbalanced_colours_stop_but_one_odd_subject_is_only_named():
    frame = cohort(["prompt"] * 8).to_frame()

    def mirrored(subjects):
        chosen = frame.subject.isin(subjects)
        return frame.assign(estimate=frame.estimate.mask(chosen, 1 - frame.estimate))

    with pytest.raises(InputError, match="'2', '4', '6', '8'"):
        read_table(mirrored(["2", "4", "6", "8"]))
    with pytest.warns(UserWarning, match="'3' run against"):
        assert "'3'" in read_table(mirrored(["3"])).notes[0]


def with_rows_between(frame, between):
    return pd.concat([frame, between]).sort_index(kind="stable").drop(columns="trial")


def test_fixation_rows_neither_blind_the_checks_nor_swallow_reports():
    after = reports()
    before = after.assign(estimate=after.groupby(["subject", "session"])["estimate"].shift())
    blank, skip = after[["subject", "session"]], TableOptions(skip_missing_outcomes=True)
    with pytest.raises(InputError, match="--timing before"):
        read_table(with_rows_between(before, blank), skip)
    with pytest.raises(InputError, match="against the outcomes"):
        read_table(with_rows_between(after.assign(estimate=1 - after["estimate"]), blank), skip)
    found = read_table(with_rows_between(before, blank), replace(skip, timing="before"))
    assert_array_equal(found.estimate, after["estimate"].where(after["trial"] < 50))


def test_reports_on_rows_of_their_own_are_paired_on_request():
    frame, skip = reports(), TableOptions(skip_missing_outcomes=True)
    table = with_rows_between(
        frame.drop(columns="estimate"), frame.drop(columns=["outcome", "true_probability"])
    )
    with pytest.raises(InputError, match="row above it, give --timing before"):
        read_table(table, skip)
    assert_array_equal(
        read_table(table, replace(skip, timing="before")).estimate, frame["estimate"]
    )


if __name__ == "__main__":
    print("Cohorts of 10 stopped, of 200: foucault, gallistel, foucault with 5% of reports")
    for kind in RESPONDERS:
        settings = ({}, {"task": "gallistel"}, {"reported": 0.05})
        print(kind, *(stops(kind, 200, **each) for each in settings), sep=" | ", flush=True)
