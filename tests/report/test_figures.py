"""What the figures draw, against numbers worked out from the run by other means."""

import io
from dataclasses import replace

import numpy as np
import pytest
from analysis import synthetic
from analysis.synthetic import BOTH, MODELS, make_dataset, make_model, make_run, repeated
from matplotlib.text import Text
from scipy import stats

import problearn
from problearn.analysis.inputs import REPORTS
from problearn.workflows import simulate

pytestmark = pytest.mark.filterwarnings("error")

LONG = "reduced_bayes_weighted+llo+lag"
DRAWN = MODELS | {LONG: (0.25, make_model(LONG)), "$x_$": (0.22, make_model("$x_$"))}
GROUPS = ("patients", "controls") * 3


@pytest.fixture(autouse=True)
def _synthetic_draws(monkeypatch):
    monkeypatch.setattr(simulate, "simulated_responses", synthetic.simulated_responses)


@pytest.fixture(scope="module")
def run():
    data = make_dataset(simulated=True, groups=GROUPS)
    repeats = repeated(replace(data, name="repeats"))
    slow = make_dataset("slow", hazard=0.005, subjects=2, simulated=True)
    return make_run([data, repeats, slow], DRAWN, scored_by=BOTH)


def drawn(axes, label):
    """The x and y of the line with this label."""
    (line,) = (line for line in axes.lines if line.get_label() == label)
    return line.get_xydata().T


def bars(collection):
    """Each segment's two ends, with shape (x or y, segments, 2)."""
    return np.array(collection.get_segments()).transpose(2, 0, 1)


def row_labels(axes):
    return [text.get_text() for text in axes.texts]


@pytest.mark.parametrize("alone", [False, True])
@pytest.mark.parametrize(
    "name",
    [
        *("calibration", "example_sessions", "factorial_comparison", "fitted_parameters"),
        *("group_parameters", "learning_rate_around_changes", "model_comparison", "noise_ceiling"),
        *("pairwise_tests", "predictive_checks", "session_errors", "update_weights"),
    ],
)
def test_public_figures_draw_with_their_text_inside(run, name, alone):
    data = run.datasets["repeats" if name == "noise_ceiling" else "lab"]
    shown = make_run(data, DRAWN, scored_by=BOTH) if alone else run
    figure = getattr(problearn, f"plot_{name}")(shown, data.name)
    assert (figure.get_figwidth() > 7) == alone
    assert_text_inside(figure, data.title)


def assert_text_inside(figure, title):
    figure.draw_without_rendering()
    texts = [*figure.texts, *(text for legend in figure.legends for text in legend.findobj(Text))]
    for axes in figure.axes:
        texts += [*axes.texts, axes.title, axes.xaxis.label, axes.yaxis.label]
    texts = [text for text in texts if text.get_text()]
    assert any(title in text.get_text() for text in texts)
    for text in texts:
        corners = text.get_window_extent().corners()
        assert figure.bbox.padded(1).count_contains(corners) == 4, text
    for legend in figure.legends:
        assert not legend.get_window_extent().count_overlaps([axes.bbox for axes in figure.axes])


def test_text_stays_text_when_the_user_saves_a_figure(run):
    figure, pdf, svg = problearn.plot_calibration(run, "lab"), io.BytesIO(), io.BytesIO()
    figure.savefig(pdf, format="pdf")
    figure.savefig(svg, format="svg")
    assert b"/FontFile2" in pdf.getvalue() and b">Report</text>" in svg.getvalue()


@pytest.mark.parametrize("score", BOTH)
def test_the_ranking_draws_paired_differences_and_shades_those_that_remain(score):
    models = MODELS | {"twin": (0.2, make_model("twin"))}
    run = make_run(make_dataset(), models, scored_by=BOTH)
    gaps, shares = problearn.plot_model_comparison(run, "lab", score=score).axes
    errors = run.subject_errors("lab", score)
    ratio, difference = errors["mixture"] / errors["hmm"], errors["mixture"] - errors["hmm"]
    expected = stats.gmean(ratio) - 1 if score == "mse" else difference.mean()
    assert row_labels(gaps) == ["hmm", "twin", "mixture", "delta_rule"]
    assert drawn(gaps, "mixture").ravel() == pytest.approx([expected, 2])
    table = problearn.model_comparison(run, "lab", score)
    assert bars(gaps.collections[2])[0, 0] == pytest.approx(
        table.loc[2, ["behind_low", "behind_high"]].tolist()
    )
    assert [band.get_y() for band in gaps.patches] == [-0.5, 0.5]
    assert [bar.get_width() for bar in shares.patches] == [1, 0, 0, 0]


def test_pairwise_cells_are_row_less_column(run):
    axes = problearn.plot_pairwise_tests(run, "lab").axes[0]
    names = [label.split()[0].replace("\\", "") for label in row_labels(axes)]
    means = run.subject_errors("lab").mean()[names].to_numpy()
    np.testing.assert_allclose(axes.collections[0].get_array(), means[:, None] - means, atol=1e-15)


def test_the_factorial_figure_draws_mean_errors(run):
    axes = problearn.plot_factorial_comparison(run, "lab").axes[0]
    error, row = drawn(axes, LONG).ravel()
    assert error == pytest.approx(run.subject_errors("lab")[LONG].mean())
    assert row_labels(axes)[int(row)] == "reduced_bayes_weighted"


def test_examples_mark_the_data_and_draw_models_as_bare_lines(run):
    axes = problearn.plot_example_sessions(run, "lab").axes[0]
    data = run.datasets["lab"]
    subject = data.subjects.index(axes.get_title().split()[1].rstrip(","))
    rows = data.subject_trial_offsets[subject] + np.arange(150)
    np.testing.assert_array_equal(drawn(axes, REPORTS), [data.trial[rows], data.estimate[rows]])
    np.testing.assert_array_equal(drawn(axes, "outcomes")[1] > 0.5, data.outcome[rows])
    np.testing.assert_allclose(drawn(axes, "hmm")[1], synthetic.delta_rule(data, 0.2)[rows], 1e-6)
    marked = {line.get_label() for line in axes.lines if line.get_marker() != "None"}
    assert marked == {REPORTS, "outcomes"}


def test_sessions_have_their_means_and_standard_errors():
    run = make_run(make_dataset())
    axes = problearn.plot_session_errors(run, "lab").axes[0]
    folds = run.scores.query("model == 'hmm'").groupby("fold")["test_mse"]
    sessions, means = drawn(axes, "hmm")
    np.testing.assert_allclose([sessions.round(), means], [[1, 2, 3, 4], folds.mean()], 1e-5)
    np.testing.assert_allclose(
        np.diff(bars(axes.collections[0])[1, :4]).ravel(), 2 * folds.sem(), 1e-4
    )


def test_calibration_draws_reports_against_the_ideal():
    data = make_dataset()
    run = make_run(replace(data, estimate=synthetic.delta_rule(data, 0.15) / 2))
    ideal, report = problearn.plot_calibration(run, "lab").axes[0].containers[0][0].get_data()
    assert len(ideal) == 8 and report == pytest.approx(ideal / 2)


def test_the_weights_of_a_subject_who_is_three_trials_late():
    data = make_dataset(lengths=(400,) * 4)
    run = make_run(replace(data, estimate=np.roll(data.true_probability, 3)))
    old, new = (drawn(axes, REPORTS) for axes in problearn.plot_update_weights(run, "lab").axes)
    late = new[0] >= -2
    np.testing.assert_allclose(new[1, late], new[0, late] >= 3, atol=1e-9)
    np.testing.assert_allclose(old[1, late], old[0, late] < 3, atol=1e-9)


def test_a_delta_rule_is_drawn_flat_at_its_rate():
    rise, baseline = problearn.plot_learning_rate_around_changes(
        make_run(make_dataset()), "lab"
    ).axes
    np.testing.assert_allclose(drawn(rise, "mixture")[1], 0, atol=1e-5)
    assert [line.get_ydata()[0] for line in baseline.lines[1:4]] == pytest.approx(
        [0.2, 0.3, 0.1], 1e-4
    )


def read_off(axes, places):
    """Values on a logarithmic axis, as a reader would take them from its labelled ticks."""
    ticks = np.log([float(label.get_text()) for label in axes.get_xticklabels()])
    return np.exp(np.polyval(np.polyfit(axes.get_xticks(), ticks, 1), places))


def rates(fits, model):
    return fits.query(
        f"dataset == 'lab' and model == '{model}' and parameter == 'rate' and fold == 0"
    )


def test_parameters_can_be_read_off_their_axis(run):
    axes = problearn.plot_fitted_parameters(run, "lab").axes[0]
    assert axes.get_title() == "hmm: rate"
    expected = np.sort(rates(run.parameters, "hmm")["value"])
    np.testing.assert_allclose(read_off(axes, drawn(axes, "hmm")[0]), expected)


def test_each_group_has_its_own_values_and_colour(run):
    axes = problearn.plot_group_parameters(run, "lab").axes[0]
    values = rates(run.unpooled_likelihood_parameters, "hmm")["value"].to_numpy()
    for first, group in enumerate(GROUPS[:2]):
        np.testing.assert_allclose(read_off(axes, drawn(axes, group)[0]), np.sort(values[first::2]))
    assert len({line.get_color() for line in axes.lines if line.get_label() in GROUPS}) == 2


def test_predictive_checks_draw_the_share_of_moves():
    data = make_dataset(estimate=np.arange(3600) // 5 % 2 * 0.3)
    run = make_run(data, {"hmm": MODELS["hmm"]}, scored_by=BOTH)
    moves, steps, holds = problearn.plot_predictive_checks(run, "lab").axes
    assert drawn(moves, REPORTS)[1] == pytest.approx([29 / 149])
    for axes, label in ((steps, "≤.4"), (holds, "≤8")):
        labels = [text.get_text() for text in axes.get_xticklabels()]
        assert drawn(axes, REPORTS)[1][labels.index(label)] == 1
    draws = [synthetic.simulated_responses(run, "lab", "hmm", seed) for seed in range(5)]
    tenths = np.round(draws, 1).reshape(-1, 150)  # the scale that these reports show
    assert drawn(moves, "hmm")[1] == pytest.approx([np.mean(np.diff(tenths) != 0)])


def test_the_true_model_is_drawn_at_the_noise_ceiling(run):
    axes = problearn.plot_noise_ceiling(run, "repeats").axes[0]
    assert drawn(axes, "hmm")[0] == pytest.approx(1, abs=0.01)
    reports = run.datasets["repeats"].estimate.reshape(6, 4, 150)
    variance, floor = reports.var((1, 2), ddof=1).mean(), reports.var(1, ddof=1).mean()
    mse = run.subject_errors("repeats")["delta_rule"].mean()
    assert drawn(axes, "delta_rule")[0] == pytest.approx((variance - mse) / (variance - floor))


@pytest.mark.parametrize("score", BOTH)
def test_the_advantage_of_the_hmm_is_drawn_for_each_dataset(run, score):
    figure = problearn.plot_hmm_advantage(run, score=score)
    hmm, mixture = run.subject_errors("slow", score)[["hmm", "mixture"]].to_numpy().T
    expected = (mixture - hmm) / ((mixture + hmm) / 2 if score == "mse" else 1)
    assert drawn(figure.axes[0], "mean")[:, 2] == pytest.approx([expected.mean(), 2])
    assert row_labels(figure.axes[0])[2] == "slow (simulated), stable"
    assert_text_inside(figure, "lab (simulated)")


def test_a_long_title_of_a_parameter_is_whole_and_within_its_panel():
    name, parameters = (
        "reduced_bayes_weighted",
        {"rate": synthetic.RATE, "likelihood_weight": synthetic.RATE},
    )
    models = {name: (0.2, make_model(name, parameters=parameters))}
    figure = problearn.plot_fitted_parameters(
        make_run([make_dataset(), make_dataset("other")], models), "lab"
    )
    title = figure.axes[1].title
    assert title.get_text() == f"{name}: likelihood_weight"
    assert title.get_window_extent().x1 < figure.bbox.x1
