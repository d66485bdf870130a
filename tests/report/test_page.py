import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from problearn.errors import InputError
from problearn.models.catalog import LEARNERS
from problearn.report import page
from problearn.report import page_files as folder
from problearn.report.figures.style import model_styles
from problearn.report.labels import literal, number
from problearn.report.page import MAX_ROWS, Picture, Section, Table, write_page


def write(path, *names, value=1):
    numbers = pd.DataFrame({"label": ["=1+1"], "value": [value]})
    pictures = [Picture(name, Figure((1, 1)), numbers, f"Value {value}") for name in names]
    return write_page(path, "Title", ["Lead"], [Section("Section", pictures)])


def contents(path):
    return {file: file.read_bytes() for file in path.rglob("*") if file.is_file()}


def test_a_figure_is_saved_three_ways_and_the_same_each_time(tmp_path):
    write(tmp_path, "a")
    first = contents(tmp_path)
    assert first[tmp_path / "figures/a.png"].startswith(b"\x89PNG")
    assert first[tmp_path / "figures/a.pdf"].startswith(b"%PDF")
    assert first[tmp_path / "figures/a.csv"] == b"label,value\n'=1+1,1\n"
    write(tmp_path, "a")
    assert contents(tmp_path) == first


def test_only_its_own_unedited_stale_files_are_removed(tmp_path):
    write(tmp_path, "a", "b")
    (tmp_path / "figures/mine.png").write_text("mine")
    (tmp_path / "figures/b.pdf").write_text("retouched")
    write(tmp_path, "a")
    names = {file.name for file in (tmp_path / "figures").iterdir()}
    assert names == {"a.png", "a.pdf", "a.csv", "b.pdf", "mine.png"}


@pytest.mark.parametrize(
    "name", ["report.html", "figures/a.csv", "figures", folder.REPORT_MANIFEST]
)
def test_a_foreign_file_in_the_way_stops_everything(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="Move or rename"):
        write(tmp_path, "a")
    assert contents(tmp_path) == {tmp_path / name: b"mine"}


def test_a_manifest_cannot_reach_outside_the_figures(tmp_path):
    (tmp_path / "scores.csv").write_text("kept")
    listed = dict.fromkeys(["scores.csv", "figures/../scores.csv"], (folder._digest(b"kept"),))
    (tmp_path / folder.REPORT_MANIFEST).write_text(json.dumps({"problearn_report_files": listed}))
    write(tmp_path, "a")
    assert (tmp_path / "scores.csv").read_text() == "kept"


def test_an_interrupted_build_can_be_repeated(tmp_path, monkeypatch):
    write(tmp_path, "a")
    real = folder._write

    def full_disk(path, content):
        if path.name == "report.html":
            raise OSError("No space left on device")
        real(path, content)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(folder, "_write", full_disk)
        write(tmp_path, "a", "b", value=2)
    assert "Value 3" in write(tmp_path, "a", value=3).read_text(encoding="utf-8")
    assert not list(tmp_path.glob("figures/b.*"))


def test_a_long_table_is_cut_on_the_page_and_whole_in_its_file(tmp_path):
    table = Table("Long", pd.DataFrame({"n": range(MAX_ROWS + 7)}), name="long")
    text = write_page(tmp_path, "", [], [Section("", [table])]).read_text(encoding="utf-8")
    assert text.count("<td") == MAX_ROWS
    assert "Rows not shown: 7" in text
    assert len(pd.read_csv(tmp_path / "figures/long.csv")) == MAX_ROWS + 7


def test_heavy_figures_shrink_on_the_page_but_not_in_their_files(tmp_path, monkeypatch):
    figure = Figure((1, 1))
    figure.figimage(np.random.default_rng(0).random((200, 200, 3)))
    sections = [Section("", [Picture("a", figure, pd.DataFrame({"n": [1]}), "")])]
    full = write_page(tmp_path, "", [], sections).stat().st_size
    saved = contents(tmp_path / "figures")
    monkeypatch.setattr(page, "_FULL_COLOUR_BYTES", 1000)
    assert write_page(tmp_path, "", [], sections).stat().st_size < full / 2
    assert contents(tmp_path / "figures") == saved


def test_numbers_keep_their_digits_and_sign():
    shown = [number(value) for value in (9600, 0.014, -1.5e-7, 1234.0, 0.0, float("nan"), "-a")]
    assert shown == ["9,600", "0.01400", "−1.500e-07", "1234", "0", "–", "-a"]


def test_labels_without_glyphs_stay_distinct():
    assert literal("a\U0010fffd") != literal("a\U0010fffc")


def test_styles_are_distinct_and_built_ins_keep_theirs():
    learners = ["hmm", "mixture", "pid", *(f"mine{index}" for index in range(35))]
    names = [learner + stages for learner in learners for stages in ("", "+lag", "+own")]
    styles = model_styles(names)
    assert len({str(style) for style in styles.values()}) == len(names)
    assert model_styles(["pid+lag"])["pid+lag"] == styles["pid+lag"]


def test_every_built_in_learner_has_a_look_of_its_own_in_any_company():
    together = model_styles(LEARNERS)
    assert together == {name: model_styles([name])[name] for name in LEARNERS}
    assert len({style["color"] for style in together.values()}) == len(LEARNERS)
