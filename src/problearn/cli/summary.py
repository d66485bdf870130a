"""What the terminal says of a finished run."""

import problearn
from problearn.cli.terminal import say, show

_HEADINGS = {
    "likelihood": {
        "cv_loss": "held-out loss",
        "subjects_best": "subjects best",
        "ruled_out": "ruled out",
        "train_loss": "training loss",
    },
    "mse": {
        "cv_mse": "CV-MSE",
        "subjects_best": "subjects best",
        "ruled_out": "ruled out",
        "train_mse": "training MSE",
    },
}


def print_summary(result: problearn.Run) -> None:
    for name in result.datasets:
        _print_dataset(result, name)
    for note in result.notes:
        say(note)


def _print_dataset(result: problearn.Run, name: str) -> None:
    dataset = result.datasets[name]
    subjects = f"{len(dataset.subjects):,} subject{'s' * (len(dataset.subjects) != 1)}"
    pooled = ", pooled" if result.settings.pooling == "group" else ""
    say(f"{dataset.title}: {subjects}, {result.settings.protocol} protocol{pooled}")
    for score, finding in problearn.findings(result, name).items():
        say()
        say(finding)
        _print_board(result, name, score)
    for paragraph in problearn.effect_findings(result, name):
        say()
        say(paragraph)
    say()
    for sentence in filter(
        None, (*problearn.cautions(result, name), dataset.timing, *dataset.notes)
    ):
        say(sentence)
    say()


def _print_board(result: problearn.Run, name: str, score: str) -> None:
    board = result.board(name, score)
    headings = {"model": "model", **_HEADINGS[score], "free_parameters": "parameters"}
    if board["failed_folds"].any():
        headings["failed_folds"] = "failed folds"
    verdicts = board["ruled_out"].astype(object)
    show(board.assign(ruled_out=verdicts.where(board["subjects_ranked"] > 0)), headings, "#.4g")
