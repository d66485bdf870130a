"""The real command, in a process of its own."""

import io
import os
from pathlib import Path

import pandas as pd
import pytest
from support import AVERAGER, cohort, command, model_file

from problearn.models.catalog import LEARNERS, PAPER_MODELS, STAGES


def printed(*arguments):
    finished = command(*arguments)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def table(text):
    return pd.read_csv(io.StringIO(text), dtype={"subject": "str"}, keep_default_na=False)


def test_run_prints_a_leaderboard_and_writes_the_documented_folder():
    output = printed("run", "simulated")
    (folder,) = Path("problearn-runs").iterdir()
    assert "simulated reports, not people's" in output and all(
        name in output for name in PAPER_MODELS
    )
    for name, start in {
        "scores": "dataset,model,subject,fold,train_mse,test_mse,n_test,status\n",
        "parameters": "dataset,model,subject,fold,parameter,value\n",
        "leaderboard": "dataset,model,cv_mse,subjects_best,",
    }.items():
        assert (folder / f"{name}.csv").read_text().startswith(start)
    page = (folder / "report.html").read_bytes()
    (folder / "report.html").unlink()
    printed("report", folder)
    assert (folder / "report.html").read_bytes() == page


def test_simulate_run_predict_and_recover_feed_each_other():
    options = (
        "--param",
        "rate=0.2",
        "--subjects",
        3,
        "--sessions",
        3,
        "--hazard",
        0.05,
        "--trials",
        80,
    )
    printed("simulate", model_file(AVERAGER), *options, "--noise", 0.02, "--out", "made.csv")
    output = printed("run", "made.csv", "--models", "model.py,hmm", "--out", "run", "--no-report")
    assert "made (simulated)" in output
    rates = pd.read_csv("run/parameters.csv").query("parameter == 'rate'")["value"]
    assert rates.between(0.18, 0.22).all()
    assert len(table(printed("predict", "--from", "run", "--held-out"))) == 2 * 3 * 3 * 80
    assert "averager" in printed("recover", "--from", "run", "--subjects", 4, "--out", "study")
    assert Path("study/figures/confusion.png").is_file()


def test_predict_keeps_the_inputs_rows_and_columns():
    Path("rows.csv").write_text("subject;note;Ball\n007;a;red\n007;=b;blue\nNA;c;red\nx;d;red\n")
    options = "--columns", "outcome=ball", "--outcome-one", "red", "--param", "learning_rate=0.5"
    found = table(printed("predict", "delta_rule", "rows.csv", *options))
    assert found[["subject", "note"]].to_numpy().tolist() == [
        ["007", "a"],
        ["007", "'=b"],
        ["NA", "c"],
        ["x", "d"],
    ]
    assert found["model_estimate"].tolist() == [0.75, 0.375, 0.75, 0.75]
    assert found["prediction_error_after"].tolist() == [0.5, -0.75, 0.5, 0.5]


def test_labels_stay_text_in_the_terminal():
    frame = cohort(subjects=3)
    frame = frame.assign(subject=frame["subject"].map({"1": "a", "2": "[red]b", "3": "\x1b[2Jc"}))
    frame[(frame["subject"] == "a") | (frame["session"] == "1")].to_csv("[bold]x.csv", index=False)
    output = printed("run", "[bold]x.csv", "--models", "hmm", "--no-report")
    assert "[bold]x:" in output and "[red]b" in output and "\x1b" not in output


def test_listings():
    models = printed("models")
    assert all(f"{name}: " in models for name in (*LEARNERS, *STAGES))
    assert "[-12, 2]" in models and "[-5, 2]" in printed("models", "--protocol", "published")
    assert "foucault2024_pilot" in printed("datasets")


def test_check_model_exits_by_its_verdict():
    assert "averager: passed" in printed("check-model", model_file(AVERAGER))
    failed = command("check-model", model_file(AVERAGER.replace("return self", "return 2 * self")))
    assert failed.returncode == 1 and "FAIL" in failed.stdout


def test_learning_rates_writes_its_figure():
    assert "observed_rate" in printed("learning-rates", "--sequences", 20, "--out", "rates")
    assert {path.suffix for path in Path("rates/figures").iterdir()} == {".png", ".pdf", ".csv"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run simulatd", "Did you mean simulated"),
        ("run simulated --fix hazard", "NAME=VALUE"),
        ("run simulated --bounds hazard=0.1", "two numbers"),
        ("run simulated --timing before", "table of your own"),
        ("run --data-dir nowhere", "nowhere"),
        ("predict hmm simulated", "needs hazard"),
        ("predict hmm simulated --param hazard=nan", "finite number"),
        ("report .", "holds no run"),
        ("simulate hmm --task mine", "no task named"),
        ("simulate hmm --task foucault --schedule 0.95,0.05", "outside the task's range"),
        ("recover --subjects 1000000", "limit"),
    ],
)
def test_bad_input_exits_with_status_2_and_no_traceback(arguments, message):
    stopped = command(*arguments.split(), env=os.environ | {"PROBLEARN_DATA": "nowhere"})
    assert stopped.returncode == 2
    assert message in stopped.stderr and "Traceback" not in stopped.stderr


def test_a_hazard_given_to_recover_keeps_the_size_of_the_runs_design():
    cohort(sessions=3, trials=40).to_csv("lab.csv", index=False)
    printed("run", "lab.csv", "--models", "delta_rule", "--no-report", "--out", "run")
    printed(
        "recover", "--from", "run", "--hazard", 0.04, "--subjects", 2, "--no-report", "--out", "r"
    )
    scores = pd.read_csv("r/recovery_scores.csv")
    assert set(zip(scores["sessions"], scores["trials"])) == {(3, 40)}
