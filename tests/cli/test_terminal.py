"""Tables in the terminal."""

import pandas as pd

from problearn.cli.terminal import show


def test_every_kind_of_missing_value_is_an_empty_cell(capsys):
    columns = {
        "a": pd.array([7, None]),
        "b": [0.126, None],
        "c": pd.Series([None, "x"], dtype=object),
    }
    show(pd.DataFrame(columns), digits=".2f")
    assert [line.split() for line in capsys.readouterr().out.splitlines()[-2:]] == [
        ["7", "0.13"],
        ["x"],
    ]


def test_true_and_false_are_yes_and_no(capsys):
    show(pd.DataFrame({"identified": [True, False], "count": [1, 0]}))
    assert capsys.readouterr().out.split()[-4:] == ["yes", "1", "no", "0"]
