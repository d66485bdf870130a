"""Every condition stays in training, and no held-out response reaches a fold's fit."""

from dataclasses import replace

import numpy as np
import pytest
from experiments import experiment

import problearn
from problearn.data.labels import Labels
from problearn.fitting.folds import assign_folds

#: The sessions, and a condition for each of the equal stretches of a subject's trials.
LAYOUTS = {
    "a session each": (3, "abc"),
    "two sessions and one": (3, "aab"),
    "sessions in runs": (4, "aabb"),
    "blocks of one session": (1, "abab"),
    "blocks of several sessions": (2, "abba"),
    "interleaved": (1, "ab" * 30),
}


def laid_out(layout, hand="sluggish"):
    sessions, order = LAYOUTS[layout]
    data, _ = experiment(hand, 2, size=(sessions, 60))
    labels = Labels.of(np.tile(np.repeat(list(order), sessions * 60 // len(order)), 2))
    return replace(data, columns={**data.columns, "condition": labels})


@pytest.mark.parametrize("scheme", ["session", "2", "3"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_fold_trains_on_much_of_every_condition(layout, scheme):
    data = laid_out(layout)
    folds, _ = assign_folds(data, scheme)
    cells = data.subject_of_trial() * 3 + data.labels("condition").codes
    assert folds.min() == 1
    for cell in np.unique(cells):
        assert np.bincount(folds[cells == cell]).max() <= 2 / 3 * (cells == cell).sum()


@pytest.mark.parametrize("hand", ["sluggish", "habitual"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_fold_s_own_responses_do_not_change_its_fit(layout, hand):
    data = laid_out(layout, hand)
    responses = np.where(assign_folds(data, "session")[0] == 2, 1 - data.responses, data.responses)
    other = (
        replace(data, columns={**data.columns, "choice": responses})
        if data.has_choices
        else replace(data, estimate=responses)
    )
    first, second = (
        problearn.run(
            each, ["delta_rule"], score="likelihood", vary="learning_rate", out=out, jobs=1
        )
        for each, out in ((data, "first"), (other, "second"))
    )
    same = first.likelihood_parameters["value"] == second.likelihood_parameters["value"]
    assert list(np.flatnonzero(same.groupby(first.likelihood_parameters["fold"]).all())) == [2]
    for table in ("likelihood", "shared_likelihood"):
        one, two = (getattr(each, table).query("fold == 2") for each in (first, second))
        assert list(one["train_loss"]) == list(two["train_loss"]) and set(one["status"]) == {"ok"}


@pytest.mark.parametrize("cues", [np.repeat([0, 1, 2], [10, 10, 40]), np.arange(60) % 3])
def test_blocks_take_a_stretch_of_every_cue(cues):
    data, _ = experiment("sluggish", 1, size=(1, 60))
    folds, _ = assign_folds(replace(data, columns={"cue": Labels.of(cues)}), "session")
    for cue in range(3):
        assert list(folds[cues == cue]) == list(np.repeat(range(1, 6), (cues == cue).sum() // 5))


def test_cues_that_occur_once_are_shared_out():
    data, _ = experiment("sluggish", 1, size=(1, 60))
    folds, _ = assign_folds(replace(data, columns={"cue": Labels.of(range(60))}), "session")
    assert list(np.bincount(folds)) == [0, *[12] * 5]
