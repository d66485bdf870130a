"""Methods that follow a run's settings, as a paper's prose for the user to adapt."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from problearn.data.dataset import PAIRED_WITH_PREVIOUS, Dataset
from problearn.fitting.optimizers.local import DELAY_COST, NEAR_TIE
from problearn.report.findings import range_users
from problearn.report.labels import listed
from problearn.report.page import Section, Table
from problearn.report.sections import methods_statistics
from problearn.report.sections.by_dataset import DatasetView
from problearn.runs.results import ModelInfo, Run
from problearn.text import counted

_PUBLISHED = (
    "We followed the published protocol: the models and datasets that are in Chung & Meyniel "
    "(2025) had the equations, timing, bounds and alignment of their code."
)
_STANDARD = "Under the standard protocol, every model gave its estimate after each outcome."
_OPTIMIZERS = {
    "default": (
        "a fixed low-discrepancy sample of the parameters' ranges, followed by bounded "
        "Levenberg–Marquardt from its best points (or by a pattern search, where a model has no "
        "gradient)"
    ),
    "thorough": (
        "a large seeded low-discrepancy sample of the parameters' ranges, followed by bounded "
        "Levenberg–Marquardt (or a pattern search) from many of its best points"
    ),
    "quick": "a small fixed sample, followed by local refinement of its best point alone",
    "powell": "the best of 100 uniform random points, followed by Powell's bounded method",
}
_FOLDS = {
    "session": "holding out one session at a time",
    "sequence": "holding out together the sessions that shared an outcome sequence",
}
_RESPONSES = {
    "step": (
        "In the step response, the subject's aim followed the belief, distorted linearly in log "
        "odds, with a lag. The subject kept the previous rating, or moved with a probability that "
        "depended on its gap from the aim and on whether the previous rating had moved. A move "
        "landed on a step of the scale, with logistic noise around a point that depended on the "
        "gap and on the aim's last change, or anywhere in a lapse."
    ),
    "normal": (
        "In the normal response, ratings fell on the steps of the scale with independent Gaussian "
        "noise around the belief, distorted linearly in log odds, or anywhere in a lapse."
    ),
    "softmax": (
        "In the softmax response, the log odds of a choice were linear in those of the belief and "
        "in the previous choice, with a bias and a rate of lapses."
    ),
}
# Each is listed if the prose holds its key.
_REFERENCES = {
    "Chung & Meyniel": (
        "Chung & Meyniel (2025). Sophistication of human adaptive probability learning in dynamic "
        "environments. Proceedings of the Conference on Cognitive Computational Neuroscience."
    ),
    "Holm": (
        "Holm (1979). A simple sequentially rejective multiple test procedure. Scandinavian "
        "Journal of Statistics, 6, 65–70."
    ),
    "Rigoux": (
        "Rigoux, Stephan, Friston & Daunizeau (2014). Bayesian model selection for group studies – "
        "revisited. NeuroImage, 84, 971–985."
    ),
    "Stephan": (
        "Stephan, Penny, Daunizeau, Moran & Friston (2009). Bayesian model selection for group "
        "studies. NeuroImage, 46, 1004–1017."
    ),
    "Yuen": (
        "Yuen (1974). The two-sample trimmed t for unequal population variances. Biometrika, 61, "
        "165–170."
    ),
}


def _subjects_in_blocks(run: Run, dataset: str) -> int:
    """How many subjects have a session that is cut between folds."""
    data, folds = run.datasets[dataset], run.folds(dataset)
    starts = data.session_offsets[:-1]
    highest = np.maximum.reduceat(folds, starts)
    lowest = np.minimum.reduceat(np.where(folds > 0, folds, folds.max()), starts)
    return int(np.logical_or.reduceat(lowest < highest, data.subject_offsets[:-1]).sum())


def _timing(data: Dataset) -> str:
    if data.has_choices:
        return "Each choice preceded its trial's outcome, and was predicted from the earlier ones."
    if PAIRED_WITH_PREVIOUS in data.timing:
        return (
            "Reports that were given before their trial's outcome were compared with the model's "
            "estimate after the previous one."
        )
    return "Each report was paired with the outcome of its own trial, and taken to follow it."


def _dataset(view: DatasetView) -> Iterator[str]:
    data, (sessions, trials) = view.data, view.data.typical_size
    subjects = counted(len(data.subjects), "subject")
    if excluded := view.run.excluded(view.name, view.score):
        subjects += f", of whom {len(data.subjects) - len(excluded):,} were compared"
    equal = not (np.diff(data.subject_offsets, 2).any() or np.diff(data.session_offsets, 2).any())
    source = data.citation.replace("(", "").replace(")", "")
    yield (
        f"The dataset {data.title}{f' ({source})' if source else ''} held the "
        f"{'choices' if data.has_choices else 'probability reports'} of {subjects}, with "
        f"{'' if equal else 'a median of '}{counted(sessions, 'session')} of "
        f"{counted(trials, 'trial')} each."
    )
    yield _timing(data)
    if data.labels("cue") is not None:
        yield "Each cue had its own learner within a session, with shared parameters."
    if users := range_users(view.run, view.name):
        yield (
            f"The hidden probability was assumed to lie between {data.task.low:g} and "
            f"{data.task.high:g}, and this range was given to {listed(users)}."
        )


def _models(run: Run) -> Iterator[str]:
    models = run.all_models.values()
    names = listed(f"{m.name} ({m.citation})" if m.citation else m.name for m in models)
    yield (
        f"We fitted {counted(len(models), 'model')} with problearn {run.version} "
        f"(seed {run.settings.seed}), which extends the benchmark of Chung & Meyniel (2025): "
        f"{names}."
    )
    yield _PUBLISHED if run.settings.protocol == "published" else _STANDARD
    for model in models:
        if model.changes:
            yield f"We departed from the defaults of {model.name} as follows: {model.changes}."
        if model.varied:
            yield f"In {model.name}, {listed(model.varied)} took a value for each condition."


def _with_responses(run: Run) -> list[ModelInfo]:
    names = run.datasets if "likelihood" in run.scored_by else ()
    return [model for name in names for model in run.fits("likelihood", name).models.values()]


def _scores(run: Run) -> Iterator[str]:
    if "likelihood" in run.scored_by:
        responses = list(dict.fromkeys(model.response for model in _with_responses(run)))
        yield (
            "To identify the learner, each model was fitted to each subject by maximum likelihood "
            f"together with a response model ({listed(responses)}), which gave the probability of "
            "each response from the learner's belief and the subject's earlier responses."
        )
        yield from (_RESPONSES[name] for name in responses if name in _RESPONSES)
        yield "The loss was the mean negative log probability of a response, in nats."
    if "mse" in run.scored_by:
        yield (
            "To measure how well the outcomes alone predict the reports, each model was fitted to "
            "each subject by minimising the mean squared error (MSE) between estimates and reports."
        )
    yield "Trials without a response updated the model but were not scored."


def _fitting(run: Run) -> Iterator[str]:
    settings = run.settings
    yield from _scores(run)
    if any(model.free_parameters for model in run.all_models.values()):
        yield f"The search used {_OPTIMIZERS[settings.optimizer]}."
    if settings.optimizer != "powell" and any(each.has_delay for each in _with_responses(run)):
        yield (
            f"Among maxima of the likelihood within {NEAR_TIE / 2:g} nats of the highest, it "
            "favoured the one whose responses trailed or led the belief least, at "
            f"{DELAY_COST / 2:g} nats for each trial."
        )
    folds = _FOLDS.get(settings.folds, f"over up to {settings.folds} folds a subject")
    yield f"Models were cross-validated within subjects, {folds}."
    if blocked := sum(_subjects_in_blocks(run, name) for name in run.datasets):
        yield (
            f"For {counted(blocked, 'subject')}, the folds were instead contiguous blocks of "
            "trials within sessions."
        )
    if settings.pooling == "group":
        yield (
            "Parameters were shrunk toward a group prior estimated from the other subjects' "
            "unpooled fits, so subjects' errors are not quite independent, and tests over "
            "subjects are approximate."
        )


def _paragraphs(views: Sequence[DatasetView]) -> list[str]:
    run = views[0].run
    parts = [
        *map(_dataset, views),
        _models(run),
        _fitting(run),
        *methods_statistics.paragraphs(views),
    ]
    return list(filter(None, map(" ".join, parts)))


def methods_paragraph(run: Run) -> str:
    """What was done in a run and tested in its report, in the past tense and with citations.

    Blank lines separate the data, the models, the fitting and the statistics.
    """
    return "\n\n".join(_paragraphs([DatasetView(run, name) for name in run.datasets]))


def methods(views: Sequence[DatasetView]) -> Section:
    """The prose, the models with their sources, and the references."""
    models = pd.DataFrame(
        [(m.name, m.summary, m.citation) for m in views[0].run.all_models.values()],
        columns=["Model", "Description", "Source"],
    )
    prose = _paragraphs(views)
    cited = [text for key, text in _REFERENCES.items() if any(key in each for each in prose)]
    return Section("Text for a paper", [*prose, Table("Models", models), *cited])
