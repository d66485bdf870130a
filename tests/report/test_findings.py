import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from analysis.synthetic import BOTH, MODELS, RATE, make_dataset, make_model, make_run

from problearn.cli.summary import print_summary
from problearn.data.dataset import Task
from problearn.report.findings import cautions, findings
from problearn.runs.ranking import SCORES


def test_a_winner_comes_with_its_lead_and_its_subjects():
    run = make_run(make_dataset(subjects=8), scored_by=BOTH)
    found, losses = findings(run, "lab"), run.subject_errors("lab", "likelihood")
    assert list(found) == ["likelihood", "mse"]
    assert found["likelihood"].startswith("Which learner? hmm wins")
    lead = (losses["mixture"] - losses["hmm"]).mean()
    assert f"mixture, is behind by {lead:.2g} nats" in found["likelihood"]
    assert "8 of 8 subjects" in found["likelihood"]
    assert "does not say how people learn" in found["mse"]


def test_five_subjects_are_said_to_be_too_few():
    text = findings(make_run(make_dataset(subjects=5)), "lab")["mse"]
    assert "5 subjects cannot show a winner: it takes 6" in text


def test_the_simplest_of_nested_models_is_named():
    nesting = make_model("a_nesting", parameters={"rate": RATE, "more": RATE})
    text = findings(make_run(make_dataset(), MODELS | {"a_nesting": (0.2, nesting)}), "lab")["mse"]
    assert "No model wins" in text and "a_nesting cannot be ruled out" in text
    assert "hmm is the simplest, with 1 free parameter." in text


@pytest.mark.parametrize(("count", "named"), [(3, False), (4, True)])
def test_a_parameter_is_named_if_most_subjects_are_at_its_bound(count, named):
    run = make_run(make_dataset())
    fits = run.parameters.assign(value=0.1)
    at_bound = (fits["model"] == "mixture") & fits["subject"].isin([f"s{i}" for i in range(count)])
    found = cautions(replace(run, parameters=fits.assign(value=np.where(at_bound, 1, 0.1))), "lab")
    assert ["mixture's rate (upper, 4 of 6)" in each for each in found] == [True] * named


def test_the_terminal_gives_both_rankings_and_the_cautions(capsys):
    models = MODELS | {"hmm": (0.2, make_model("hmm", uses_range=True))}
    inert = {("mse", "lab", "mixture"): ("rate",), ("mse", "other", "hmm"): ("rate",)}
    data = make_dataset(task=Task(0.04, 0.1, 0.9))
    failed = {"delta_rule": ["s0", "s1", "s2"]}
    print_summary(make_run(data, models, failed=failed, scored_by=BOTH, inert=inert))
    text = capsys.readouterr().out
    assert text.index("Which learner?") < text.index("held-out loss") < text.index("CV-MSE")
    rows = [line.split() for line in text.splitlines()]
    assert [row[3] for row in rows if row[:1] in (["hmm"], ["mixture"])] == ["no", "yes"] * 2
    assert "complete fit: delta_rule (3 of 6)" in text
    assert "mean nothing: mixture's rate." in text
    assert "between 0.1 and 0.9. Only hmm uses this range." in text


def test_the_sentences_load_neither_plots_nor_scipys_statistics():
    code = "import sys, problearn.report.findings; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "pandas" in loaded and not {"matplotlib", "scipy.stats"} & set(loaded.split())


@pytest.mark.parametrize("score", BOTH)
@pytest.mark.parametrize("gap", [0, 1e-6])
def test_a_near_tie_is_given_no_direction(score, gap):
    """The runner-up is a hair ahead in most subjects, and behind in the one fitted worst."""
    models = {name: MODELS[name] for name in ("hmm", "mixture")}
    run = make_run(make_dataset(), models, scored_by=(score,))
    folds, column = run.fits(score).folds, f"test_{SCORES[score].unit}"
    worst = folds["subject"] == "s0"
    factor = 1 + gap * (folds["model"] == "mixture") * np.where(worst, 1, -1)
    folds[column] = np.where(worst, 0.5, 0.01) * factor
    least = "0.1%" if score == "mse" else "0.0001 nats a response"
    text = findings(run, "lab")[score]
    assert f"mixture, differs by less than {least} (" in text
    assert f"and is behind in {int(gap > 0)} of 6 subjects." in text


def test_a_runner_up_that_is_ahead_within_subjects_is_said_to_be():
    run = make_run(make_dataset(), {name: MODELS[name] for name in ("hmm", "mixture")})
    worst, second = run.scores["subject"] == "s0", run.scores["model"] == "mixture"
    run.scores["test_mse"] = np.where(worst, 0.4, 0.01) * np.where(second, 0.5 + 1.5 * worst, 1)
    assert f"yet is ahead by {1 - 0.5 ** (4 / 6):.1%}" in findings(run, "lab")["mse"]


@pytest.mark.parametrize(
    ("gaps", "verdict", "reason"),
    [
        ([1] * 11 + [30], "hmm wins", "although the one-sided test rules mixture out"),
        ([-0.5, 1, 2, 2, 2, 3, 4.5], "No model wins", "ruling a model out takes more"),
        ([4, 5, 6] * 4, "hmm wins", None),
        ([-4, 5] * 4, "No model wins", None),
    ],
)
def test_an_interval_that_seems_to_contradict_the_verdict_is_explained(gaps, verdict, reason):
    models = {name: MODELS[name] for name in ("hmm", "mixture")}
    run = make_run(make_dataset(subjects=len(gaps)), models, scored_by=("likelihood",))
    folds = run.likelihood
    gap = folds["subject"].map({f"s{index}": each for index, each in enumerate(gaps)})
    folds["test_loss"] = 1 + 0.01 * gap * (folds["model"] == "mixture")
    text = findings(run, "lab")["likelihood"]
    assert verdict in text and (reason in text if reason else "That interval" not in text)
