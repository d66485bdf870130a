"""What the terminal says of a finished run."""

import problearn
from problearn.cli.terminal import say, show


def print_summary(result: "problearn.Run") -> None:
    for name in result.datasets:
        _print_leaderboard(result, name)
    for note in result.notes:
        say(note)


def _print_leaderboard(result: "problearn.Run", name: str) -> None:
    from problearn.text import counted, listing

    dataset = result.datasets[name]
    board = result.leaderboard[result.leaderboard["dataset"] == name]
    pooled = ", pooled" if result.settings.pooling == "group" else ""
    say(
        f"{dataset.title}: {counted(len(dataset.subjects), 'subject')}, "
        f"{result.settings.protocol} protocol{pooled}"
    )
    headings = {
        "model": "model",
        "cv_mse": "CV-MSE",
        "subjects_best": "subjects best",
        "train_mse": "training MSE",
        "free_parameters": "parameters",
    }
    if board["failed_folds"].any():
        headings["failed_folds"] = "failed folds"
    show(board, headings, "#.4g")
    if unranked := list(board.loc[board["subjects_ranked"] == 0, "model"]):
        say(f"Not ranked, for want of complete fits: {', '.join(unranked)}.")
    if excluded := result.excluded(name):
        say(
            f"Left out of the ranking, as some model has no complete fit for them: "
            f"{listing(excluded)}."
        )
    for sentence in filter(None, (dataset.timing, *dataset.notes)):
        say(sentence)
    say()
