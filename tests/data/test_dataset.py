"""A Dataset checks its arrays, and knows its streams and its scale."""

from dataclasses import replace

import numpy as np
import pytest

from problearn import Dataset, InputError, Labels, Scale
from problearn.data.arranging import joined, reports_after_outcomes


def small(**changes):
    arrays = {
        "subject_offsets": [0, 1, 2],
        "session_offsets": [0, 4, 6],
        "trial": [1, 2, 3, 4, 1, 2],
        "outcome": [1, 0, 1, 1, 0, 0],
        "estimate": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6],
    }
    return Dataset("small", ("a", "b"), ("1", "1"), **arrays | changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"outcome": [1, 0, 0.3, 1, 0, 0]}, "outcome must hold 0 or 1, but is 0.3 at 2"),
        ({"estimate": [10, 20, 30, 40, 50, 60]}, "estimate must hold probabilities"),
        ({"estimate": [0.5]}, "estimate must hold one value for each"),
        ({"estimate": list("abcdef")}, "must be numbers"),
        ({"session_offsets": [0, 4, 7]}, "session_offsets must hold 3 numbers"),
        ({"session_offsets": [0, 6, 6]}, "must increase"),
        ({"groups": ("x",)}, "groups"),
        ({"columns": {"choice": [1, 2, 1, 1, 2, 1]}}, "choice must hold 0, 1 or NaN"),
        ({"columns": {"cue": [1, 2, 1, 1, 2, 1]}}, "cue must be Labels"),
        ({"covariates": ("age",)}, "covariate age"),
    ],
)
def test_wrong_arrays_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        small(**changes)


def test_each_cue_of_each_session_is_a_stream():
    data = small(columns={"cue": Labels.of(list("yxyxxx"))})
    streams, order = data.streams
    assert order.tolist() == [0, 2, 1, 3, 4, 5]
    assert streams.session_offsets.tolist() == [0, 2, 4, 6]
    assert streams.subject_offsets.tolist() == [0, 2, 3]
    shifted = reports_after_outcomes(data).estimate
    np.testing.assert_array_equal(shifted, [0.3, 0.4, np.nan, np.nan, 0.6, np.nan])


def test_labels_survive_selecting_and_joining():
    data = small(columns={"cue": Labels.of(list("yxyxxz"))})
    other = replace(data.select([1]), columns={"cue": Labels.of(["w", "y"])})
    assert "".join(joined([data.select([1, 0]), other]).to_frame()["cue"]) == "xzyxyxwy"


@pytest.mark.parametrize(("parts", "step"), [(10, 0.1), (6, 1 / 6), (100, 0.01), (640, 0.01)])
def test_ratings_show_their_scale(parts, step):
    ratings = (np.random.default_rng(0).integers(0, parts + 1, 500) / parts).round(3)
    assert Scale.shown_by(ratings) == Scale(step=step)


def test_a_rating_counts_as_its_nearest_step_and_halves_go_up():
    ratings = np.array([0.0, 0.105, 0.145, 0.5, 0.95])
    assert Scale(0.1, 0.9).nearest(ratings).tolist() == [0, 1, 5, 40, 80]
