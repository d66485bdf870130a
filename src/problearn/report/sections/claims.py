"""The sections that test Chung & Meyniel's two claims."""

from collections.abc import Iterator, Sequence

from problearn.analysis.inference import ALPHA
from problearn.analysis.inputs import Unavailable
from problearn.paper.claims import family_comparison, hmm_advantage, volatility_contrast
from problearn.report.figures.comparison import plot_hmm_advantage
from problearn.report.labels import listed, p_clause, signed
from problearn.report.page import Block, Note, Picture, Section, Table
from problearn.report.sections.by_dataset import DatasetView, for_each
from problearn.report.sections.comparison import HOLM_HEADING, TEST_HEADINGS
from problearn.runs.results import Run


def _favoured(bayesian: bool, error_driven: bool) -> str:
    if bayesian or error_driven:
        return f"the {'Bayesian' if bayesian else 'error-driven'} family"
    return "neither family"


def families(views: Sequence[DatasetView]) -> Section:
    """Bayesian against error-driven learners."""
    headings = {
        "stages": "Stages",
        "bayesian_models": "Bayesian models",
        "error_driven_models": "Error-driven models",
        "expected_frequency": "Bayesian frequency",
        "protected_exceedance": "Protected exceedance",
        "difference": "Mean CV-MSE, Bayesian less error-driven",
    }

    def build(view: DatasetView) -> Iterator[Block]:
        table = family_comparison(view.run, view.name, view.evidence)
        for row in table.itertuples():
            frequent = _favoured(
                row.protected_exceedance > 1 - ALPHA, row.protected_exceedance < ALPHA
            )
            lower = _favoured(row.high < 0, row.low > 0)
            yield (
                f"In {view.title}, {f'for {row.members}' if row.stages else 'without stages'}, "
                f"model selection favours {frequent}, and the t-test {lower}."
            )
        table["stages"] = table["stages"].replace("", "none")
        yield view.table("families", "families", table, headings | TEST_HEADINGS, folded=True)

    models = views[0].run.models.values()
    bayesian, error_driven, neither = (
        listed(dict.fromkeys(m.learner for m in models if m.family == family)) or "none"
        for family in ("bayesian", "error_driven", "")
    )
    introduction = (
        f"Bayesian learners: {bayesian}. Error-driven learners: {error_driven}. In neither: "
        f"{neither}. Each family has half of the prior, shared equally among its members, so size "
        "is no advantage. Model selection asks which family describes more subjects: a protected "
        "exceedance above 0.95 favours the Bayesian family, and below 0.05 the error-driven. The "
        "t-test asks whose average member has the lower error, which one poor member can decide."
    )
    return Section("Bayesian or error-driven?", [introduction, *for_each(views, build)])


def _volatility_blocks(run: Run) -> Iterator[Block]:
    advantage = hmm_advantage(run)
    titles = {name: data.title for name, data in run.datasets.items()}
    labelled = advantage.assign(dataset=advantage["dataset"].map(titles))
    sides = labelled.groupby("environment")["dataset"].unique()
    yield (
        f"Volatile: {listed(sides['volatile'])}. Stable: {listed(sides['stable'])}. The advantage "
        "is the mixture's held-out MSE less the HMM's, as a share of their mean. Besides all "
        "trials, it is given for as many of each subject's earliest trials as a first session "
        "has. Where those lengths differ, the longer matches experience, over several short "
        "sessions or one long one, and the shorter also matches the place in the session, though a "
        "stable task has barely changed by then. "
        "Parameters come from the subject's other folds, later ones included."
    )
    yield Note(
        "Volatility is confounded with procedure. Datasets also differ in their subjects, session "
        "lengths and ways of responding, so a difference between them need not be an effect of "
        "volatility."
    )
    caption = "A dot is a subject. Black: the mean with its 95% interval."
    yield Picture("hmm_advantage", plot_hmm_advantage(run, advantage), labelled, caption)
    contrast = volatility_contrast(advantage)
    for row in contrast.itertuples():
        yield (
            f"Over {'' if row.trials == 'all' else 'the '}{row.trials} trials, the HMM's "
            f"advantage is {signed(row.volatile, '.1%')} in the volatile data and "
            f"{signed(row.stable, '.1%')} in the stable data: "
            f"{'a' if row.p_holm < ALPHA else 'no'} significant difference "
            f"(Holm-corrected {p_clause(row.p_holm)})."
        )
    headings = {
        "trials": "Trials",
        "volatile_subjects": "Volatile subjects",
        "stable_subjects": "Stable subjects",
        "difference": "Volatile less stable",
    } | TEST_HEADINGS
    datasets = listed(labelled["dataset"].unique())
    yield Table(
        f"Welch's t-tests: {datasets}",
        contrast.assign(datasets=datasets),
        headings | {"df": "df"} | HOLM_HEADING,
        "volatility_contrast",
    )


def volatility(run: Run) -> Section:
    """Whether the HMM's advantage over the mixture depends on the environment."""
    blocks: list[Block] = []
    try:
        blocks.extend(_volatility_blocks(run))
    except Unavailable as reason:
        blocks.append(Note(f"Not available. {reason}"))
    return Section("Does the best model depend on volatility?", blocks)
