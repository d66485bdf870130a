"""Recovery through a response, the power to see an effect, and the search for a design."""

import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from experiments import experiment
from support import REFERENCE, Recorder, command, run

import problearn
from problearn import InputError
from problearn.runs.effects.contrasts import parameter_effects
from problearn.workflows.simulation.samples import verdicts

SHORT = replace(problearn.TASKS["foucault"], sessions=4)
PAIR = "hmm,delta_rule"


def test_the_likelihood_recovers_learners_that_least_squares_gives_to_pid():
    result = problearn.recover(f"{PAIR},pid", "foucault", subjects=16, folds=2, jobs=1)
    won = {
        score: problearn.model_recovery(result, score).set_index("model")["recovered"]
        for score in result.scored_by
    }
    assert won["likelihood"]["hmm"] > 0.7 and won["mse"]["hmm"] < 0.3
    experiments = problearn.experiment_recovery(result).set_index("model")
    assert (experiments["kept"] > 0.9).all() and experiments.loc["hmm", "alone"] > 0.5
    assert set(result.parameters.query("model == 'hmm'")["parameter"]) == {"hazard"}
    hands = problearn.parameter_recovery(result, response=True).query("parameter == 'readiness'")
    assert len(hands) == 3 and hands["identified"].all()
    page = problearn.write_recovery_report(result).read_text(encoding="utf-8")
    assert "Whole experiments" in page and "won by CV-MSE" in page


def test_the_share_of_experiments_is_the_chance_in_independent_ones():
    """Six subjects rule a model out only if it loses in all, or nearly: 0.8 ** 6 of the time."""
    leads = np.where(np.random.default_rng(0).permutation(3000) < 2400, 1.0, -1.0)
    scores = pd.DataFrame({"subject": range(3000), "true": 0.0, "rival": leads})
    scores = scores.melt("subject", var_name="model", value_name="cv_loss")
    scores = scores.assign(sessions=1, trials=1, generating="true")
    found = verdicts(scores, "likelihood", [6], 0).set_index("model")
    assert found.loc["true", "alone"] == pytest.approx(0.8**6, abs=0.05)
    assert found.loc["rival", "kept"] == pytest.approx(1 - found.loc["true", "alone"])


@pytest.mark.parametrize("response", ["step", "softmax"])
def test_a_source_lends_each_subjects_fit_with_its_cues_and_conditions(response):
    design, effect = replace(SHORT, cues=2), {"learning_rate": 2}
    frame = problearn.simulate("delta_rule", design, subjects=3, response=response, effect=effect)
    options = {"score": "likelihood", "vary": "learning_rate", "folds": 2, "jobs": 1}
    source = run(frame, "delta_rule", table=None, **options)
    fits = source.likelihood_parameters.query("fold == 0")
    names = fits["parameter"] + "[" + fits["condition"] + "]"
    fitted = dict(zip(zip(fits["subject"], names), fits["value"]))

    result = problearn.recover(source=source, subjects=4, jobs=1)
    rows = pd.concat([result.parameters, result.response_parameters])
    keys = zip(rows["subject"].replace("4", "1"), rows["parameter"])
    assert rows["generating"].tolist() == [fitted[key] for key in keys]
    assert len(rows) == len(fits) * 4 / 3 and result.scored_by == ("likelihood",)

    longer = problearn.recover(
        source=source, task=replace(design, task=problearn.Task(0.05)), subjects=2, jobs=1
    )
    first = [fitted["1", "learning_rate[baseline]"], fitted["2", "learning_rate[changed]"]]
    assert longer.parameters["generating"].tolist() == first
    with pytest.raises(InputError, match="least-squares fits"):
        problearn.recover(source=source, noise=0.1)


@pytest.mark.parametrize(
    "smaller", [{"subjects": 1}, {"models": "hmm"}, {"trials": 20}, {"parameters_only": True}]
)
def test_a_study_knows_its_extent_without_its_tables(smaller):
    options = {"models": PAIR, "task": SHORT, "subjects": 2, "noise": 0, "out": "study", "jobs": 1}
    problearn.recover(**options)
    Path("study/recovery_scores.csv").write_text("edited in a spreadsheet")
    with pytest.raises(InputError, match="that this one lacks"):
        problearn.recover(**options | smaller)
    assert len(problearn.recover(**options).scores) == 8


@pytest.mark.parametrize("subjects", [1, 2])
def test_a_study_in_format_1_resumes_and_never_loses_its_tables(subjects):
    folder = Path(shutil.copytree(REFERENCE / "recovery_format_1", "study"))
    old = {path.stem: path.read_bytes() for path in folder.glob("*.csv")}
    options = {"models": PAIR, "task": "foucault", "sessions": 2, "out": folder, "jobs": 1}
    with pytest.raises(InputError, match="another noise"):
        problearn.recover(**options, subjects=2)
    for _ in range(2):
        problearn.recover(**options, subjects=subjects, noise=0.1, progress=Recorder())
    assert len(old) == 2
    for name, content in old.items():
        assert (folder / f"{name}_earlier.csv").read_bytes() == content
        before, after = (pd.read_csv(folder / f"{name}{end}.csv") for end in ("_earlier", ""))
        before = before[before["subject"] <= subjects].reset_index(drop=True)
        # A search stops within 1e-6 of the least error, which fixes a parameter to about 2e-3.
        pd.testing.assert_frame_equal(after, before, rtol=3e-3)
        fitted = ["recovered", "cv_mse"]
        simulated = (each.drop(columns=fitted, errors="ignore") for each in (after, before))
        pd.testing.assert_frame_equal(*simulated, rtol=1e-12)


@pytest.mark.parametrize(("between", "factor"), [(False, 1.4), (True, 2.5)])
def test_power_agrees_with_a_run_on_other_subjects(between, factor):
    options = {"effect": {"learning_rate": factor}, "between": between, "effect_sd": 0.4}
    options |= {"task": replace(SHORT, sessions=2), "response": "normal"}
    table = problearn.effect_power("delta_rule", **options, sample_sizes=[6, 12], jobs=1).table
    assert table["power"][0] < table["power"][1] < 0.85
    assert table["estimate"][1] == pytest.approx(np.log(factor), abs=0.2)

    frame = problearn.simulate("delta_rule", **options, subjects=40 * 12, seed=1)
    how = {"score": "likelihood", "response": "normal", "vary": "learning_rate" * (not between)}
    fitted = run(frame, "delta_rule", jobs=1, **how)
    fits = fitted.unpooled_likelihood_parameters
    tested = {"learning_rate": fitted.likelihood_models["delta_rule"].parameters["learning_rate"]}
    groups = frame.groupby("subject")["group"].first() if between else None
    p = [
        parameter_effects(own, tested, groups)["p"].item()
        for _, own in fits.groupby((fits["subject"].astype(int) - 1) // 12)
    ]
    assert np.mean(np.array(p) < 0.05) == pytest.approx(table["power"][1], abs=0.15)


def test_power_from_a_source_does_not_depend_on_its_other_datasets():
    ratings, choices = (
        replace(experiment(hand, 2, size=(2, 40))[0], name=hand) for hand in ("sluggish", "softmax")
    )
    tables = []
    for out, datasets in {"alone": [ratings], "both": [ratings, choices]}.items():
        source = problearn.run(datasets, "delta_rule", score="likelihood", out=out, jobs=1)
        options = {"source": source, "dataset": "sluggish", "out": f"{out}_power", "jobs": 1}
        options |= {"sample_sizes": 4, "subjects": 8}
        tables.append(problearn.effect_power(None, {"learning_rate": 1.2}, **options).table)
    pd.testing.assert_frame_equal(*tables)


def test_a_rival_that_is_ruled_out_in_just_80_per_cent_is_not_said_to_be_in_fewer():
    result = problearn.recover(PAIR, SHORT, subjects=12, noise=0, jobs=1)
    result.verdicts.loc[result.verdicts["generating"] != result.verdicts["model"], "kept"] = 10 / 50
    page = problearn.write_recovery_report(result).read_text(encoding="utf-8")
    assert "each wrong model is ruled out in at least 80%" in page


def test_power_without_an_effect_is_the_level_of_the_test():
    power = problearn.effect_power(
        "delta_rule", {"learning_rate": 1}, SHORT, sample_sizes=10, response="normal", jobs=1
    )
    assert 0.015 < power.table["power"][0] < 0.09
    assert pd.read_csv(power.folder / "power.csv").shape == power.table.shape


def test_the_search_finds_the_only_sequences_on_which_two_models_differ():
    class Steady(problearn.Model):
        def start(self):
            self.estimate, self.run = 0.5, 0.0

        def update(self, outcome):
            self.estimate += 0.2 * (outcome - self.estimate)
            return self.estimate

    class Suspicious(Steady):
        """Doubts a 1 that has come up many times in a row."""

        def update(self, outcome):
            self.run = (self.run + 1) * outcome
            return Steady.update(self, outcome) - 0.3 * (self.run > 14)

    task = problearn.Design(problearn.Task(0.5, 0.0, 1.0), sessions=2, trials=80)
    found = problearn.separating_designs(
        [Steady, Suspicious], task, subjects=12, response="normal", jobs=1
    )
    assert found.designs[0].schedule == (1, 0) and found.designs[0].block_trials > 14
    separations = found.table.set_index("sequences")["separation"]
    assert separations.iloc[0] > 1 > separations["as given"]


@pytest.mark.parametrize(
    "design",
    [
        replace(SHORT, cues=2),
        problearn.Design(
            problearn.Task(0.1, 0.1, 0.9), 2, 30, schedule=(0.9, 0.1), block_trials=10
        ),
    ],
)
def test_a_designs_options_give_the_command_that_design(design):
    options = shlex.split(design.as_options())
    finished = command("simulate", "hmm+step", *options, "--subjects", 2, "--out", "made.csv")
    assert finished.returncode == 0, finished.stderr
    expected = problearn.simulate("hmm+step", design, subjects=2)
    np.testing.assert_allclose(pd.read_csv("made.csv")["estimate"], expected["estimate"])
