"""Chung & Meyniel's numbers beside ours, and the steps from their ranking to ours."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from problearn.analysis.accuracy import accuracy, distortion
from problearn.analysis.comparison import winner_lead
from problearn.analysis.inference import over_subjects
from problearn.paper.audit import REFITS, TABLES, AuditFits, audit_fits, mean_over_folds
from problearn.progress import Progress
from problearn.runs.ranking import best_models, comparable
from problearn.text import write_csv

REPLAY_TOLERANCE = 1e-6
# The paper's results, as text so that their digits say how closely ours must agree.
_STATISTICS = ("mean r", "t of r", "median delta", "median gamma")
_PAPER_STATISTICS = {
    "foucault2024": ("0.7975", "55.79", "1.020", "0.891"),
    "gallistel2014": ("0.9215", "120.14", "0.971", "0.969"),
    "khaw2017": ("0.8823", "44.36", "1.042", "0.884"),
}
_PAPER_COUNTS = {
    "foucault2024": "hmm 45, pid 23, vkf 17, delta_rule 4, reduced_bayes 3, hgf 2, mixture 1, "
    "pearce_hall 1",
    "gallistel2014": "mixture 4, hmm 3, pid 2, delta_rule 1",
    "khaw2017": "mixture 6, reduced_bayes_weighted 2, vkf 2, hmm 1",
}


@dataclass(frozen=True, eq=False)
class Reproduction:
    """What `reproduce` found.

    Attributes
    ----------
    checks
        ``dataset, quantity, paper, ours, matches``.
    replay
        Every fold's held-out error, the paper's and ours at the paper's parameters.
    audit
        ``dataset, step, model, cv_mse, summed_mse, subjects_best, cv_loss, ruled_out``. The last
        step has ``cv_loss``, in nats a response, in place of the errors.
    winners
        For each dataset and step: the model with the lowest score, whether every other is ruled
        out, the two models that fit the most subjects best, and all that are not ruled out.
        ``p_best`` is the largest p of the rivals' being best; the lead holds at 0.025 or less.
    """

    folder: Path
    checks: pd.DataFrame
    replay: pd.DataFrame
    audit: pd.DataFrame
    winners: pd.DataFrame

    @property
    def matches(self) -> bool:
        """Whether all our numbers agree with the paper's."""
        return bool(self.checks["matches"].all())

    @property
    def exempt(self) -> pd.DataFrame:
        """The HGF folds whose precision goes negative, where rounding can decide the error."""
        return self.replay[self.replay["negative_precision"]]


def reproduce(
    *,
    out: str | Path | None = None,
    seed: int = 0,
    jobs: int | None = None,
    data_dir: str | Path | None = None,
    progress: Progress | None = None,
) -> Reproduction:
    """Replay the paper's fits and statistics, then refit under one change of protocol at a time.

    The options are those of `run`. The four tables are also written to the folder.
    """
    fits = audit_fits(out, data_dir, seed, jobs, progress or Progress())
    checks = pd.DataFrame(
        _checks(fits), columns=["dataset", "quantity", "paper", "ours", "matches"]
    )
    audit, winners = zip(*(_step(fits, *key) for key in fits.errors))
    result = Reproduction(
        fits.folder, checks, fits.replay, pd.concat(audit, ignore_index=True), pd.DataFrame(winners)
    )
    for name in TABLES:
        write_csv(getattr(result, name), fits.folder / f"{name}.csv")
    return result


def _checks(fits: AuditFits) -> Iterator[tuple[str, str, str, str, bool]]:
    for name, rows in fits.replay.groupby("dataset", sort=False):
        bound = rows[~rows["negative_precision"]]
        agree = np.isclose(bound["test_mse"], bound["paper_mse"], rtol=REPLAY_TOLERANCE, atol=0)
        best = best_models(mean_over_folds(rows, "test_mse"), fits.free_parameters)
        pairs = {
            f"held-out errors within {REPLAY_TOLERANCE:g}": (str(len(bound)), str(agree.sum())),
            "subjects best fitted": (_PAPER_COUNTS[name], ", ".join(_counts(best))),
        }
        r = over_subjects(accuracy(*fits.observers[name])).loc["r"]
        ours = r["mean"], r["t"], *distortion(*fits.observers[name])[["delta", "gamma"]].median()
        for statistic, paper, value in zip(_STATISTICS, _PAPER_STATISTICS[name], ours):
            pairs[statistic] = paper, f"{value:.{len(paper.partition('.')[2])}f}"
        yield from ((name, what, *pair, pair[0] == pair[1]) for what, pair in pairs.items())


def _counts(best: pd.Series) -> list[str]:
    counts = best.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    return [f"{model} {count}" for model, count in counts.items()]


def _step(fits: AuditFits, dataset: str, step: str) -> tuple[pd.DataFrame, dict[str, object]]:
    every = fits.errors[dataset, step]
    errors, label = comparable(every), {"dataset": dataset, "step": step}
    score = REFITS[step].score if step in REFITS else "mse"
    best = best_models(errors, fits.free_parameters)
    lead = winner_lead(errors, fits.free_parameters, score)
    folds = fits.replay.loc[fits.replay["dataset"] == dataset.partition(",")[0], "fold"].max()
    means = errors.mean().reindex(every.columns).to_numpy()
    mse, loss = (means if score == each else np.nan for each in ("mse", "likelihood"))
    kept = [lead.best, *lead.tied]
    table = {
        "model": every.columns,
        "cv_mse": mse,
        "summed_mse": mse * folds,
        "subjects_best": best.value_counts().reindex(every.columns, fill_value=0).to_numpy(),
        "cv_loss": loss,
        "ruled_out": every.columns.isin(errors.columns.drop(kept)),
    }
    return pd.DataFrame(label | table), label | {
        "lowest_error": lead.best,
        "lead_holds": lead.winner is not None,
        "p_best": max(lead.p_best.values()),
        "p_holm": max(lead.p_holm.values()),
        "most_subjects": ", ".join(_counts(best)[:2]),
        "subjects_excluded": len(every) - len(errors),
        "not_ruled_out": ", ".join(kept),
    }
