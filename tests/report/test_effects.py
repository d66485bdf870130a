"""The sentences and the figure say what the table of effects holds."""

from dataclasses import replace

import numpy as np
import pytest
from experiments import experiment

import problearn
from problearn.data.labels import Labels
from problearn.report import effect_findings


def run(data, out="run", **options):
    return problearn.run(data, ["delta_rule"], out=out, jobs=1, folds=3, **options)


def said(result):
    return " ".join(problearn.effect_findings(result, "experiment"))


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    later = np.array([0, 1] * 3)
    data, _ = experiment(
        "softmax", 30, conditions=["calm", "$tense$"] * 3, groups="pq" * 15, factor=2.5**later
    )
    age = np.repeat(np.r_[np.nan, 21:50], 450)
    data = replace(data, columns={**data.columns, "age": age}, covariates=("age",))
    return run(data, tmp_path_factory.mktemp("effects"), vary="learning_rate")


def test_the_sentences_give_the_size_and_who_is_left_out(result):
    row = problearn.effects(result).query("effect == 'condition'").iloc[0]
    ratio, low, high = np.exp(row[["estimate", "low", "high"]].astype(float))
    assert (
        f"learning_rate is {ratio:.2f} times as high in $tense$ as in calm "
        f"(95% interval {low:.2f} to {high:.2f})"
    ) in said(result)
    assert "responses better than sharing it" in said(result)
    assert "leave out 1 subject with a missing covariate" in said(result)


def test_the_figure_draws_each_interval(result):
    rows = problearn.effects(result).query("parameter == 'learning_rate' and effect != 'age'")
    _, forest = problearn.plot_effects(result, "experiment", rows).axes
    drawn = [list(line.get_xdata()) for line in forest.lines[1::2]]
    assert drawn == rows[["low", "high"]].to_numpy().tolist()
    assert forest.texts[1].get_text() == r"\$tense\$ / calm"


def test_the_report_has_the_section(result):
    page = problearn.write_report(result).read_text(encoding="utf-8")
    assert "times as high in $tense$" in page and "Yuen" in page
    assert (result.folder / "figures" / "effects-experiment.pdf").exists()


def test_conditions_that_were_not_compared_are_explained():
    data, _ = experiment("softmax", 4, conditions="ababab")
    assert "add --vary learning_rate" in said(run(data))
    apart = replace(data, columns={**data.columns, "condition": Labels.of(np.repeat([1, 2], 900))})
    assert "name that column as the group" in said(run(apart, "apart", vary="learning_rate"))
    assert said(run(experiment("softmax", 4)[0], "plain")) == ""
    lonely = experiment("softmax", 5, groups="ppqqr")[0]
    assert said(run(lonely, "lonely")).endswith("cannot be compared: r.")


def test_the_parameter_to_vary_is_the_leading_learners():
    data, _ = experiment("softmax", 6, conditions="ababab")
    result = problearn.run(data, ["hmm", "constant", "delta_rule"], jobs=1, folds=2)
    for leader, name in [("delta_rule", "learning_rate"), ("hmm", "hazard")]:
        loss = np.select([result.likelihood["model"] == m for m in ("constant", leader)], [1, 2], 3)
        ranked = replace(result, likelihood=result.likelihood.assign(test_loss=loss))
        assert f"add --vary {name}." in said(ranked)


def test_a_covariate_that_cannot_be_tested_is_not_said_to_have_no_effect():
    data, _ = experiment("softmax", 6)
    age = np.full(len(data.outcome), 30.0)
    data = replace(data, columns={**data.columns, "age": age}, covariates=("age",))
    assert "The effect of age cannot be estimated" in said(run(data))


@pytest.mark.parametrize("p", [0.007, 0.2])
def test_an_effect_that_only_the_correction_fells_is_pointed_out(result, p, monkeypatch):
    table = effect_findings.dataset_effects(result, "experiment").assign(p=p, p_holm=0.5)
    monkeypatch.setattr(effect_findings, "dataset_effects", lambda *_: table)
    assert "none stands after Holm's correction. The nearest in the learner" in said(result)
    assert ("its uncorrected p applies" in said(result)) == (p < 0.05)
