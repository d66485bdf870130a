"""A run's answer in sentences, for the terminal and the head of the report alike."""

from collections.abc import Iterator

import pandas as pd

from problearn.analysis.comparison import model_comparison
from problearn.analysis.inputs import Unavailable, dataset_of
from problearn.analysis.parameters import KEYS, fitted_parameters
from problearn.report.labels import WORDING, amount, interval, listed, number, quantity
from problearn.runs.ranking import FEWEST_TO_RULE_OUT, SCORES
from problearn.runs.results import Run
from problearn.text import counted, listing

_OPENINGS = {
    "likelihood": "Which learner?",
    "mse": "How well do the outcomes alone predict the reports?",
}
_NOT_THE_LEARNER = (
    "This does not say how people learn, because least squares credits a slow or sticky hand to "
    "the learner."
)


def _verdict(table: pd.DataFrame, score: str) -> str:
    best, subjects = table["model"].iloc[0], table["subjects_ranked"].iloc[0]
    size = WORDING[score].size.format(number(table[SCORES[score].column].iloc[0]))
    if len(table) == 1:
        return f"{best} is the only ranked model ({size}), so there is no comparison."
    ahead = f"By {WORDING[score].method}, {best} is ahead ({size})"
    if subjects < FEWEST_TO_RULE_OUT:
        return (
            f"{ahead}, but {counted(subjects, 'subject')} cannot show a winner: it takes "
            f"{FEWEST_TO_RULE_OUT} to rule out any model."
        )
    if tied := list(table.loc[~table["ruled_out"], "model"][1:]):
        return f"No model wins. {ahead}, but {listed(tied)} cannot be ruled out."
    wins = "predicts the reports best" if score == "mse" else "wins by held-out likelihood"
    return f"{best} {wins} ({size}), and every other model is ruled out."


def _lead(table: pd.DataFrame, score: str) -> str:
    best, second = table.iloc[0], table.iloc[1]
    subjects = counted(best["subjects_ranked"], "subject")
    words, gap = WORDING[score], second["behind"]
    ends, behind = second[["behind_low", "behind_high"]], "behind in"
    if abs(gap) < words.least_gap:
        standing, gap, behind = "differs by less than", words.least_gap, "is behind in"
    elif gap < 0:
        # The order is by the mean error, in which the subjects who are fitted worst count the most.
        standing, gap, ends = "has the higher mean error, yet is ahead by", -gap, -ends
    else:
        standing, behind = "is behind by", "in"
    low, high = sorted(ends)
    return (
        f"Paired within subjects, the runner-up, {second['model']}, {standing} "
        f"{amount(gap, words.gap_format)}{words.gap_unit}{interval(low, high, words.gap_format)}, "
        f"and {behind} {second['subjects_behind']:,} of {subjects}."
    )


def _interval_against_test(second: pd.Series) -> Iterator[str]:
    """Why the runner-up's interval can seem to contradict the verdict, if it does."""
    if second["ruled_out"] and second["behind_low"] <= 0:
        yield (
            "That interval is widened for skew on both sides, so it can reach 0 although the "
            f"one-sided test rules {second['model']} out."
        )
    enough = second["subjects_ranked"] >= FEWEST_TO_RULE_OUT
    if enough and not second["ruled_out"] and second["behind_low"] > 0:
        yield (
            "That interval excludes 0, but ruling a model out takes more: the test allows for the "
            "choice among all the models, and for skew that these subjects may not show."
        )


def _simplest(table: pd.DataFrame, score: str) -> Iterator[str]:
    kept = table[~table["ruled_out"]].set_index("model")["free_parameters"]
    if kept.nunique() > 1:
        simplest = kept.index[kept == kept.min()]
        yield (
            f"Of those that remain, {listed(simplest)} {'is' if len(simplest) == 1 else 'are'} the "
            f"simplest, with {counted(kept.min(), 'free parameter')}"
            + ("." if score == "mse" else ", counting the response's.")
        )


def _left_out(run: Run, dataset: str, score: str, ranked: pd.DataFrame) -> Iterator[str]:
    fitted = run.subject_errors(dataset, score).count().drop(ranked["model"])
    everyone = len(run.datasets[dataset].subjects)
    if len(fitted):
        models = listed(f"{name} ({count:,} of {everyone:,})" for name, count in fitted.items())
        yield f"Set aside, as too few subjects have a complete fit: {models}."
    if excluded := run.excluded(dataset, score):
        yield (
            "Left out of the ranking, as some model has no complete fit for them: "
            f"{listing(excluded)}."
        )


def _finding(run: Run, dataset: str, score: str) -> Iterator[str]:
    yield _OPENINGS[score]
    try:
        table = model_comparison(run, dataset, score).query("subjects_ranked > 0")
    except Unavailable as reason:
        yield f"There is no ranking. {reason}"
        return
    yield _verdict(table, score)
    if len(table) > 1:
        yield _lead(table, score)
        yield from _interval_against_test(table.iloc[1])
        yield from _simplest(table, score)
        if score == "mse":
            yield _NOT_THE_LEARNER
    yield from _left_out(run, dataset, score, table)


def findings(run: Run, dataset: str) -> dict[str, str]:
    """For each score that a dataset has, a paragraph: who wins or ties, and by how much.

    A model is called the winner only if every other is ruled out.
    """
    dataset_of(run, dataset)
    return {score: " ".join(_finding(run, dataset, score)) for score in run.scores_of(dataset)}


def _at_bounds(run: Run, dataset: str, score: str) -> Iterator[str]:
    try:
        fits = fitted_parameters(run, dataset, score)
    except Unavailable:
        return
    # Every model has much the same response, so the best one's speaks for the rest.
    fits = fits[(fits["part"] == "learner") | (fits["model"] == fits["model"].iloc[0])]
    sides = fits[KEYS].assign(lower=fits["bound"] == "lower", upper=fits["bound"] == "upper", all=1)
    for (model, name, condition), lower, upper, count in (
        sides.groupby(KEYS, sort=False).sum().itertuples()
    ):
        if 2 * (lower + upper) > count and name not in run.inert.get((score, dataset, model), ()):
            where = "either" if lower and upper else "lower" if lower else "upper"
            yield f"{quantity(model, name, condition)} ({where}, {lower + upper:,} of {count:,})"


def range_users(run: Run, dataset: str) -> list[str]:
    """The models fitted to a dataset that are told the range of its hidden probability."""
    fitted = {name for s in run.scores_of(dataset) for name in run.board(dataset, s)["model"]}
    return [name for name, model in run.all_models.items() if model.uses_range and name in fitted]


def cautions(run: Run, dataset: str) -> list[str]:
    """Sentences on parameters that sit at a bound or have no effect, and on the task's range."""
    task, sentences = dataset_of(run, dataset).task, []
    for score in run.scores_of(dataset):
        if names := listed(_at_bounds(run, dataset, score)):
            sentences.append(
                f"By {WORDING[score].method}, most subjects are at a bound of {names}."
            )
    inert = dict.fromkeys(
        quantity(model, name)
        for (_, where, model), names in run.inert.items()
        for name in names
        if where == dataset
    )
    if inert:
        sentences.append(
            f"These have no effect, so their fitted values mean nothing: {listed(inert)}."
        )
    if users := range_users(run, dataset):
        told = f"{listed(users)} {'uses' if len(users) == 1 else 'use'}"
        sentences.append(
            f"The hidden probability was taken to lie between {task.low:g} and {task.high:g}. "
            + (
                f"{told} this range."
                if len(users) == len(run.all_models)
                else f"Only {told} this range."
            )
        )
    return sentences
