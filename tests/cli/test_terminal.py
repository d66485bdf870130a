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
