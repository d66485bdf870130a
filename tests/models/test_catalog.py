"""How the names and overrides that a user gives become models."""

import sys
from pathlib import Path

import pytest
from support import FILTERED, cohort, model_file, run

from problearn import InputError, ModelError, Overrides, Setting
from problearn.models.catalog import as_named, resolve_one
from problearn.models.learners.delta_rule import DeltaRule


def test_an_installed_model_under_another_name_is_checked_like_any_users(monkeypatch, tmp_path):
    model_file(FILTERED.replace("outcomes - START", "outcomes - outcomes.mean()"), "peeks.py")
    (info := Path("peeks-1.0.dist-info")).mkdir()
    (info / "METADATA").write_text("Name: peeks\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[problearn.models]\nrenamed = peeks:Filtered\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ModelError, match="renamed looks ahead"):
        run(cohort(), "renamed", jobs=1)
    del sys.modules["peeks"]


@pytest.mark.parametrize("name", ["hmm+normal+step", "hmm+lag+normal+step", "hmm+normal+lag"])
def test_nothing_may_follow_a_response(name):
    with pytest.raises(ModelError, match="normal is a response"):
        as_named(name, "standard")


def test_a_file_may_be_named_from_the_home_folder(monkeypatch, tmp_path):
    model_file(FILTERED)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    assert resolve_one("~/model.py+lag").name == "filtered+lag"


class Windowed(DeltaRule):
    window = Setting((1, 2))


@pytest.mark.parametrize(
    ("model", "changes", "message"),
    [
        ("hmm", {"bounds": {"hazard": 0.1}}, "two bounds"),
        ("hmm", {"bounds": {"hazard": (0.1, 0.2, 0.3)}}, "two bounds"),
        ("hmm", {"fix": {"hazard": [0.1]}}, "one number"),
        ("hgf", {"settings": {"equations": "new"}}, "one of 'enhanced', 'classic'"),
        (Windowed, {"settings": {"window": "3,4"}}, r"like \(1, 2\)"),
    ],
)
def test_an_override_of_the_wrong_form_is_explained(model, changes, message):
    with pytest.raises(InputError, match=message):
        resolve_one(model, overrides=Overrides(**changes))


def test_a_setting_that_is_no_number_is_taken_as_it_is_given():
    chain = resolve_one(Windowed, overrides=Overrides(settings={"window": (3, 4)}))
    assert chain.links[0].settings == {"window": (3, 4)}
