"""What a recovery study says: who wins on whose reports, and which parameters come back."""

import numpy as np
import pandas as pd

from problearn.analysis.inputs import Unavailable
from problearn.runs.ranking import best_models, score_named
from problearn.workflows.check_model import rank_correlation
from problearn.workflows.recover import Recovery
from problearn.workflows.simulation.contest import SIZE

#: Below this rank correlation, a fitted value says too little about the one that generated it.
IDENTIFIED = 0.7


def _column(recovery: Recovery, score: str | None) -> str:
    column = score_named(score or recovery.scored_by[0]).column
    if column not in recovery.scores:
        raise Unavailable(f"This study was not scored by {score}.")
    return column


def confusion(recovery: Recovery, score: str | None = None) -> pd.DataFrame:
    """How often each model wins on each model's subjects, by the likelihood if the study has it.

    A model with a failed fold cannot win that subject. Ties go to fewer parameters.

    Returns
    -------
    DataFrame
        ``sessions, trials, generating, winner, subjects``; ``share``, the chance of this winner
        given the generating model; and ``inverse``, the chance of this generating model given
        the winner, if all are equally likely beforehand.
    """
    if not recovery.compares_models:
        raise Unavailable("Each model was fitted to its own reports alone.")
    names, tables, column = list(recovery.models), [], _column(recovery, score)
    free = {name: sum(each.free for each in own.values()) for name, own in recovery.models.items()}
    for (sessions, trials), rows in recovery.scores.groupby(SIZE):
        errors = rows.pivot(index=["generating", "subject"], columns="model", values=column)
        winners = best_models(errors.dropna(how="all"), free).rename("winner").reset_index()
        pairs = pd.MultiIndex.from_product([names, names], names=["generating", "winner"])
        counts = winners.value_counts(pairs.names).reindex(pairs, fill_value=0)
        share = counts / rows["subject"].nunique()
        inverse = share / share.groupby("winner").transform("sum")
        table = pd.DataFrame({"subjects": counts, "share": share, "inverse": inverse}).reset_index()
        tables.append(table.assign(sessions=sessions, trials=trials)[[*SIZE, *table]])
    return pd.concat(tables, ignore_index=True)


def model_recovery(recovery: Recovery, score: str | None = None) -> pd.DataFrame:
    """The diagonals of `confusion`, a row for each size and model.

    Returns
    -------
    DataFrame
        ``sessions, trials, model``; ``recovered``, the share of its own subjects that it wins;
        ``true_if_it_wins``; ``mistaken_for``, its commonest rival; and ``failed_fits``.
    """
    table, keys = confusion(recovery, score), [*SIZE, "generating"]
    own = table["generating"] == table["winner"]
    rivals = table[~own & (table["subjects"] > 0)].sort_values("subjects", kind="stable")
    losses = recovery.scores.set_index([*SIZE, "model"])[_column(recovery, score)]
    failed = losses.isna().groupby(level=[*SIZE, "model"])
    diagonal = table[own].set_index(keys)
    return (
        pd.DataFrame({"recovered": diagonal["share"], "true_if_it_wins": diagonal["inverse"]})
        .assign(
            mistaken_for=rivals.groupby(keys)["winner"].last(),
            failed_fits=failed.sum().rename_axis(keys),
        )
        .rename_axis([*SIZE, "model"])
        .reset_index()
    )


def experiment_recovery(recovery: Recovery) -> pd.DataFrame:
    """What a run would conclude from a whole experiment, if all its subjects follow one model.

    Returns
    -------
    DataFrame
        ``sessions, trials, sample_size, model``; the shares of experiments in which that model is
        ``kept``, in which it is kept ``alone``, and in which a wrong one is (``wrong_alone``); and
        the ``rival`` that is kept most often, with its share, ``rival_kept``.
    """
    if not recovery.sample_sizes:
        raise Unavailable("Whole experiments need two models, and 12 subjects from each.")
    table, keys = recovery.verdicts, [*SIZE, "sample_size", "generating"]
    own = table["generating"] == table["model"]
    others = table[~own].sort_values("kept", kind="stable").groupby(keys)
    rival, rival_kept = others["model"].last(), others["kept"].last()
    return (
        table[own]
        .set_index(keys)[["kept", "alone"]]
        .assign(
            wrong_alone=others["alone"].sum(),
            rival=rival.where(rival_kept > 0),
            rival_kept=rival_kept,
        )
        .rename_axis([*keys[:-1], "model"])
        .reset_index()
    )


def parameter_recovery(recovery: Recovery, *, response: bool = False) -> pd.DataFrame:
    """Spearman's correlation between generating and recovered values.

    It is for the learners and their stages, or with `response` for the responses' parameters.
    A parameter that had one value for all subjects was not tested, and has no row.

    Returns
    -------
    DataFrame
        ``sessions, trials, model, parameter, simulations, failed_fits, correlation, identified``.
    """
    keys = [*SIZE, "model", "parameter"]
    values = recovery.response_parameters if response else recovery.parameters
    rows = [
        (
            *key,
            len(part),
            int(part["recovered"].isna().sum()),
            rank_correlation(*np.array(part[["generating", "recovered"]]).T),
        )
        for key, part in values.groupby(keys, sort=False)
        if part["generating"].nunique() > 1
    ]
    table = pd.DataFrame(rows, columns=[*keys, "simulations", "failed_fits", "correlation"])
    return table.assign(identified=table["correlation"] >= IDENTIFIED)
