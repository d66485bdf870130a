"""A methods paragraph that follows a run's settings, for the user to adapt."""

import numpy as np
import pandas as pd

from problearn.analysis.inference import RESAMPLES
from problearn.report.labels import listed
from problearn.report.page import Section, Table
from problearn.runs.ranking import comparable
from problearn.runs.results import Run
from problearn.text import counted

_PROTOCOLS = {
    "standard": "Under the standard protocol, every model gave its estimate after each outcome.",
    "published": (
        "Under the published protocol, those models and datasets that are in Chung & Meyniel had "
        "the equations, timing, bounds and alignment of their code."
    ),
}
_OPTIMIZERS = {
    "default": (
        "a seeded low-discrepancy design over the parameters' bounds, followed by bounded "
        "Levenberg–Marquardt from its best points (or by a pattern search, for a model whose loss "
        "has no gradient, such as change_point)"
    ),
    "quick": "a small seeded design, followed by local refinement of its best point alone",
    "powell": "the best of 100 uniform random points, followed by Powell's bounded method",
}
_FOLDS = {
    "session": "holding out one session at a time",
    "sequence": "holding out together the sessions that shared an outcome sequence",
}
_REFERENCES = (
    "Chung & Meyniel. Sophistication of human adaptive probability learning in dynamic "
    "environments.",
    "Holm (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal "
    "of Statistics 6.",
    "Rigoux, Stephan, Friston & Daunizeau (2014). Bayesian model selection for group studies – "
    "revisited. NeuroImage 84.",
    "Stephan, Penny, Daunizeau, Moran & Friston (2009). Bayesian model selection for group "
    "studies. NeuroImage 46.",
)


def _subjects_in_blocks(run: Run, dataset: str) -> int:
    """How many subjects have a session that is cut between folds."""
    data, folds = run.datasets[dataset], run.folds(dataset)
    starts = data.session_offsets[:-1]
    highest = np.maximum.reduceat(folds, starts)
    lowest = np.minimum.reduceat(np.where(folds > 0, folds, folds.max()), starts)
    return int(np.logical_or.reduceat(lowest < highest, data.subject_offsets[:-1]).sum())


def _described(run: Run, dataset: str) -> str:
    data = run.datasets[dataset]
    facts = [counted(len(data.subjects), "subject")]
    if excluded := run.excluded(dataset):
        facts[0] += f", of whom {len(data.subjects) - len(excluded):,} were compared"
    if (models := (run.leaderboard["dataset"] == dataset).sum()) < len(run.models):
        facts.append(f"{models} of the models")
    return f"{data.title} ({'; '.join(filter(None, [*facts, data.citation]))})"


def methods_paragraph(run: Run) -> str:
    """What was done in a run, in the past tense and with citations."""
    settings = run.settings
    datasets = listed(_described(run, name) for name in run.datasets)
    folds = _FOLDS.get(settings.folds, f"over up to {settings.folds} folds a subject")
    sentences = [
        f"We fitted {counted(len(run.models), 'model')} to the trial-by-trial probability reports "
        f"in {datasets}, using problearn {run.version} (seed {settings.seed}).",
        *(f"{data.title}: {data.timing}" for data in run.datasets.values() if data.timing),
        _PROTOCOLS[settings.protocol],
        *(
            f"In {model.name}, these were not as declared: {model.changes}."
            for model in run.models.values()
            if model.changes
        ),
        "Models were scored by the mean squared error (MSE) between estimates and reports; trials "
        "without a report updated the model but were not scored.",
    ]
    if any(run.free_parameters.values()):
        search = _OPTIMIZERS[settings.optimizer]
        sentences.append(f"Each subject's parameters minimised it. The search used {search}.")
    sentences.append(f"Models were cross-validated within subjects, {folds}.")
    if blocked := sum(_subjects_in_blocks(run, name) for name in run.datasets):
        sentences.append(
            f"For {counted(blocked, 'subject')}, the folds were instead contiguous blocks of "
            "trials within sessions."
        )
    if settings.pooling == "group":
        sentences.append(
            "Parameters were shrunk toward a group prior estimated from the other subjects' "
            "unpooled fits, so subjects' errors are not quite independent, and tests over "
            "subjects are approximate."
        )
    if any(min(comparable(run.subject_errors(name)).shape) > 1 for name in run.datasets):
        sentences.append(
            "Models were compared on the subjects for whom every fit succeeded, by two-sided "
            "paired t-tests on the held-out MSE, corrected over all pairs within a dataset "
            f"(Holm 1979). Intervals for the mean error came from {RESAMPLES:,} bootstrap "
            "resamples of subjects. Random-effects Bayesian model selection (Stephan et al. 2009; "
            "Rigoux et al. 2014) used held-out Gaussian log-likelihoods with the training MSE as "
            "the variance, scaled to each subject's effective number of trials, which was derived "
            "from the lag-1 autocorrelation of the best model's held-out residuals."
        )
    return " ".join(sentences)


def methods(run: Run) -> Section:
    """The paragraph, the models with their sources, and the references."""
    models = pd.DataFrame(
        [(model.name, model.summary, model.citation) for model in run.models.values()],
        columns=["Model", "Description", "Source"],
    )
    return Section("Methods", [methods_paragraph(run), Table("Models", models), *_REFERENCES])
