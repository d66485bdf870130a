from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from support import cohort as reports
from table_support import SLOW, responders

from problearn.data.table.checks.timing import check_timing
from problearn.data.table.options import TableOptions
from problearn.data.table.reader import read_table
from problearn.errors import InputError


def stops(kind, cohorts, **settings):
    verdicts = (check_timing(responders([kind] * 10, seed, **settings)) for seed in range(cohorts))
    return sum(verdict.shows == "before" for verdict in verdicts)


@pytest.mark.parametrize("kind", SLOW)
def test_slow_cohorts_are_not_stopped(kind):
    assert stops(kind, 30) == 0


def test_cohorts_that_report_before_are_stopped():
    assert stops("before", 30) == 30


def test_stating_the_timing_settles_it():
    data = responders(["before"] * 4)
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
    assert check_timing(responders(["before"] + ["prompt"] * 5)).shows == "after"
    with pytest.warns(UserWarning, match=r"subject\(s\) '1' look as if given before"):
        assert (
            "confirm" not in read_table(responders(["before"] + ["prompt"] * 5).to_frame()).timing
        )


@pytest.mark.parametrize("size", [1, 2])
def test_the_smallest_cohorts_are_stopped_only_if_they_report_before(size):
    def stopped(kind):
        return sum(
            check_timing(responders([kind] * size, seed)).shows == "before" for seed in range(20)
        )

    assert stopped("before") == 20
    assert sum(map(stopped, SLOW)) <= 1


@pytest.mark.parametrize(("early", "others"), [(2, 2), (8, 12)])
def test_a_part_of_a_cohort_that_reports_before_is_named(early, others):
    frame = responders(["before"] * early + ["prompt", "holding"] * (others // 2)).to_frame()
    names = ", ".join(f"'{subject + 1}'" for subject in range(early))
    with pytest.raises(InputError, match=rf"subject\(s\) {names} follow the previous"):
        read_table(frame)
    for stated in ("before", "after"):
        with pytest.warns(UserWarning, match="look as if"):
            assert "confirm" not in read_table(frame, TableOptions(timing=stated)).timing


def test_timing_is_not_confirmed_for_subjects_who_cannot_show_it():
    frame = responders(["prompt"] * 6).to_frame()
    assert "confirm" in read_table(frame).timing
    sparse = frame.estimate.where((frame.subject < "4") | (frame.trial == 9))
    assert "not every subject" in read_table(frame.assign(estimate=sparse)).timing


@pytest.mark.parametrize(("kind", "shows"), [("prompt", "after"), ("before", "before")])
def test_sparse_reports_can_be_enough(kind, shows):
    assert check_timing(responders([kind] * 20, reported=0.05)).shows == shows


def test_too_few_reports_are_said_to_be_so():
    assert "not enough" in read_table(responders(["before"] * 4, reported=0.01).to_frame()).timing


@pytest.mark.parametrize("reported", [1, 0.05])
def test_reports_for_the_other_outcome_stop(reported):
    frame = responders(["prompt"] * 4, reported=reported).to_frame()
    mirrored = frame.assign(estimate=1 - frame.estimate)
    with pytest.raises(InputError, match=r"row 0.*'estimate'.*--estimates-for zero"):
        read_table(mirrored)
    settled = read_table(mirrored, TableOptions(estimates_for="zero"))
    np.testing.assert_allclose(settled.estimate, frame.estimate, atol=1e-15)


def test_counterbalanced_colours_stop_but_one_odd_subject_is_only_named():
    frame = responders(["prompt"] * 8).to_frame()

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
