"""What is written as CSV reads back as it was, and never as a formula."""

import csv
import io

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from problearn.text import write_csv

labels = st.text('ab7 ,;"\n\r\t=+-@é学', max_size=5)


@given(st.lists(st.tuples(labels, st.floats(), st.integers(-(2**60), 2**60), st.booleans())))
def test_cells_survive_a_round_trip(rows):
    frame = pd.DataFrame(rows, columns=["=label", "x,y", "count", "count"])
    write_csv(frame, stream := io.StringIO())
    header, *found = csv.reader(io.StringIO(stream.getvalue(), newline=""))
    assert header == ["'=label", "x,y", "count", "count"] and len(found) == len(rows)
    for (label, number, count, flag), cells in zip(rows, found):
        assert cells[0].removeprefix("'") == label
        assert not cells[0].lstrip().startswith(("=", "@"))
        assert cells[1] == "" if number != number else float(cells[1]) == number
        assert cells[2:] == [str(count), str(flag)]
