"""The methods' account of the statistics: a sentence for each analysis that the data allowed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from problearn.analysis.changes import BEFORE, MIN_PREDICTION_ERROR
from problearn.analysis.comparison import pairwise_tests
from problearn.analysis.fit_checks.predictive import SIMULATIONS
from problearn.analysis.groups import PERMUTATIONS
from problearn.analysis.inputs import Unavailable
from problearn.paper.claims import VOLATILE_HAZARD, hmm_advantage, volatility_contrast
from problearn.report.sections.by_dataset import DatasetView
from problearn.runs.effects.trimmed import TRIM
from problearn.runs.ranking import MOST_EXCLUDED, RULED_OUT_LEVEL
from problearn.runs.ruling_out import FLIPS

_Analysis = Callable[[DatasetView], Any]


def _ran(views: Iterable[DatasetView], analysis: _Analysis) -> bool:
    """Whether, for some dataset, the analysis neither lacks its inputs nor answers False."""
    for view in views:
        with suppress(Unavailable):
            if analysis(view) is not False:
                return True
    return False


def _compares(view: DatasetView, score: str) -> bool:
    return min(view.errors(score).shape) > 1


def _comparison(views: Sequence[DatasetView]) -> Iterator[str]:
    compared = [s for s in views[0].run.scored_by if _ran(views, partial(_compares, score=s))]
    if not compared:
        return
    measures = {"likelihood": "held-out loss", "mse": "the logarithm of the held-out MSE"}
    yield (
        "Models were compared on the subjects for whom every fit succeeded, after setting aside "
        "any model whose failures would have excluded several subjects and more than "
        f"{MOST_EXCLUDED:.0%} of them. For each model, we took its paired differences from every "
        "other in "
        f"{', and separately in '.join(measures[score] for score in compared)}, and tested the "
        "largest t statistic by flipping the subjects' signs (in every way, or in "
        f"{FLIPS:,} random ways if there were more). A model was ruled out if this test, and "
        "a skewness-corrected t-test against some one rival, both gave a one-sided "
        f"p ≤ {RULED_OUT_LEVEL}, unless it had the best mean score; those remaining thus "
        "include the best with a nominal 95% confidence. Intervals for mean scores and their "
        "paired differences were 95% t intervals over subjects, widened for skewness."
    )
    evidence = {
        "likelihood": "each subject's held-out log-likelihood",
        "mse": (
            "for least squares, a Gaussian log-likelihood with the held-out MSE as its variance, "
            "over the effective number of trials implied by the residuals' lag-1 autocorrelation"
        ),
    }
    yield (
        "Random-effects Bayesian model selection (Stephan et al. 2009; Rigoux et al. 2014) took as "
        f"its evidence{',' * (compared == ['mse'])} {' or, '.join(evidence[s] for s in compared)}."
    )


_FIT: dict[str, _Analysis] = {
    (
        f"As a predictive check, we simulated each subject's fit of the best model {SIMULATIONS} "
        "times, and compared how often and how far the responses moved, and how long they held."
    ): lambda view: view.predictive_checks,
    (
        "Where a subject saw a sequence more than once, the variance between the repeated reports "
        "gave the lowest MSE that a model of the outcomes could reach; intervals for the share of "
        "the remaining variance that a model explained used the delta method."
    ): lambda view: view.noise_ceiling,
    (
        "A parameter's reliability was Spearman's correlation over subjects between fits to the "
        "odd and the even folds, stepped up by the Spearman–Brown formula."
    ): lambda view: bool(view.parameter_summary(view.score)["reliability"].count()),
    (
        "Each end of a subject's 95% interval for a parameter was the furthest of those given by "
        "the likelihood's curvature, an approximate profile likelihood, and a jackknife over folds."
    ): lambda view: "likelihood" in view.scores,
    (
        "Effects on the unpooled maximum-likelihood parameters, or on the logarithms of those "
        f"with a log scale, were contrasts of {TRIM:.0%} trimmed means, tested without assuming "
        "equal variances (Yuen 1974) and corrected over a model's effects (Holm 1979)."
    ): lambda view: not view.effects.empty,
    "Conditions were compared within subjects, with any groups weighted equally.": lambda view: (
        bool(view.effects["conditions"].count())
    ),
    (
        "Covariates entered those contrasts as linear terms, with sandwich standard errors."
    ): lambda view: bool(view.effects["covariate"].any()),
    (
        "The held-out loss with a value for each condition was compared with that of a shared "
        "value by a two-sided paired t-test."
    ): lambda view: view.name in set(view.run.shared_likelihood["dataset"]),
    (
        "Whether the groups differed in their best models was tested by Pearson's χ², with "
        f"{PERMUTATIONS:,} permutations of the groups."
    ): lambda view: view.group_winners,
}
_PAPER: dict[str, _Analysis] = {
    (
        "Bayesian and error-driven learners were compared as families with equal priors, by model "
        "selection and by a paired t-test on their members' mean score, and again without each "
        "member in turn."
    ): lambda view: view.families(view.score),
    (
        "Each subject's advantage of hmm over mixture was compared between volatile tasks "
        f"(a hazard of {VOLATILE_HAZARD} or more) and stable ones by Welch's t-test; for least "
        "squares, also on matched numbers of early trials, with Holm's correction over the spans."
    ): lambda view: volatility_contrast(hmm_advantage(view.run, view.score)),
    (
        "As in Chung & Meyniel (2025), all pairs of models were also compared by two-sided paired "
        "t-tests on the held-out MSE, which we corrected within a dataset (Holm 1979)."
    ): lambda view: pairwise_tests(view.errors("mse")),
    (
        "Each subject's reports were correlated with an ideal observer (the hidden Markov model at "
        "the task's hazard), and the correlations were t-tested against 0. A distortion that is "
        "linear in log odds was fitted to the same pairs by least squares."
    ): lambda view: view.calibration,
    (
        "At each trial around a change of the hidden probability, each subject's reports were "
        "regressed on the old and the new probability, with t intervals over subjects."
    ): lambda view: view.update_weights,
    (
        "The apparent learning rate was the update over the prediction error, where that exceeded "
        f"{MIN_PREDICTION_ERROR}, less its mean over the {BEFORE} trials before a change."
    ): lambda view: view.learning_rates,
}


def paragraphs(views: Sequence[DatasetView]) -> Iterator[Iterable[str]]:
    """The sentences of each paragraph: the ranking, the fits, and the paper's analyses."""
    yield _comparison(views)
    for analyses in (_FIT, _PAPER):
        yield [sentence for sentence, analysis in analyses.items() if _ran(views, analysis)]
