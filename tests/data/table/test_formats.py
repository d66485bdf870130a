"""Each kind of file gives the table that it holds, or a message that says what it holds."""

import gzip
import json
import pickle
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import rdata
from pyarrow import csv as arrow_csv
from scipy.io import savemat
from table_support import experiment, read

from problearn.data import limits
from problearn.data.table.formats import delimited
from problearn.data.table.formats.writing import write_table
from problearn.data.table.reader import read_rows
from problearn.errors import InputError

FRAME = experiment(subjects=2, trials=12).drop(columns="true_probability")
FRAME["subject"] = FRAME.subject.map({1: "Zoë", 2: "Åsa B"})
FRAME.loc[5, "estimate"] = np.nan
CSV, TSV = FRAME.to_csv(index=False), FRAME.to_csv(index=False, sep="\t")
PLAIN = FRAME.astype({"subject": object})
COLUMNS = {name: column.to_numpy() for name, column in PLAIN.items()}
RECORDS = json.loads(FRAME.to_json(orient="records"))


def assert_is_the_frame(data):
    pd.testing.assert_frame_equal(data.to_frame(), read(FRAME).to_frame())


def as_r_writes(separator):
    options = {"index_label": False, "na_rep": "NA", "quoting": 2}
    return FRAME.rename(index=str).to_csv(sep=separator, **options)


TEXTS = {
    "windows.csv": CSV.encode("cp1252"),
    "unicode.txt": TSV.encode("utf-16"),
    "no mark.txt": TSV.encode("utf-16-le"),
    "short rows.csv": CSV.replace(",\n", "\n"),
    "trailing commas.csv": CSV.replace("\n", ",\n").replace("estimate,", "estimate"),
    "footer.csv": CSV + "END OF FILE\n",
    "totals.csv": CSV + "\nTotal,,48,23,24.1\nMean,,6.5,0.48,0.5\n",
    "write.table.txt": as_r_writes(" "),
    "write.table.csv": as_r_writes(","),
    "aligned.dat": FRAME.to_csv(index=False, sep=" ", na_rep="NA").replace(" 1 ", "   1  "),
    "tabs.xls": TSV,
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "jspsych.json": json.dumps([{"stimulus": "<p>Hi</p>", "response": {"age": [1]}}, *RECORDS]),
    "wrapped.json": json.dumps({"version": 8, "trials": RECORDS}, indent=1),
    "one line.json": json.dumps(RECORDS, ensure_ascii=False, separators=(",", ":")),
    "lines.jsonl": "\n".join(map(json.dumps, RECORDS)),
    "jatos.txt": json.dumps(RECORDS[:24]) + "\n" + json.dumps(RECORDS[24:]),
}
WRITERS = {
    "a.feather": FRAME.to_feather,
    "a.sav": lambda path: pyreadstat.write_sav(PLAIN, str(path)),
    "a.dta": lambda path: FRAME.to_stata(path, version=118),
    "a.rds": lambda path: rdata.write_rds(path, PLAIN),
    "a.RData": lambda path: rdata.write_rda(path, {"seed": np.arange(3), "trials": PLAIN}),
    "variables.mat": lambda path: savemat(path, COLUMNS),
    "struct.mat": lambda path: savemat(path, {"data": COLUMNS, "screen": np.eye(2)}),
    "records.mat": lambda path: savemat(path, {"data": PLAIN.to_records(index=False)}),
    "cells.mat": lambda path: savemat(path, {"data": np.vstack([list(PLAIN), PLAIN.to_numpy()])}),
}


@pytest.mark.parametrize("name", [*TEXTS, *WRITERS])
def test_ordinary_files_are_read(tmp_path, name):
    path = tmp_path / name
    if name in TEXTS:
        path.write_bytes(TEXTS[name].encode() if isinstance(TEXTS[name], str) else TEXTS[name])
    else:
        WRITERS[name](path)
    assert_is_the_frame(read(path))
    typed, _, positions, _ = read_rows(path)
    assert list(typed.subject[positions]) == list(FRAME.subject)


@pytest.mark.parametrize("label", ["é", "Müller", "Ã", "小明", "Ελένη", "£5", "a’b", "😀"])
def test_utf8_is_never_taken_for_another_encoding(tmp_path, label):
    for text in (CSV, CSV[:60].rpartition("\n")[0]):
        (path := tmp_path / "a.csv").write_bytes(text.replace("Zoë", label).encode())
        assert label in read(path).subjects


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-8-sig"])
def test_an_encoding_is_found_whatever_the_files_length(tmp_path, encoding):
    for padding in ("", " "):
        (path := tmp_path / "a.csv").write_bytes(
            (CSV.replace("\n", "\r\n") + padding).encode(encoding)
        )
        assert_is_the_frame(read(path))


def test_a_matrix_has_numbered_columns(tmp_path):
    savemat(tmp_path / "a.mat", {"trials": FRAME[["estimate", "outcome"]].to_numpy()})
    data = read(tmp_path / "a.mat", columns={"estimate": "1", "outcome": "2"})
    np.testing.assert_array_equal(data.estimate, FRAME.estimate)


def test_folders_and_archives_of_text(tmp_path):
    (folder := tmp_path / "study").mkdir()
    with zipfile.ZipFile(tmp_path / "study.zip", "w") as archive:
        for subject, rows in FRAME.groupby("subject"):
            text = rows.drop(columns="subject").to_csv(index=False, sep="\t")
            (folder / f"{subject}.txt").write_text(text)
            archive.writestr(f"study/{subject}.tsv", text)
            archive.writestr(f"__MACOSX/study/._{subject}.tsv", b"\0\5")
        archive.writestr("study/README.txt", "Collected in May.")
    assert_is_the_frame(read(folder))
    assert_is_the_frame(data := read(tmp_path / "study.zip"))
    assert "README.txt" in data.notes[0]


def test_what_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 5000)
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress(CSV.encode() * 50))
    assert path.stat().st_size < 5000
    with pytest.raises(InputError, match="which is the limit"):
        read(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.mat",
            lambda path: savemat(path, {"eeg": np.ones((2, 3, 4))}),
            "MATLAB.*eeg: 2 × 3 × 4",
        ),
        ("a.rds", lambda path: rdata.write_rds(path, np.ones(7)), "no table.*R file.*7 array"),
        ("a.mat", lambda path: savemat(path, {"rt": np.eye(3)}), "MATLAB file holds 'rt: 3 × 3"),
        ("a.json", b'{"task": "beads"}', "JSON file holds.*task"),
        ("a.json", b'[{"outcome": 1', "cannot be read as JSON"),
        ("a.sav", CSV.encode(), "cannot be read as SPSS"),
        ("a.psydat", pickle.dumps([1]), "Python pickle"),
        ("a.csv", b"%PDF-1.7\n\xe2\xe3", "PDF"),
        ("a.bin", bytes(range(256)), "not text"),
        ("a.zip", CSV.encode(), "cannot be read"),
        ("a.csv.gz", gzip.compress(CSV.encode())[:90], "cannot be read"),
        ("a.txt", b"trial outcome estimate rt\n1 1 0.5 3\n2 0 4\n", "row 3 has 3 cells"),
        ("a.csv", b"trial,outcome,estimate\n1,1,0,6\n2,0,0,4\n", "row 2 has 4 cells"),
        ("a.csv", b'outcome,note,estimate\n1,"oh,0.5\n0,,0.4\n1,,0.3\n', "left open"),
    ],
)
def test_what_is_no_table_is_named(tmp_path, name, content, message):
    path = tmp_path / name
    path.write_bytes(content) if isinstance(content, bytes) else content(path)
    with pytest.raises(InputError, match=message):
        read(path)


@pytest.mark.parametrize("at", [1, 20, 48])
def test_no_row_is_lost_or_repeated_where_rows_turn_uneven(tmp_path, monkeypatch, at):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 128)
    lines = CSV.splitlines()
    lines[at] += ",,"
    lines.insert(3, "")
    (path := tmp_path / "a.csv").write_bytes("\n".join(lines).encode())
    assert_is_the_frame(read(path))


def test_arrow_is_given_no_python_object(tmp_path, monkeypatch):
    """Its threads may release one while Python exits, which aborts the process."""
    calls, open_csv = [], arrow_csv.open_csv
    monkeypatch.setattr(
        arrow_csv, "open_csv", lambda *given: calls.append(given) or open_csv(*given)
    )
    (path := tmp_path / "a.csv").write_bytes(CSV.encode())
    read(path)
    [(stream, reading, parsing, _)] = calls
    assert (type(stream).__name__, reading.encoding) == ("OSFile", "utf8")
    assert parsing.invalid_row_handler is None


def test_cells_of_a_workbook_that_only_seem_empty(tmp_path):
    FRAME.to_excel(path := tmp_path / "a.xlsx", index=False, startrow=1)
    book = openpyxl.load_workbook(path)
    book.active["E4"], book.active["E9"], book.active["G5"] = "#DIV/0!", "#N/A", "=1+1"
    book.save(path)
    data = read(path)
    assert np.isnan(data.estimate).sum() == 3
    assert "2 error cells" in data.notes[0] and "row 4" in data.notes[0]
    book.active["E6"] = "=60/100"
    book.save(path)
    with pytest.raises(InputError, match="row 6, column 'estimate': 1 formula"):
        read(path)


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("a.csv", pd.read_csv),
        ("a.csv.gz", pd.read_csv),
        ("a.TSV", pd.read_table),
        ("a.parquet", pd.read_parquet),
        ("a.feather", pd.read_feather),
    ],
)
def test_a_table_is_written_as_its_name_says(tmp_path, name, load):
    write_table(FRAME, tmp_path / name)
    pd.testing.assert_frame_equal(load(tmp_path / name), FRAME)
    assert_is_the_frame(read(tmp_path / name))
    with pytest.raises(InputError, match="cannot be written"):
        write_table(FRAME, tmp_path / "a.xlsx")
    assert [path.name for path in tmp_path.iterdir()] == [name]
