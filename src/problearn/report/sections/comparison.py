"""The sections that say which model wins, and how surely."""

from collections.abc import Iterator, Sequence

from problearn.analysis.comparison import factorial_comparison, model_comparison, pairwise_tests
from problearn.analysis.inputs import Unavailable
from problearn.analysis.selection import model_selection
from problearn.report.figures import comparison as figures
from problearn.report.labels import listed, number, p_clause
from problearn.report.page import Block, Section
from problearn.report.sections.by_dataset import DatasetView, for_each
from problearn.text import counted

TEST_HEADINGS = {"low": "95% from", "high": "to", "t": "t", "p": "p"}
HOLM_HEADING = {"p_holm": "Holm p"}


def finding(view: DatasetView) -> str:
    """One dataset's result in a plain sentence, which names a winner only if its lead holds."""
    try:
        lead, subjects = view.lead, len(view.errors)
    except Unavailable as reason:
        return f"In {view.title}, there is no ranking. {reason}"
    error = f"CV-MSE {number(view.errors[lead.best].mean())}, {counted(subjects, 'subject')}"
    if not lead.p_holm:
        text = f"{lead.best} is the only ranked model ({error}), so there is no comparison."
    elif subjects < 2:
        text = f"{lead.best} has the lowest error ({error}), but one subject cannot show a winner."
    elif lead.winner:
        text = (
            f"{lead.best} predicts the reports best ({error}), and its lead over every other "
            f"model holds (largest Holm-corrected {p_clause(max(lead.p_holm.values()))})."
        )
    else:
        text = (
            f"no model wins: {lead.best} has the lowest error ({error}), but ties with "
            f"{listed(lead.tied)} after Holm's correction."
        )
    excluded = len(view.data.subjects) - subjects, len(view.run.models) - len(lead.p_holm) - 1
    nouns = zip(excluded, ("subject", "model"), strict=True)
    left_out = listed(counted(count, noun) for count, noun in nouns if count)
    return f"In {view.title}, {text}" + (f" Not ranked: {left_out}." if left_out else "")


def leaderboard(views: Sequence[DatasetView]) -> Section:
    """Errors with intervals, and the shares of subjects best fitted."""
    headings = {
        "model": "Model",
        "cv_mse": "CV-MSE",
        "low": "95% from",
        "high": "to",
        "subjects_best": "Subjects best",
        "p_holm": "Holm p against the best",
        "train_mse": "Training MSE",
        "summed_mse": "Sum over folds",
        "free_parameters": "Free parameters",
    }

    def build(view: DatasetView) -> Iterator[Block]:
        table = model_comparison(view.run, view.name)
        yield view.picture("leaderboard", figures.plot_model_comparison, table)
        yield view.table("", counted(len(view.errors), "subject"), table, headings)

    introduction = (
        "CV-MSE is the mean squared error on held-out trials, averaged over subjects; lower is "
        "better. Its 95% bootstrap intervals mostly reflect how much subjects differ, so models "
        "whose intervals overlap may still differ in the paired tests. The sum over folds is the "
        "scale that Chung & Meyniel print."
    )
    return Section("Leaderboard", [introduction, *for_each(views, build)])


def pairwise(views: Sequence[DatasetView]) -> Section:
    """Paired tests between all the models."""
    headings = {"model": "Model", "other": "Less", "difference": "Difference"}

    def build(view: DatasetView) -> Iterator[Block]:
        tests = pairwise_tests(view.errors)
        yield view.picture("pairwise", figures.plot_pairwise_tests, tests)
        caption = f"paired t-tests, df = {len(view.errors) - 1}"
        yield view.table("", caption, tests, headings | TEST_HEADINGS | HOLM_HEADING, folded=True)

    introduction = (
        "Blue means that the row's model has the lower error. A dot marks a paired t-test with "
        "p < 0.05 after Holm's correction over all pairs. A pair without a dot is undecided, "
        "which is not evidence that the two are equally good."
    )
    return Section("Pairwise differences", [introduction, *for_each(views, build)])


def selection(views: Sequence[DatasetView]) -> Section:
    """Random-effects Bayesian model selection."""
    headings = {
        "model": "Model",
        "expected_frequency": "Expected frequency",
        "protected_exceedance": "Protected exceedance",
    }

    def build(view: DatasetView) -> Iterator[Block]:
        table = model_selection(view.evidence).sort_values("expected_frequency", ascending=False)
        top, sizes = table.iloc[0], view.sample_sizes.median()
        yield (
            f"In {view.title}, the highest protected exceedance probability is "
            f"{top['protected_exceedance']:.3f} ({top['model']}), and the risk that all models are "
            f"equally frequent is {top['omnibus_risk']:.3f}. At the median, a subject has "
            f"{sizes['trials']:,.0f} scored trials, a residual autocorrelation of "
            f"{sizes['autocorrelation']:z.2f}, and {sizes['effective_trials']:,.0f} effective "
            "trials."
        )
        yield view.table("model_selection", "every model", table, headings, folded=True)

    introduction = (
        "Subjects may follow different models. The expected frequency is a model's share of the "
        "population, and the protected exceedance probability is the chance that it is the most "
        "frequent. This is not the leaderboard's question: a model can be the most frequent "
        "without having the lowest mean error. Similar models split their share."
    )
    return Section("Bayesian model selection", [introduction, *for_each(views, build)])


def factorial(views: Sequence[DatasetView]) -> Section:
    """Learners crossed with response stages."""
    headings = {
        "stages": "Stages",
        "learner": "Learner",
        "cv_mse": "CV-MSE",
        "standing": "Among the same stages",
        "percent": "Change from no stage, %",
    }

    def build(view: DatasetView) -> Iterator[Block]:
        table = factorial_comparison(view.run, view.name)
        yield view.picture("factorial", figures.plot_factorial_comparison, table)
        shown = table.sort_values("stages", kind="stable").assign(
            stages=table["stages"].replace("", "none"), percent=100 * table["change"]
        )
        yield view.table("", "learners by stages", shown, headings | HOLM_HEADING, folded=True)

    introduction = (
        "A response stage models how a belief becomes a report. A learner that leads only while "
        "no model has a stage may be winning because it mimics one. Compare learners that have "
        "the same stages. The figure shows those with stages, and the best model without any."
    )
    return Section("Learners and response stages", [introduction, *for_each(views, build)])
