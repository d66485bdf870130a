"""Regressors lie on the rows that the user's file had, and follow cues, inputs and choices."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from support import FILTERED, Recorder, cohort, command, model_file, run

import problearn
from problearn import Input, InputError, Model, Parameter, TableOptions
from problearn.runs.storage import source_rows

AFTER = TableOptions(timing="after")


class Weighted(Model):
    reward = Input()
    rate = Parameter(0.01, 0.9)

    def start(self):
        self.estimate = 0.5

    def update(self, outcome):
        self.estimate += self.rate * self.reward * (outcome - self.estimate)
        return self.estimate


def delta_rule(frame, rates, first=0.5):
    """The estimates before and after each row's outcome, at a rate for each row."""
    held, found = {}, []
    streams = frame.reindex(columns=["subject", "session", "cue"], fill_value="").fillna("")
    for stream, outcome, rate in zip(streams.itertuples(index=False), frame["outcome"], rates):
        before = held.get(stream, first)
        held[stream] = before + rate * (outcome - before)
        found.append((before, held[stream]))
    return np.transpose(found)


def fitted(table, name, rows, fold=0):
    """A parameter's value on each row, from one of a run's tables."""
    own = table[table["parameter"] == name]
    keys = ["subject", "fold", *(["condition"] if any(own.get("condition", [])) else [])]
    return rows.assign(fold=fold)[keys].merge(own, "left")["value"].to_numpy()


def choices(sessions=4, trials=60):
    frame, random = cohort(subjects=3, sessions=sessions, trials=trials), np.random.default_rng(0)
    frame = frame.drop(columns=["estimate", "true_probability"]).assign(
        cue=random.choice(["star", "moon"], len(frame)),
        condition=np.where(frame["session"].astype(int) % 2, "calm", "threat"),
    )
    belief = delta_rule(frame, np.full(len(frame), 0.3))[0]
    choice = random.random(len(frame)) < expit(2 * logit(belief))
    return frame.assign(choice=np.where(random.random(len(frame)) < 0.05, np.nan, choice))


def chance_of_one(frame, belief, slope, bias, stickiness, lapse):
    signs = (2 * frame["choice"] - 1).groupby([frame[key] for key in ("subject", "session", "cue")])
    previous = signs.transform(lambda own: own.shift().ffill()).fillna(0)
    log_odds = slope * logit(np.clip(belief, 1e-6, 1 - 1e-6)) + bias + stickiness * previous
    return lapse / 2 + (1 - lapse) * expit(log_odds)


def test_both_forms_of_the_command_print_the_files_own_rows():
    frame = cohort(subjects=2).drop(columns="true_probability")
    frame = frame.assign(
        subject=frame["subject"].map({"1": "007", "2": "7"}),
        estimate=(100 * frame["estimate"]).map("{:.2f}".format),
        onset=(2.5 * frame["trial"]).map("{:.3f}".format),
        note='say "go", now',
    ).astype("str")
    frame = frame.iloc[::-1]
    frame.loc[-1] = ["7", "1", "", "", "", "0.000", "instructions"]
    frame.to_csv("lab.csv", index=False)
    options = "--timing", "before", "--estimate-range", "0,100"
    fixed = "--models", "delta_rule", "--fix", "learning_rate=0.2", "--score", "mse", "--no-report"
    assert command("run", "lab.csv", *options, *fixed, "--out", "run").returncode == 0
    given = command("predict", "delta_rule", "lab.csv", *options, "--param", "learning_rate=0.2")
    Path("lab.csv").unlink()
    given, stored = (
        pd.read_csv(io.StringIO(each.stdout), dtype="str", keep_default_na=False)
        for each in (given, command("predict", "--from", "run"))
    )
    pd.testing.assert_frame_equal(stored[frame.columns], frame.reset_index(drop=True))
    pd.testing.assert_frame_equal(stored[given.columns], given)
    assert stored["model_estimate"].iloc[-1] == "" and stored["model_estimate"].iloc[0] != ""

    found = problearn.predict_from("run")
    assert set(found["subject"]) == {"007", "7"} and found["onset"].max() == 125
    # The rows run backwards, so the report that followed an outcome is on the row above.
    following = (found["estimate"].shift() / 100).where(found["trial"] < 50)
    np.testing.assert_allclose(found["scored_estimate"], following, atol=1e-12)


@pytest.mark.parametrize("held_out", [False, True])
def test_shuffled_rows_in_many_parts_get_their_own_subjects_fits(monkeypatch, held_out):
    monkeypatch.setattr(source_rows, "PART_ROWS", 170)
    frame = cohort()
    shuffled = frame.sample(frac=1, random_state=0).assign(row=lambda rows: rows.index)
    result = run(shuffled, "delta_rule")
    found = problearn.predict_from(result, held_out=held_out)
    assert found["row"].tolist() == shuffled["row"].tolist()
    found = found.sort_values("row")
    assert (found.groupby(["subject", "session"])["fold"].nunique() == 1).all()
    assert found["fold"].nunique() == (4 if held_out else 1)
    rates = fitted(result.parameters, "learning_rate", frame, found["fold"].to_numpy())
    np.testing.assert_allclose(found["model_estimate"], delta_rule(frame, rates)[1], atol=1e-12)


def test_columns_of_any_kind_and_name_survive():
    frame = cohort(subjects=2).rename(columns={"subject": "who", "estimate": "slider"})
    frame = frame.assign(
        model="scanner A",
        when=pd.Timestamp("2020-01-02"),
        mixed=np.resize(np.array([1, "a", None, (2, 3)], object), len(frame)),
        band=pd.cut(frame["trial"], 2),
        long=pd.array([2**60 + 1, None] * (len(frame) // 2), "Int64"),
    )
    frame[5] = frame["(trial)"] = 1.5
    names = {"subject": "who", "estimate": "slider"}
    found = problearn.predict_from(
        run(frame, "hmm", table=TableOptions(timing="after", columns=names))
    )
    assert set(found["model"]) == {"hmm"} and set(found["model_in_table"]) == {"scanner A"}
    assert found["mixed"].fillna("").tolist()[:4] == ["1", "a", "", "(2, 3)"]
    assert found["long"][0] == 2**60 + 1 and found["when"].equals(frame["when"])
    assert found["5"][0] == found["(trial).1"][0] == 1.5
    assert found["subject"].equals(frame["who"]) and found["estimate"].equals(frame["slider"])
    moved = run(frame, "hmm", "moved", table=TableOptions(timing="before", columns=names))
    assert "estimate" not in problearn.predict_from(moved)


def test_each_table_of_an_extended_run_keeps_its_rows_until_it_is_given_again():
    frame = cohort(subjects=6).assign(onset=lambda rows: 1.5 * rows.index)
    first, second, third = (
        frame[frame["subject"].isin(pair)] for pair in map(list, ("12", "34", "56"))
    )
    run(first.assign(name="Ada Secret"), "hmm")
    run(second.assign(rt=0.5), "hmm")
    found = problearn.predict_from(run(problearn.read_table(third, AFTER), "hmm", table=None))
    by_subject = found.groupby("subject")[["onset", "name", "rt", "model_estimate"]].count() // 200
    assert by_subject.to_numpy().tolist()[::2] == [[1, 1, 0, 1], [1, 0, 1, 1], [0, 0, 0, 1]]
    assert b"Ada Secret" in Path("run/results.sqlite").read_bytes()

    again = problearn.predict_from(
        run(first.assign(onset=-1.0), "hmm", progress=(log := Recorder()))
    )
    assert log.fitted == 0 and (again["onset"] == -1).sum() == 400 and again["rt"].count() == 400
    assert "name" not in again and b"Ada Secret" not in Path("run/results.sqlite").read_bytes()
    whole = problearn.predict_from(run(frame, "hmm"))
    assert whole["onset"].equals(frame["onset"]) and "rt" not in whole


def test_a_public_dataset_stores_no_rows_of_its_source(data_dir):
    run("foucault2024_pilot", "constant", table=None, folds=2)
    source = next(data_dir.rglob("ada-prob_study/data_outcome-level.csv"))
    identifier = pd.read_csv(source, nrows=1, dtype="str")["subject"][0]
    stored = Path("run/results.sqlite").read_bytes()
    assert len(identifier) > 8 and identifier.encode() not in stored and b"PAR1" not in stored


def test_an_input_is_read_from_the_table_and_an_edit_to_it_refits():
    frame = cohort(subjects=2).assign(reward=lambda rows: np.resize([0.5, 1, 0.2], len(rows)))
    for table, fits in [(frame, 2), (frame, 0), (frame.assign(reward=frame["reward"] / 2), 2)]:
        result = run(table, [Weighted], None, progress=(log := Recorder()))
        rates = fitted(result.parameters, "rate", table) * table["reward"]
        found = problearn.predict_from(result)
        assert log.fitted == fits and found["reward"].equals(table["reward"])
        np.testing.assert_allclose(found["model_estimate"], delta_rule(table, rates)[1], atol=1e-12)
    given = problearn.predict(Weighted, frame, {"rate": 0.4})["model_estimate"]
    np.testing.assert_allclose(given, delta_rule(frame, 0.4 * frame["reward"])[1], atol=1e-12)
    with pytest.raises(InputError, match="'reward', which is empty"):
        problearn.predict(Weighted, frame.assign(reward=frame["reward"].shift()), {"rate": 0.4})


@pytest.mark.parametrize(("held_out", "vary"), [(False, ()), (True, ["learning_rate"])])
def test_choices_get_the_belief_before_and_the_chance_of_choosing_one(held_out, vary):
    frame = choices()
    result = run(frame, "delta_rule", table=None, score=None, vary=vary, optimizer="quick")
    found = problearn.predict_from(result, held_out=held_out)
    rate, *hand = (
        fitted(result.likelihood_parameters, name, frame, found["fold"])
        for name in ("learning_rate", "slope", "bias", "stickiness", "lapse")
    )
    before, after = delta_rule(frame, rate)
    assert len(set(rate)) > (6 if vary else 2) and found["choice"].equals(frame["choice"])
    for name, expected in {
        "model_estimate": after,
        "model_estimate_before": before,
        "prediction_error_after": frame["outcome"] - before,
        "surprise_after": -np.log(np.where(frame["outcome"], before, 1 - before)),
        "choice_probability_before": chance_of_one(frame, before, *hand),
    }.items():
        np.testing.assert_allclose(found[name], expected, atol=1e-10)


@pytest.mark.parametrize("written", [False, True])
def test_given_parameters_follow_cues_and_choices(written):
    frame, hand = choices(), {"slope": 2, "bias": 0.3, "stickiness": 0.7, "lapse": 0.1}
    model, rate = (model_file(FILTERED), "rate") if written else ("delta_rule", "learning_rate")
    before, _ = delta_rule(frame, np.full(len(frame), 0.3))
    alone = problearn.predict(model, frame, {rate: 0.3})
    np.testing.assert_allclose(alone["model_estimate_before"], before, atol=1e-12)
    found = problearn.predict(f"{model}+softmax", frame, {rate: 0.3, **hand})
    expected = chance_of_one(frame, before, **hand)
    np.testing.assert_allclose(found["choice_probability_before"], expected, atol=1e-10)


@pytest.mark.parametrize("model", ["delta_rule+first_belief+lag", "model.py+lag"])
def test_surprise_is_the_learners_own_at_the_start_of_a_stream_and_of_a_held_out_block(model):
    frame = cohort(subjects=2, sessions=1, trials=120).assign(cue=["star", "moon", "moon"] * 80)
    model_file(FILTERED)
    result = run(frame, model, jobs=1, optimizer="quick")
    found = problearn.predict_from(result, model, held_out=True)
    assert found["fold"].nunique() > 2
    for (subject, fold), rows in found.groupby(["subject", "fold"]):
        values = result.parameters.groupby(["subject", "fold"]).get_group((subject, fold))
        values = values.set_index("parameter")["value"]
        rate = values.get("learning_rate", values.get("rate"))
        before = delta_rule(frame, np.full(len(frame), rate), values.get("first_belief", 0.5))[0]
        error = (frame["outcome"] - before)[rows.index]
        np.testing.assert_allclose(rows["prediction_error_after"], error, atol=1e-10)
        chance = (1 - abs(error)).clip(1e-6)
        np.testing.assert_allclose(rows["surprise_after"], -np.log(chance), atol=1e-9)


def test_every_learner_exports_surprise_and_prediction_error():
    frame, listed = choices(sessions=1, trials=20), problearn.list_models()
    for model in problearn.MODEL_SETS["learners"]:
        own = listed[(listed["model"] == model) & (listed["scale"] != "setting")].dropna(
            subset="name"
        )
        values = dict(zip(own["name"], own["low"] + 0.1 * (own["high"] - own["low"])))
        found = problearn.predict(model, frame, values)
        chance = 1 - abs(frame["outcome"] - found["model_estimate_before"])
        np.testing.assert_allclose(found["surprise_after"], -np.log(chance.clip(1e-6)), atol=1e-6)
        assert found["prediction_error_after"].notna().all()


def test_a_run_of_ratings_and_choices_exports_both_and_either_score():
    tables = {"rated": (cohort(subjects=2), AFTER), "chosen": (choices(), TableOptions())}
    data = [problearn.read_table(*each, name=name) for name, each in tables.items()]
    result = run(data, "delta_rule", table=None, score=None, optimizer="quick")
    assert set(problearn.predict_from(result)["dataset"]) == set(tables)
    for score, table in (("mse", result.parameters), ("likelihood", result.likelihood_parameters)):
        found = problearn.predict_from(result, score=score).query("dataset == 'rated'")
        rates = fitted(table[table["dataset"] == "rated"], "learning_rate", found)
        np.testing.assert_allclose(found["model_estimate"], delta_rule(found, rates)[1], atol=1e-12)


def test_a_compiled_function_follows_cues_and_inputs():
    frame = choices(sessions=2, trials=30).query("subject == '1'")
    frame = frame.assign(reward=np.resize([0.5, 1, 0.2], len(frame)))
    outcomes, cues, rewards = (
        frame[name].to_numpy().reshape(2, 30) for name in ("outcome", "cue", "reward")
    )
    for before in (True, False):
        estimates = problearn.compile_model(
            Weighted, outcomes, cues=cues, inputs={"reward": rewards}, before=before
        )
        expected = [delta_rule(frame, rate * frame["reward"])[1 - before] for rate in (0.2, 0.7)]
        np.testing.assert_allclose(estimates(rate=[0.2, 0.7]), np.reshape(expected, (2, 2, 30)))
    with pytest.raises(InputError, match="'reward'"):
        problearn.compile_model(Weighted, outcomes)
