import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from problearn.data import limits
from problearn.data.dataset import Task
from problearn.data.outcomes import simulate_task
from problearn.data.table.options import TableOptions
from problearn.data.table.reader import read_rows, read_table
from problearn.data.tasks import TASKS
from problearn.errors import InputError
from problearn.text import write_csv

HEADER = "subject,session,trial,outcome,estimate\n"
BODY = "s2,2,1,1,0.85\ns2,2,2,0,\ns2,2,3,1,0.57\ns2,10,1,0,0.5\ns10,1,1,0,0.25\ns10,1,2,1,0.4\n"
CLEAN = HEADER + BODY
LINES = BODY.splitlines(keepends=True)


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "lab.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_table(tmp_path / "lab.csv", TableOptions(**options))

    return read


def frame_of(text=CLEAN):
    header, *rows = (line.split(",") for line in text.splitlines())
    frame = pd.DataFrame(rows, columns=header).replace("", np.nan)
    return frame.astype({"session": int, "trial": int, "outcome": int, "estimate": float})


def outcomes_coded(zero, one):
    frame = frame_of()
    return frame.assign(outcome=frame.outcome.map({0: zero, 1: one})).to_csv(index=False)


def estimates_as(spell):
    frame = frame_of()
    return frame.assign(estimate=frame.estimate.map(spell, na_action="ignore")).to_csv(index=False)


def assert_is_clean(data):
    assert (data.subjects, data.sessions) == (("s2", "s10"), ("2", "10", "1"))
    assert_array_equal(data.subject_offsets, [0, 2, 3])
    assert_array_equal(data.session_offsets, [0, 3, 4, 6])
    assert_array_equal(data.trial, [1, 2, 3, 1, 1, 2])
    assert_array_equal(data.outcome, [1, 0, 1, 0, 0, 1])
    assert_array_equal(data.estimate, [0.85, np.nan, 0.57, 0.5, 0.25, 0.4])
    assert (data.trial.dtype, data.outcome.dtype) == (np.int64, np.float64)


UNTIDY = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "header case and spaces": " Subject ,SESSION, trial,Outcome,estimate \n" + BODY,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "title": 'Study 3, "outcome" data\n\n' + CLEAN,
    "shuffled": HEADER + "".join(LINES[index] for index in (5, 2, 3, 0, 4, 1)),
    "joined files": HEADER + "".join(LINES[:4]) + HEADER + "".join(LINES[4:]),
    "no trial column": frame_of().drop(columns="trial").to_csv(),
    "booleans": outcomes_coded("FALSE", "True"),
    "percentages": estimates_as("{:.0%}".format),
    "NA": CLEAN.replace(",\n", ",NA\n"),
}


@pytest.mark.parametrize("form", UNTIDY)
def test_untidy_files_read_as_the_clean_one(read, form):
    data = read(UNTIDY[form])
    assert_is_clean(data)
    assert (data.name, data.notes, data.simulated) == ("lab", (), False)


AMBIGUOUS = [
    (outcomes_coded(1, 2), "row 2, column 'outcome'.*--outcome-one", {"outcome_one": 2}),
    (outcomes_coded(-1, 1), "row 3.*--outcome-one", {"outcome_one": "1", "missing": [-1]}),
    (outcomes_coded("green", "Red"), "row 2.*--outcome-one", {"outcome_one": "red"}),
    (
        estimates_as(lambda value: round(value * 100)),
        "row 2, column 'estimate'.*--estimate-range",
        {"estimate_range": (0, 100)},
    ),
    (CLEAN.replace(",\n", ",-99.0\n"), "row 3.*--missing -99", {"missing": "-99"}),
    (CLEAN.replace(",\n", ",Slow\n"), "row 3.*--missing Slow", {"missing": ["Slow"]}),
    (CLEAN + "s2,2,1,0,0.1\n", "row 8.*row 2.*--duplicates", {"duplicates": "first"}),
    (HEADER + "s2,2,1,0,0.1\n" + BODY, "row 3.*--duplicates", {"duplicates": "last"}),
    (CLEAN + "s2,2,4,,0.1\n", "row 8.*--skip-missing-outcomes", {"skip_missing_outcomes": True}),
    (
        CLEAN.replace("estimate", "Slider"),
        "'Slider'.*--columns estimate=",
        {"columns": {"estimate": "slider"}},
    ),
    (
        CLEAN.replace("subject", "participant"),
        "--columns subject=participant",
        {"columns": {"subject": "participant"}},
    ),
    (CLEAN.replace("session", "block"), "session=block", {"columns": {"session": "block"}}),
    (
        HEADER.replace("trial", "trial_index") + "".join(reversed(LINES)),
        "--columns trial=trial_index",
        {"columns": {"trial": "trial_index"}},
    ),
]


@pytest.mark.parametrize(("text", "message", "options"), AMBIGUOUS, ids=range(len(AMBIGUOUS)))
def test_what_is_ambiguous_stops_until_settled(read, text, message, options):
    with pytest.raises(InputError, match=message):
        read(text)
    assert_is_clean(read(text, **options))


REFUSED = [
    ("", {}, "is empty"),
    (HEADER, {}, "no trials"),
    ("Title\n" + CLEAN + "  \ns3,1,1,1,0,5\n", {}, "row 10 has 6 cells"),
    ("Title\n" + CLEAN + "  \n\ns3,1,1,1,x\n", {}, "row 11, column 'estimate'"),
    ('outcome,estimate,note\n1,0.5,"oh\n0,0.4,\n1,0.3,\n', {}, "row 2.*left open"),
    (CLEAN + "s3,1,1,7,0.5\n", {}, "row 8, column 'outcome' holds '7'"),
    (CLEAN + ",1,1,1,0.5\n", {}, "row 8, column 'subject'"),
    (CLEAN + "s3,1,1.5,1,0.5\n", {}, "row 8, column 'trial'"),
    (CLEAN.replace("2,2,0,", "2,2,,"), {}, "row 3, column 'outcome'"),
    (CLEAN.replace(LINES[1], ""), {}, "from 1 to 3.*--allow-gaps"),
    (CLEAN, {"outcome_one": "red"}, "--outcome-one is 'red'"),
    (CLEAN, {"estimate_range": (0, 100)}, "only reports from 0 to 1"),
    (CLEAN, {"columns": {"group": "age"}}, "no column 'age'"),
    (CLEAN, {"columns": {"group": "session"}}, "duplicated|both"),
    (CLEAN, {"columns": {"outcome": ""}}, "Say which holds the outcome"),
    (CLEAN, {"columns": {"slider": "estimate"}}, "role first"),
    ("outcome,estimate,Estimate\n1,1,0\n", {}, "2 columns"),
    (
        "trial,outcome,estimate\n1,1,1\n2,1,1\n1,0,0\n",
        {},
        "No column is read as the subject or session",
    ),
    ("subject,outcome,estimate\na,1,1\nb,1,1\na,0,0\n", {}, "row 4.*resumes"),
    ("outcome,estimate,rt\n1,1,3\n,,4\n0,0,5\n", {}, "row 3.*outcome is missing"),
    ("outcome,estimate\n1,\n0,\n", {}, "no report"),
    ("outcome,estimate,group\n1,.6,a\n0,.4,b\n", {}, "both 'a' and 'b'"),
    ("outcome,estimate,true_probability\n" + "1,.6,.1\n0,.4,.9\n" * 20, {}, "run against"),
    ('outcome,estimate\n1,"1,000"\n', {"estimate_range": (0, 1000)}, "not a plain number"),
]


@pytest.mark.parametrize(("text", "options", "message"), REFUSED, ids=range(len(REFUSED)))
def test_faults_are_refused_by_name(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_an_experiments_export_with_instruction_rows(read):
    data = read(
        "participant,text,trials.thisN,ball,slider,rt\n"
        'p1,"Welcome,\npress space",,,space,2\n'
        "p1,,0,red,60%,1\np1,,1,blue,45,1\np1,Pause,,,,9\np1,,2,red,None,1\n",
        columns={
            "subject": "participant",
            "trial": "trials.thisN",
            "outcome": "ball",
            "estimate": "slider",
        },
        outcome_one="red",
        estimate_range=(0, 100),
        hazard=0.1,
        probability_range=(0.2, 0.8),
    )
    assert_array_equal(data.outcome, [1, 0, 1])
    assert_array_equal(data.estimate, [0.6, 0.45, np.nan])
    assert data.task == Task(0.1, 0.2, 0.8)
    assert any(note.startswith("Left out 2 rows") for note in data.notes)


def test_a_report_never_moves_across_a_missing_outcome(read):
    text = "outcome,estimate\n1,0.5\n,0.6\n0,0.7\n1,0.8\n"
    data = read(text, timing="before", skip_missing_outcomes=True)
    assert_array_equal(data.estimate, [0.6, 0.8, np.nan])


def test_gaps_and_silent_subjects_are_noted(read):
    data = read(CLEAN.replace(LINES[1], "") + "quiet,1,1,1,\n", allow_gaps=True)
    assert data.subjects == ("s2", "s10")
    assert re.search("1 gap.*no reports.*'quiet'", " ".join(data.notes))


def test_labels_and_floats_survive_a_round_trip(tmp_path):
    labels = ("007", "7", "10", "$x_$", "../a", "<b>", "=1+1", "[red]", "NA")
    data = simulate_task(replace(TASKS["foucault"], sessions=11), len(labels), seed=0)
    noise = np.random.default_rng(0).random(len(data.outcome))
    data = replace(data, subjects=labels, groups=("-a", "NA", "1") * 3, estimate=noise)
    write_csv(data.to_frame().assign(simulated=True), tmp_path / "out.csv")
    again = read_table(tmp_path / "out.csv")
    pd.testing.assert_frame_equal(again.to_frame(), data.to_frame(), check_exact=True)
    assert again.simulated


def test_frames_parquet_and_workbooks(tmp_path):
    frame = frame_of()
    typed = frame.astype({"subject": "category", "session": float, "outcome": bool})
    mixed = frame.astype(object).assign(outcome=[True, 0, "1", 0.0, "false", 1], group=None)
    typed.to_parquet(tmp_path / "a.parquet")
    mixed.astype({"outcome": str}).to_parquet(tmp_path / "b.parquet")
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"about": ["notes"]}).to_excel(book, sheet_name="readme")
        typed.to_excel(book, sheet_name="trials", startrow=2, startcol=1, index=False)
    frames = [typed, mixed, frame.convert_dtypes(), frame.set_index(["subject", "session"])]
    for source in [*frames, *tmp_path.iterdir()]:
        assert_is_clean(read_table(source))
    pd.testing.assert_frame_equal(frame, frame_of())


def test_several_sheets_of_trials_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        frame_of().head(2).to_excel(book, sheet_name="pilot")
        frame_of().to_excel(book, sheet_name="main")
    with pytest.raises(InputError, match="--sheet"):
        read_table(tmp_path / "a.xlsx")
    assert_is_clean(read_table(tmp_path / "a.xlsx", TableOptions(sheet="main")))


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "absent.csv"])
def test_unreadable_files_are_input_errors(tmp_path, name):
    if name != "absent.csv":
        (tmp_path / name).write_text(CLEAN)
    with pytest.raises(InputError, match="cannot be read"):
        read_table(tmp_path / name)


def test_a_folder_has_a_file_a_subject(tmp_path):
    frame = frame_of().set_index("subject")
    frame.loc["s2"].to_csv(tmp_path / "s2.csv", index=False)
    frame.loc["s10"].iloc[:, ::-1].to_excel(tmp_path / "s10.xlsx", index=False)
    (tmp_path / "s2.log").write_text("started")
    data = read_table(tmp_path)
    assert_is_clean(data)
    assert "s2.log" in data.notes[0]
    typed, data, positions, _ = read_rows(tmp_path)
    assert list(typed.subject[positions]) == list(frame.index)
    frame.loc["s2"].to_parquet(tmp_path / "s2.parquet", index=False)
    with pytest.raises(InputError, match="same subject"):
        read_table(tmp_path)


def test_rows_come_back_as_typed_with_their_trials(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("Trial,outcome,estimate,note\n,,,hello\n2,TRUE,-99,007\n\n1,FALSE,slow,1.50\n")
    frame, data, positions, _ = read_rows(path)
    assert list(frame.columns) == ["Trial", "outcome", "estimate", "note"]
    assert list(frame.note) == ["hello", "007", "1.50"]
    assert_array_equal(positions, [2, 1])
    assert_array_equal(data.outcome, [0, 1])


@pytest.mark.parametrize(
    "limit", ["MAX_TRIALS", "MAX_SUBJECTS", "MAX_SESSIONS", "MAX_SESSION_TRIALS", "MAX_FILE_BYTES"]
)
def test_input_past_a_limit_is_refused(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match="which is the limit"):
        read(CLEAN)


def test_rows_are_counted_across_batches(read):
    rows = "".join(
        f"{index // 1000},{index % 2},0.123456789012345678\n" for index in range(200_000)
    )
    with pytest.raises(InputError, match="row 200002, column 'estimate'"):
        read(f"subject,outcome,estimate\n{rows}x,1,oops\n")


@pytest.mark.parametrize(
    ("one", "other", "options"),
    [("reward", "none", {"outcome_one": "reward"}), ("1", "-1", {"missing": "-1"})],
)
def test_an_outcome_that_looks_like_a_missing_one_is_not_skipped(read, one, other, options):
    text = f"outcome,estimate\n{one},0.6\n{other},0.4\n{one},0.5\n"
    with pytest.raises(InputError, match=f"row 3.*'{other}', which is read as missing"):
        read(text, skip_missing_outcomes=True, **options)
