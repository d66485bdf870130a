"""The sections that say which model wins, and how surely."""

from collections.abc import Iterator, Sequence

from problearn.analysis.comparison import factorial_comparison, model_comparison, pairwise_tests
from problearn.analysis.evidence import log_evidence
from problearn.analysis.inference import ALPHA
from problearn.analysis.selection import model_selection
from problearn.report.figures import comparison as figures
from problearn.report.labels import WORDING
from problearn.report.page import Block, Section
from problearn.report.sections.by_dataset import DatasetView, for_each
from problearn.text import counted

TEST_HEADINGS = {"low": "95% from", "high": "to", "t": "t", "p": "p"}
HOLM_HEADING = {"p_holm": "Holm p"}


def _ranking(view: DatasetView, score: str, name: str, headings: dict[str, str]) -> Iterator[Block]:
    table = model_comparison(view.run, view.name, score)
    subjects, best = counted(table["subjects_ranked"].iloc[0], "subject"), table["model"].iloc[0]
    caption = (
        f"how far each model is behind {best} by {WORDING[score].method}, paired within "
        f"{subjects}, with 95% intervals (left), and the share of subjects that it predicts best "
        "(right)."
    )
    yield view.picture(name, figures.plot_model_comparison, table, caption)
    shown = table.assign(ruled_out=table["ruled_out"].where(table["subjects_ranked"] > 0))
    headings = {"model": "Model", **headings, "behind_low": "95% from", "behind_high": "to"}
    headings |= {"ruled_out": "Ruled out", "subjects_best": "Subjects best"}
    if score == "mse":
        shown[["behind", "behind_low", "behind_high"]] *= 100
        headings |= {"train_mse": "Training MSE", "summed_mse": "Sum over folds"}
    headings["free_parameters"] = "Free parameters"
    yield view.table("", subjects, shown, headings, folded=score != view.score)


def likelihood(views: Sequence[DatasetView]) -> Section:
    """The ranking by held-out likelihood."""
    headings = {"cv_loss": "Held-out loss", "behind": "Above the best"}
    introduction = (
        "Each learner is fitted together with a response model, which describes how a belief "
        "becomes a response. The loss is the mean of −ln P(response) on held-out trials, in nats; "
        "lower is better. The models that are not ruled out include the best one about 95% of the "
        "time, and less often in small cohorts with skewed differences. "
        "That test sets a model against all its rivals, and an interval against the best alone, so "
        "the two can disagree."
    )
    blocks = for_each(
        views, lambda v: _ranking(v, "likelihood", "learners", headings), introduction
    )
    return Section("Held-out likelihood", blocks)


def leaderboard(views: Sequence[DatasetView]) -> Section:
    """The ranking by least squares."""
    headings = {"cv_mse": "CV-MSE", "low": "95% from", "high": "to", "behind": "Above the best, %"}
    introduction = (
        "CV-MSE is the mean squared error between a model's estimates and the held-out reports, "
        "averaged over subjects; lower is better. The model sees only the outcomes, so one that "
        "can imitate a slow hand gains, whichever way the subjects learn. Models are compared by "
        "the ratio of each subject's errors. The sum over folds is the scale that Chung & Meyniel "
        "print."
    )
    blocks = for_each(views, lambda v: _ranking(v, "mse", "leaderboard", headings), introduction)
    return Section("Predicting reports from the outcomes alone", blocks)


def pairwise(views: Sequence[DatasetView]) -> Section:
    """Paired tests between all the models."""
    headings = {"model": "Model", "other": "Less", "difference": "Difference"}

    def build(view: DatasetView) -> Iterator[Block]:
        errors = view.errors("mse")
        tests = pairwise_tests(errors)
        caption = (
            "the mean difference in CV-MSE for each pair of models. Blue: the row's model has the "
            "lower error. Dots: p < 0.05 after Holm's correction."
        )
        yield view.picture("pairwise", figures.plot_pairwise_tests, tests, caption)
        caption = f"paired t-tests, df = {len(errors) - 1}"
        yield view.table("", caption, tests, headings | TEST_HEADINGS | HOLM_HEADING, folded=True)

    introduction = (
        "These are the paper's paired t-tests, corrected over all pairs. The correction leaves "
        "little power, so they do not decide which models are ruled out. A pair without a dot is "
        "undecided, which is not evidence that the two are equally good."
    )
    return Section("Pairwise differences", for_each(views, build, introduction))


def selection(views: Sequence[DatasetView]) -> Section:
    """Random-effects Bayesian model selection."""
    headings = {
        "model": "Model",
        "expected_frequency": "Expected frequency",
        "protected_exceedance": "Protected exceedance",
    }

    def build(view: DatasetView) -> Iterator[Block]:
        table = model_selection(log_evidence(view.run, view.name))
        table = table.sort_values("protected_exceedance", ascending=False, kind="stable")
        top = table.iloc[0]
        opening = f"In {view.title}, by {WORDING[view.score].method},"
        if top["protected_exceedance"] > 1 - ALPHA:
            yield (
                f"{opening} {top['model']} is the most frequent model (protected exceedance "
                f"probability {top['protected_exceedance']:.3f}, expected frequency "
                f"{top['expected_frequency']:.2f})."
            )
        else:
            yield (
                f"{opening} no model is clearly the most frequent. The highest protected "
                f"exceedance probability is {top['protected_exceedance']:.3f}, where chance is "
                f"{1 / len(table):.3f}, and the risk that all models are equally frequent is "
                f"{top['omnibus_risk']:.3f}."
            )
        yield view.table("model_selection", "every model", table, headings, folded=True)

    introduction = (
        "Subjects may follow different models. The expected frequency is a model's share of the "
        "population, and the protected exceedance probability is the chance that it is the most "
        f"frequent; a model is named if that is above {1 - ALPHA}. A model can be the most "
        "frequent without having the best mean score, and similar models split their share."
    )
    return Section("Bayesian model selection", for_each(views, build, introduction))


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
        caption = "the CV-MSE of each learner that has stages, and of the best model that has none."
        yield view.picture("factorial", figures.plot_factorial_comparison, table, caption)
        shown = table.sort_values("stages", kind="stable").assign(
            stages=table["stages"].replace("", "none"), percent=100 * table["change"]
        )
        yield view.table("", "learners by stages", shown, headings | HOLM_HEADING, folded=True)

    introduction = (
        "A response stage models how a belief becomes a report. A learner that leads only while "
        "no model has a stage may be winning because it mimics one. Compare learners that have "
        "the same stages."
    )
    return Section("Learners and response stages", for_each(views, build, introduction))
