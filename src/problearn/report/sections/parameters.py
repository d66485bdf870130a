"""The sections about fitted parameters, and about groups of subjects."""

from collections.abc import Iterator, Sequence
from functools import partial

from problearn.analysis.groups import group_medians
from problearn.analysis.parameters import fitted_parameters
from problearn.report.figures.parameters import plot_fitted_parameters, plot_group_parameters
from problearn.report.findings import cautions
from problearn.report.labels import WORDING, p_clause
from problearn.report.page import Block, Note, Picture, Section
from problearn.report.sections.by_dataset import DatasetView, for_each

_NAMES = {"model": "Model", "parameter": "Parameter", "condition": "Condition"}
_SUMMARY_HEADINGS = _NAMES | {
    "range": "Range",
    "median": "Median",
    "q1": "Quartiles from",
    "q3": "to",
    "at_lower": "At lower bound",
    "at_upper": "At upper bound",
    "fold_sd": "SD over folds",
    "reliability": "Split-half reliability",
}
_MARKS = "A dot is a subject and a bar the median."


def _fitted(view: DatasetView, score: str) -> Iterator[Block]:
    run, prefix = view.run, WORDING[score].file_prefix
    fits = fitted_parameters(run, view.name, score)
    plot = partial(plot_fitted_parameters, score=score)
    marks = (
        f"by {WORDING[score].method}. {_MARKS} A number at an end counts the fits at that bound."
    )
    if len(learners := fits[fits["part"] == "learner"]):
        caption = f"the learners' parameters {marks}"
        yield from view.pictures(f"{prefix}parameters", plot, learners, "model", caption)
    if len(responses := fits[fits["part"] == "response"]):
        best = responses["model"].iloc[0]
        caption = f"the parameters of the response that is fitted with {best}, {marks}"
        yield view.picture(
            "response_parameters", plot, responses[responses["model"] == best], caption
        )
    table, models = view.parameter_summary(score).copy(), run.fits(score, view.name).models
    declared = (models[m].parameters[name] for m, name in table[["model", "parameter"]].to_numpy())
    table["range"] = [f"[{p.low:g},\xa0{p.high:g}]" + "\xa0log" * p.log for p in declared]
    name = f"{prefix}parameter_summary"
    yield view.table(name, "every parameter", table, _SUMMARY_HEADINGS, folded=True)
    if table["reliability"].isna().all():
        yield Note(
            f"Split-half reliability is not available for {view.title}. It needs at least "
            "four subjects, each fitted on both halves, whose fits differ."
        )


def fitted(views: Sequence[DatasetView], score: str) -> Section:
    """Fitted values under one score, bounds that bind, and reliability."""
    blocks = for_each(views, partial(_fitted, score=score))
    # The responses' figures follow all the learners', so that like sits beside like.
    blocks.sort(key=lambda b: b.name.startswith("response") if isinstance(b, Picture) else 2)
    return Section(f"Parameters by {WORDING[score].method}", blocks)


def introduction(views: Sequence[DatasetView]) -> list[Block]:
    """How to read the parameters, and which of them to distrust."""
    text = (
        "These are fits to all of a subject's trials, on axes that run from bound to bound and "
        "are spaced as the search is. Many fits at a bound suggest that the model is reducing to "
        "a simpler one, or wants a value outside its range. Split-half reliability compares fits "
        "to separate halves: where it is low, do not interpret differences between subjects. "
        "Folds share most of their training trials, so the spread over folds understates the "
        "uncertainty."
    )
    if views[0].run.settings.pooling != "none":
        text += (
            " These fits are pooled, which draws them toward the group and off the bounds. Check "
            "bounds and reliability in a run without pooling."
        )
    said = {view.title: " ".join(cautions(view.run, view.name)) for view in views}
    return [
        text,
        *(Note(f"{title}: {sentences}") for title, sentences in said.items() if sentences),
    ]


def by_group(views: Sequence[DatasetView]) -> Section:
    """Each group's values. The section on effects tests them."""
    headings = _NAMES | {"group": "Group", "subjects": "Subjects", "median": "Median"}

    def build(view: DatasetView) -> Iterator[Block]:
        fits = view.grouped_fits
        best, medians = fits["model"].iloc[0], group_medians(fits)
        caption = f"the parameters of {best} in each group, by likelihood and unpooled. {_MARKS}"
        yield view.picture("groups", plot_group_parameters, fits[fits["model"] == best], caption)
        caption = "every model's parameters by group"
        yield view.table("group_parameters", caption, medians, headings, folded=True)

    return Section("Parameters by group", for_each(views, build))


def winners_by_group(views: Sequence[DatasetView]) -> Section:
    """Winning models by group."""
    headings = {
        "group": "Group",
        "model": "Model",
        "subjects_best": "Subjects best",
        "share": "Share",
    }

    def build(view: DatasetView) -> Iterator[Block]:
        table = view.group_winners
        caption = (
            f"each group's best models by {WORDING[view.score].method} "
            f"(permutation test, {p_clause(table['p'].iloc[0])})"
        )
        yield view.table("group_winners", caption, table, headings)

    return Section("Best models by group", for_each(views, build))
