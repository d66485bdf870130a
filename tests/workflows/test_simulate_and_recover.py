"""Simulation, recovery, and Piray & Daw's learning rates."""

from dataclasses import replace
from decimal import Decimal, localcontext

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from support import Recorder, cohort, run

import problearn
from problearn import InputError
from problearn.models.catalog import PAPER_MODELS


def test_simulated_reports_are_the_model_at_its_generating_parameters():
    frame = problearn.simulate("vkf", "reversal", subjects=3, parameters={"noise": 0.3})
    assert (
        set(frame["generating_noise"]) == {0.3}
        and frame["generating_volatility_rate"].nunique() == 3
    )
    for _, rows in frame.groupby("subject"):
        values = (
            rows.filter(like="generating_")
            .iloc[0]
            .rename(lambda name: name.removeprefix("generating_"))
        )
        expected = problearn.compile_model("vkf", rows["outcome"])(**values)
        np.testing.assert_array_equal(rows["estimate"], expected)
    assert problearn.read_table(frame).title == "data (simulated)"


def test_noise_free_recovery_finds_every_model():
    design = replace(problearn.TASKS["recovery"], sessions=3, trials=500)
    result = problearn.recover(task=design, subjects=10, noise=0)
    summary = problearn.model_recovery(result).set_index("model")
    assert list(summary.index) == list(PAPER_MODELS)
    assert (summary["recovered"] >= 0.9).all(), summary


def test_a_tie_between_nested_models_goes_to_the_simpler():
    result = problearn.recover(
        "reduced_bayes_weighted,reduced_bayes", "foucault", subjects=6, noise=0
    )
    assert result.scores.query("generating == 'reduced_bayes'")["cv_mse"].max() < 1e-15
    assert problearn.model_recovery(result)["recovered"].tolist() == [1, 1]


def test_noisy_recovery_its_inversion_and_its_report():
    result = problearn.recover(
        "delta_rule,pearce_hall,hmm", "foucault", subjects=20, sessions=[2, 12], noise=0.12
    )
    assert result.noise.sd > 0
    for sessions, rows in problearn.confusion(result).groupby("sessions"):
        scores = result.scores[result.scores["sessions"] == sessions]
        winners = scores.loc[scores.groupby(["generating", "subject"])["cv_mse"].idxmin()]
        for column, axis in (("share", "index"), ("inverse", "columns")):
            expected = pd.crosstab(winners["generating"], winners["model"], normalize=axis)
            np.testing.assert_allclose(
                rows.pivot(index="generating", columns="winner", values=column), expected
            )
    correlations = problearn.parameter_recovery(result).set_index(["parameter", "sessions"])[
        "correlation"
    ]
    own = result.parameters.query("parameter == 'hazard' and sessions == 12")
    assert correlations["hazard", 12] == pytest.approx(
        spearmanr(own["generating"], own["recovered"])[0]
    )
    assert correlations["hazard", 12] > correlations["hazard", 2]
    page = problearn.write_recovery_report(result).read_text(encoding="utf-8")
    assert "The size of the design" in page and "Simulated reports" in page


def test_a_parameter_that_another_can_stand_in_for_is_named():
    class TwoRates(problearn.Model):
        """Reports fix only the sum, which correlates 0.99 with one part and 0.1 with the other."""

        wide = problearn.Parameter(0.05, 0.55)
        narrow = problearn.Parameter(0, 0.05)

        def start(self):
            self.estimate = 0.5

        def update(self, outcome):
            self.estimate += (self.wide + self.narrow) * (outcome - self.estimate)
            return self.estimate

    result = problearn.recover(TwoRates, "foucault", subjects=30, noise=0, parameters_only=True)
    identified = problearn.parameter_recovery(result).set_index("parameter")["identified"]
    assert identified.to_dict() == {"wide": True, "narrow": False}
    assert "cannot identify" in problearn.write_recovery_report(result).read_text(encoding="utf-8")


@pytest.mark.parametrize("sessions", [3, [2, 3]])
def test_a_parameter_that_never_varied_is_not_called_unidentified(sessions):
    result = problearn.recover(["hmm", "delta_rule"], "foucault", subjects=1, sessions=sessions)
    assert problearn.parameter_recovery(result).empty
    page = problearn.write_recovery_report(result).read_text(encoding="utf-8")
    assert "same value: hazard of hmm, learning_rate of delta_rule." in page
    assert "cannot identify" not in page


def test_recovery_takes_its_design_ranges_and_noise_from_a_run():
    source = run(cohort(subjects=8, sessions=6, trials=90, noise=0.04), "delta_rule,hmm")
    result = problearn.recover(source=source, subjects=12)
    assert result.noise.sd == pytest.approx(0.04, rel=0.1)
    assert result.noise.autocorrelation == pytest.approx(0.3, abs=0.07)
    assert set(zip(result.scores["sessions"], result.scores["trials"])) == {(6, 90)}
    fitted = source.fitted_values("data", "hmm")[:, 0, 0]
    assert (
        result.parameters.query("model == 'hmm'")["generating"]
        .between(fitted.min(), fitted.max())
        .all()
    )


def test_recovery_resumes_and_refuses_other_settings():
    options = {"models": "hmm,delta_rule", "task": "foucault", "out": "study"}
    problearn.recover(**options, subjects=3)
    problearn.recover(**options, subjects=4, progress=(progress := Recorder()))
    assert progress.fitted == 2 * 2 * 2
    with pytest.raises(InputError, match="another noise"):
        problearn.recover(**options, noise=0)
    with pytest.raises(InputError, match="problearn recover"):
        run(cohort(), "hmm", "study")


def test_learning_rates_agree_with_the_reference_means():
    expected = [
        (0.671, 0.137), (0.602, 0.094), (0.457, 0.101), (0.457, 0.076),
        (0.727, 0.147), (0.808, 0.129), (0.729, 0.147), (0.820, 0.132),
    ]  # fmt: skip
    blocks = problearn.learning_rates().blocks
    np.testing.assert_allclose(blocks[["latent_rate", "observed_rate"]], expected, atol=0.004)


@given(st.floats(-200, 200), st.floats(0.01, 5), st.integers(0, 1))
def test_the_observed_rate_keeps_its_precision_when_beliefs_saturate(log_odds, rate, outcome):
    with localcontext(prec=400):

        def sigmoid(value):
            return 1 / (1 + (-value).exp())

        before = sigmoid(Decimal(log_odds))
        error = outcome - before
        exact = (sigmoid(Decimal(log_odds) + Decimal(rate) * error) - before) / error
    assert problearn.observed_rate(log_odds, rate, outcome) == pytest.approx(
        float(exact), rel=1e-12, abs=0
    )


def test_the_expansion_leaves_an_error_of_third_order():
    rates = np.array([0.1, 0.05])
    left = problearn.observed_rate(-1.5, rates, 1) - sum(
        problearn.observed_rate_terms(-1.5, rates, 1)
    )
    assert left[0] / left[1] == pytest.approx(8, rel=0.15)


def test_the_page_of_learning_rates_goes_to_a_folder_under_the_home(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    page = problearn.write_learning_rates_report(problearn.learning_rates(2), "~/rates")
    assert page == (tmp_path / "home" / "rates" / "report.html").resolve()
