"""What the columns of an events file mean."""

from collections.abc import Iterable, Mapping

from problearn.text import defused
from problearn.workflows.regressors.export import SCORED
from problearn.workflows.regressors.variables import ESTIMATE, ESTIMATE_BEFORE

_GIVEN = {
    "onset": "When the trial's event began, as the table gave it.",
    "duration": "How long the event lasted; 0 if the table had no durations.",
    SCORED: "The rating given after this trial's outcome, as a probability of outcome 1.",
    "fold": "The fold whose fit gave the model's values; 0 is the fit to all trials.",
}
_VARIABLES = {
    ESTIMATE: "The estimate of the probability of outcome 1, after this trial's outcome.",
    ESTIMATE_BEFORE: "The estimate of the probability of outcome 1, before this trial's outcome.",
    "surprise_after": "Minus the log of the probability given to this trial's outcome, in nats.",
    "choice_probability_before": "The probability of choosing 1, given the earlier choices.",
}
_SCORES = {"mse": "least squares", "likelihood": "maximum likelihood"}


def sidecar(
    columns: Iterable[str], variables: Mapping[str, tuple[str, str]], score: str, held_out: bool
) -> dict[str, dict[str, str]]:
    """A description of each column. `variables` gives the model and variable behind some."""
    fitted = f"{_SCORES[score]} to the subject's {'other folds' if held_out else 'trials'}"
    described = {}
    for column in columns:
        text = _GIVEN.get(column, "A column of the data that were fitted.")
        if column in variables:
            model, name = variables[column]
            words, _, when = name.replace("_", " ").rpartition(" ")
            meaning = _VARIABLES.get(
                name, f"The model's {words}, known {when} this trial's outcome."
            )
            text = f"{meaning} From problearn's model {model}, fitted by {fitted}."
        units = {"Units": "s"} if column in ("onset", "duration") else {}
        described[str(defused(column))] = {"Description": text, **units}
    return described
