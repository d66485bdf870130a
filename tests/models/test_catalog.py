"""How the names that a user gives become models."""

import sys
from pathlib import Path

import pytest
from support import FILTERED, cohort, model_file, run

from problearn import ModelError
from problearn.models.catalog import as_named, resolve_one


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
