"""The sections that show how well the best models describe the data."""

from collections.abc import Iterator, Sequence

from problearn.analysis.fit_checks.predictive import SIMULATIONS
from problearn.analysis.sessions import EXAMPLE_TRIALS, example_sessions, session_errors
from problearn.report.figures.behaviour import plot_example_sessions, plot_session_errors
from problearn.report.figures.fit_checks import plot_noise_ceiling, plot_predictive_checks
from problearn.report.labels import WORDING, interval, number, signed
from problearn.report.page import Block, Section
from problearn.report.sections.by_dataset import DatasetView, for_each
from problearn.text import counted


def examples(views: Sequence[DatasetView]) -> Section:
    """Single sessions with the fitted models."""

    def build(view: DatasetView) -> Iterator[Block]:
        table = example_sessions(view.run, view.name, view.score)
        responses = "choices, each made before its outcome" if view.data.has_choices else "reports"
        lines = "estimates" if view.score == "mse" else "beliefs, before the response model,"
        caption = (
            f"outcomes (ticks above for 1 and below for 0) and {responses} (dots). The coloured "
            f"lines are the held-out {lines} of the best models by {WORDING[view.score].method}."
        )
        yield view.picture("examples", plot_example_sessions, table, caption)

    introduction = (
        "The subjects at the quartiles of the best model's score, from the best predicted to the "
        f"worst. At most {EXAMPLE_TRIALS:,} trials of a session are shown."
    )
    return Section("Example sessions", for_each(views, build, introduction))


def predictive(views: Sequence[DatasetView]) -> Section:
    """Moves, steps and holds, in people and in simulations from their fits."""

    def build(view: DatasetView) -> Iterator[Block]:
        table = view.predictive_checks
        people, model = table[table["measure"] == "moves"].itertuples()
        steps = "" if view.data.has_choices else ", the sizes of the steps"
        caption = (
            f"the share of responses that move{steps} and the lengths of the holds, in the "
            f"subjects and in simulations from their fits of {model.source}. Means over subjects "
            "with 95% intervals; a bin starts where the one before it ends."
        )
        yield view.picture("predictive_checks", plot_predictive_checks, table, caption)
        yield (
            f"In {view.title}, {people.mean:.1%} of the subjects' responses differ from the one "
            f"before, and {model.mean:.1%} of the simulated ones: a difference of "
            f"{signed(model.excess, '.1%')}{interval(model.excess_low, model.excess_high, '.1%')}."
        )

    introduction = (
        "The best of some poor models still wins. Here each subject's fit is simulated "
        f"{SIMULATIONS} times on the subject's own outcomes, without the subject's responses. "
        "Where the two curves part, the model lacks something that people do."
    )
    return Section("Predictive checks", for_each(views, build, introduction))


def ceiling(views: Sequence[DatasetView]) -> Section:
    """The error that no model of the outcomes can remove."""

    def build(view: DatasetView) -> Iterator[Block]:
        table = view.noise_ceiling
        best = table.iloc[0]
        caption = (
            "the share of the explainable error that each least-squares fit explains, with 95% "
            f"intervals over the {counted(best['subjects'], 'subject')} who saw a sequence twice."
        )
        yield view.picture("noise_ceiling", plot_noise_ceiling, table, caption)
        yield (
            f"In {view.title}, the reports on repeated sequences have a variance of "
            f"{number(best['variance'])}, and no model of the outcomes can expect an MSE below "
            f"{number(best['floor'])}. There {best['model']} has {number(best['mse'])}, and so "
            f"explains {best['explained']:.1%} of what can be explained"
            f"{interval(best['low'], best['high'], '.1%')}."
        )

    introduction = (
        "A subject who sees the same outcomes twice does not give the same reports. That spread "
        "is a floor under the error of any model that sees only the outcomes. The explainable "
        "error is the variance of the reports less this floor."
    )
    return Section("Noise ceiling", for_each(views, build, introduction))


def by_session(views: Sequence[DatasetView]) -> Section:
    """Held-out error by session number."""

    def build(view: DatasetView) -> Iterator[Block]:
        table = session_errors(view.run, view.name)
        fewest, most = table["subjects"].min(), table["subjects"].max()
        caption = (
            "each least-squares fit's held-out MSE by session number, with its standard error "
            f"over {f'{fewest:,} to ' if fewest < most else ''}{counted(most, 'subject')}."
        )
        yield from view.pictures("session_errors", plot_session_errors, table, "model", caption)

    introduction = (
        "A trend that all the models share belongs to the subjects, as with practice or fatigue, "
        "or to the sequences that they saw."
    )
    return Section("Error by session", for_each(views, build, introduction))
