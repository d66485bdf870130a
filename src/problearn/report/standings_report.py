"""The standings in sentences, and their page."""

from pathlib import Path

from problearn.analysis.inputs import NO_LEARNING
from problearn.analysis.standings import Standings
from problearn.report.figures.standings import plot_standings
from problearn.report.findings import range_users
from problearn.report.labels import amount, interval, listed
from problearn.report.page import Block, Note, Picture, Section, Table, write_page
from problearn.runs.ranking import FEWEST_TO_RULE_OUT
from problearn.text import counted

_METHOD = (
    f"No learning is the model {NO_LEARNING}: a fixed belief, behind the same response model as "
    "the learners'. A learner's share is its gain over that in held-out log likelihood, divided by "
    "the gain of the dataset's best model. So 100% is the best of these models, and not all that "
    "could be explained. Intervals are paired over subjects, and take the best model as given. "
    "Which learners are ruled out allows for its having been picked from many. The mean weighs "
    "datasets equally, and its interval is for new subjects in these tasks, not for new tasks."
)


def standings_findings(standings: Standings) -> list[str]:
    """Who leads, whether that carries over to a new dataset, and what to bear in mind."""
    return [*_leader(standings), *_generality(standings), *_cautions(standings)]


def _leader(standings: Standings) -> list[str]:
    ranked, count = standings.overall.dropna(subset="share"), len(standings.datasets)
    if ranked.empty:
        return ["No model is ranked in every dataset, so none has a mean share."]
    first = next(ranked.itertuples())
    never = ranked["model"][ranked["datasets_ruled_out"] == 0]
    if count == 1:
        return [f"{first.model} leads. Not ruled out: {listed(never)}."]
    return [
        f"Over {count} datasets, {first.model} explains the most: on average "
        f"{amount(first.share, '.1%')}{interval(first.low, first.high, '.1%')} of the gap between "
        f"no learning and a dataset's best model. It leads in {first.datasets_led} and is ruled "
        f"out in {first.datasets_ruled_out}. "
        + (
            f"Ruled out nowhere: {listed(never)}."
            if len(never)
            else "Every learner is ruled out somewhere."
        )
    ]


def _generality(standings: Standings) -> list[str]:
    table = standings.generality
    if table.empty:
        return []
    text = (
        f"A learner chosen on the other datasets leads in {table['rank'].eq(1).sum()} of "
        f"{len(table)}, and is ruled out in {table['ruled_out'].sum()}."
    )
    if table["share"].notna().all():
        text += (
            f" It explains {amount(table['share'].mean(), '.0%')} of the gap on average, and "
            f"{amount(table['share'].min(), '.0%')} at worst."
        )
    related = table[table["same_study"] != ""]
    if len(related):
        text += (
            f" {listed(related['dataset'])} share a study with another dataset, so they are not "
            "independent tests."
        )
    if len(tested := related[related["chosen_without_them"] != ""]):
        changed = (tested["chosen"] != tested["chosen_without_them"]).sum()
        text += (
            f" Leaving out the whole study changes {changed or 'none'} of those {len(tested)} "
            "choices."
        )
    return [text]


def _cautions(standings: Standings) -> list[str]:
    run, datasets = standings.run, standings.datasets
    found = [f"{name} is left out. {reason}" for name, reason in standings.left_out.items()]
    for name in datasets["dataset"]:
        if excluded := run.excluded(name, "likelihood"):
            found.append(
                f"{name} is without {counted(len(excluded), 'subject')} whose fits failed."
            )
    if len(unranked := standings.overall["model"][standings.overall["share"].isna()]):
        found.append(f"Not ranked in every dataset, and so without a mean: {listed(unranked)}.")
    if len(few := datasets["dataset"][datasets["subjects"] < FEWEST_TO_RULE_OUT]):
        found.append(f"Too few subjects to rule out any learner: {listed(few)}.")
    tasks = {name: run.datasets[name].task for name in datasets["dataset"]}
    narrow = [name for name, task in tasks.items() if (task.low, task.high) != (0, 1)]
    if told := dict.fromkeys(model for name in narrow for model in range_users(run, name)):
        found.append(f"Told the range of the probabilities in {listed(narrow)}: {listed(told)}.")
    return found


def write_standings_report(standings: Standings) -> Path:
    """Write ``report.html`` and ``figures/`` in the standings' folder, and return the page."""
    caption = "Each learner's share in each dataset, and its mean."
    shares: list[Block] = [
        Picture("standings", plot_standings(standings), standings.shares, caption),
        _METHOD,
        *map(Note, _cautions(standings)),
        Table("Mean and least shares", standings.overall, name="overall"),
        Table("Each dataset's gap, in nats a response", standings.datasets, name="gaps"),
        Table("Every share, with its 95% interval", standings.shares, folded=True),
    ]
    sections = [Section("The standings", shares)]
    if len(standings.generality):
        generality: list[Block] = [
            "Each dataset is left out in turn, and the learner with the best mean share in the "
            "rest is looked up in it. Its parameters are still fitted to each subject.",
            Table(
                "The chosen learner in the dataset left out", standings.generality, name="chosen"
            ),
        ]
        sections.append(Section("Does the choice carry over?", generality))
    title = (
        f"{counted(len(standings.overall), 'learner')} on "
        f"{counted(len(standings.datasets), 'dataset')}"
    )
    lead = [*_leader(standings), *_generality(standings)]
    return write_page(standings.folder, title, lead, sections, one_column=True)
