"""What holds for every dataset, and for one that another package offers."""

import hashlib
import re
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import problearn
from problearn.data.public.catalog import PUBLIC_DATASETS, find_dataset, load_public
from problearn.errors import InputError


@pytest.fixture(scope="module", params=PUBLIC_DATASETS)
def data(request, data_dir):
    return load_public(request.param, data_dir=data_dir)


def test_it_is_credited_pinned_and_of_the_size_listed(data):
    source = find_dataset(data.name)
    assert source.credit and source.description and source.credit in data.citation
    assert source.address.startswith("https://")
    assert "github" not in source.address or re.search(r"/[0-9a-f]{40}/", source.address)
    assert (len(data.subjects), *data.typical_size) == source.size


def test_responses_follow_the_outcomes_seen_and_not_the_next(data):
    """A coarse guard against responses that are reversed, or moved up a row too many."""
    streams, _ = data.streams
    seen = np.roll(streams.outcome, 1) if data.has_choices else streams.outcome
    unseen, *recent = (np.roll(seen, lag) for lag in range(-1, 30))
    design = np.column_stack([unseen, *recent, np.ones(len(seen))])
    rows = np.isfinite(streams.responses)
    weights = np.linalg.lstsq(design[rows], streams.responses[rows])[0]
    assert weights[1:4].sum() > 0.03
    assert weights[1] > weights[0]


def test_ratings_are_within_their_scale(data):
    scale = data.response_scale
    assert scale.low - 1e-9 <= np.nanmin(data.responses) < np.nanmax(data.responses)
    assert np.nanmax(data.responses) <= scale.high + 1e-9


TABLE = b"""subject,session,cue,outcome,estimate,stake
zoe,b,x,1,0.1,5
amy,a,x,0,0.2,6
zoe,b,y,0,0.3,7
zoe,a,x,1,0.4,8
zoe,b,x,0,0.5,9
"""
MODULE = f"""
import pandas as pd
from problearn.data.public.declaration import PublicDataset

DATASET = PublicDataset(
    description="A lab's trials", credit="A lab", licence="CC0", address="http://127.0.0.1/v1",
    files={{"trials.csv": ({hashlib.sha256(TABLE).hexdigest()!r}, {len(TABLE)})}},
    read=pd.read_csv, size=(2, 1, 1), timing="before",
)
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(target):
        (tmp_path / "lab_data.py").write_text(MODULE)
        (info := tmp_path / "lab_data-1.dist-info").mkdir()
        (info / "METADATA").write_text("Name: lab_data\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[problearn.datasets]\nlab2026 = {target}\n")
        (tmp_path / "lab2026").mkdir()
        (tmp_path / "lab2026/trials.csv").write_bytes(TABLE)
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setenv("PROBLEARN_DATA", str(tmp_path))

    yield install
    sys.modules.pop("lab_data", None)


def test_an_installed_dataset_is_listed_numbered_and_aligned(install):
    install("lab_data:DATASET")
    assert problearn.list_datasets().iloc[-1][["name", "licence"]].tolist() == ["lab2026", "CC0"]
    frame = problearn.load_data("lab2026").to_frame()
    assert frame.subject.tolist() == list("11112") and frame.session.tolist() == list("bbbaa")
    assert frame.trial.tolist() == [1, 2, 3, 1, 1] and frame.stake.tolist() == [5, 7, 9, 8, 6]
    assert_array_equal(frame.estimate, [0.5, *[np.nan] * 4])


@pytest.mark.parametrize(
    ("target", "cause"), [("lab_data:pd", "not a problearn"), ("lab_data:GONE", "AttributeError")]
)
def test_a_broken_installed_dataset_says_why(install, target, cause):
    install(target)
    with pytest.raises(InputError, match=f"lab2026.*{cause}"):
        problearn.load_data("lab2026")
