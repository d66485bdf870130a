"""The sections that test Chung & Meyniel's two claims."""

from collections.abc import Iterator, Sequence

import pandas as pd

from problearn.analysis.inference import ALPHA
from problearn.analysis.inputs import Unavailable
from problearn.paper.claims import hmm_advantage, volatility_contrast
from problearn.report.figures.comparison import plot_hmm_advantage
from problearn.report.findings import range_users
from problearn.report.labels import WORDING, listed, p_clause, signed
from problearn.report.page import Block, Note, Picture, Section, Table
from problearn.report.sections.by_dataset import DatasetView, for_each
from problearn.report.sections.comparison import HOLM_HEADING, TEST_HEADINGS
from problearn.runs.results import Run

_FAMILIES = {
    "bayesian": "the Bayesian family",
    "error_driven": "the error-driven family",
    "neither": "neither family",
}
_TESTS = {"more_frequent": "model selection", "lower_mean": "the t-test"}


def _influence(whole: pd.Series, others: pd.DataFrame) -> Iterator[str]:
    """Which models' absence changes a verdict, and to what."""
    for column, test in _TESTS.items():
        changed = others[others[column] != whole[column]]
        for verdict, models in changed.groupby(column)["without"]:
            which = models.iloc[0] if len(models) == 1 else f"any one of {listed(models)}"
            yield f"Without {which}, {test} favours {_FAMILIES[verdict]}."
    if min(whole["bayesian_models"], whole["error_driven_models"]) == 1:
        yield "A family has a single member here, so the verdict is about that model."
    elif not others["decides"].any():
        yield "Leaving out any one model changes neither verdict."


def families(views: Sequence[DatasetView]) -> Section:
    """Bayesian against error-driven learners."""
    headings = {
        "stages": "Stages",
        "without": "Without",
        "expected_frequency": "Bayesian frequency",
        "protected_exceedance": "Protected exceedance",
        "difference": "Mean score, Bayesian less error-driven",
    } | TEST_HEADINGS

    def build(view: DatasetView) -> Iterator[Block]:
        for score in view.scores:
            table, by = view.families(score), f"by {WORDING[score].method}"
            for _, rows in table.groupby((table["without"] == "").cumsum()):
                whole = rows.iloc[0]
                among = f" for {whole['members']}" if whole["stages"] else ""
                yield (
                    f"In {view.title}, {by}{among}, model selection favours "
                    f"{_FAMILIES[whole['more_frequent']]}, and the t-test "
                    f"{_FAMILIES[whole['lower_mean']]}. {' '.join(_influence(whole, rows[1:]))}"
                )
            name = f"{WORDING[score].file_prefix}families"
            yield view.table(name, f"families {by}", table, headings, folded=True)

    models = views[0].run.all_models.values()
    bayesian, error_driven, neither = (
        listed(dict.fromkeys(m.learner for m in models if m.family == family)) or "none"
        for family in ("bayesian", "error_driven", "")
    )
    introduction = (
        f"Bayesian learners: {bayesian}. Error-driven learners: {error_driven}. In neither: "
        f"{neither}. Each family has half of the prior, shared equally among its members, so size "
        "is no advantage. Model selection asks which family describes more subjects: a protected "
        "exceedance above 0.95 favours the Bayesian family, and below 0.05 the error-driven. The "
        "t-test asks whose average member scores better. One model can decide either, so both are "
        "repeated without each model in turn."
    )
    return Section("Bayesian or error-driven?", for_each(views, build, introduction))


def _contrast(run: Run, score: str, advantage: pd.DataFrame) -> Iterator[Block]:
    words = WORDING[score]
    prefix, by, form = words.file_prefix, f"by {words.method}", words.gap_format
    labelled = advantage.assign(dataset=[run.datasets[name].title for name in advantage["dataset"]])
    caption = (
        f"The advantage of hmm over mixture {by}"
        + (", as a share of their mean held-out MSE" if score == "mse" else "")
        + ". A grey dot is a subject, and a black one the mean with its 95% interval."
    )
    figure = plot_hmm_advantage(run, advantage, score=score)
    yield Picture(f"{prefix}hmm_advantage", figure, labelled, caption)
    contrast = volatility_contrast(advantage)
    for row in contrast.itertuples():
        yield (
            f"Over {'' if row.trials == 'all' else 'the '}{row.trials} trials, the HMM's "
            f"advantage {by} is {signed(row.volatile, form)}{words.gap_unit} in the volatile data "
            f"and {signed(row.stable, form)} in the stable data: "
            f"{'a' if row.p_holm < ALPHA else 'no'} significant difference "
            f"(Holm-corrected {p_clause(row.p_holm)}). "
            + ("The better model reverses." if row.reverses else "There is no clear reversal.")
        )
    headings = {
        "trials": "Trials",
        "volatile_subjects": "Volatile subjects",
        "stable_subjects": "Stable subjects",
        "difference": "Volatile less stable",
    } | TEST_HEADINGS
    datasets = listed(labelled["dataset"].unique())
    yield Table(
        f"Welch's t-tests {by}: {datasets}",
        contrast.assign(datasets=datasets),
        headings | {"df": "df"} | HOLM_HEADING,
        f"{prefix}volatility_contrast",
        folded=True,
    )


def _volatility_introduction(run: Run, advantage: pd.DataFrame) -> Iterator[Block]:
    sides = advantage.groupby("environment")["dataset"].unique()
    volatile, stable = (
        listed(run.datasets[name].title for name in sides[side]) for side in ("volatile", "stable")
    )
    yield (
        "The paper finds the HMM best in a volatile task and the mixture best in stable ones. "
        f"Volatile here: {volatile}. Stable: {stable}. A reversal is clear if each side's 95% "
        "interval excludes 0 in that direction. Least squares is also compared on as many of each "
        "subject's earliest trials as a first session has: the longer span matches experience, and "
        "the shorter also the place in the session, where a stable task has barely changed."
    )
    caution = (
        "Volatility is confounded with procedure. Datasets also differ in their subjects, session "
        "lengths and ways of responding, so a difference between them need not be an effect of "
        "volatility."
    )
    narrow = [
        data.title
        for data in map(run.datasets.__getitem__, advantage["dataset"].unique())
        if data.task.high - data.task.low < 1 and "hmm" in range_users(run, data.name)
    ]
    if narrow:
        caution += f" In {listed(narrow)}, the HMM is also told the task's narrower range."
    yield Note(caution)


def volatility(run: Run) -> Section:
    """Whether the HMM's advantage over the mixture depends on the environment."""
    introduction: list[Block] = []
    blocks: list[Block] = []
    for score in run.scored_by:
        try:
            advantage = hmm_advantage(run, score)
            introduction = list(_volatility_introduction(run, advantage))
            blocks.extend(_contrast(run, score, advantage))
        except Unavailable as reason:
            if (note := Note(f"Not available. {reason}")) not in blocks:
                blocks.append(note)
    blocks.sort(key=lambda block: not isinstance(block, Picture))
    return Section("Does the best model depend on volatility?", [*introduction, *blocks])
