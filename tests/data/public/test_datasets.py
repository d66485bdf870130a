import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.io import loadmat

from problearn.data.public.catalog import PUBLIC_DATASETS, list_datasets, load_public
from problearn.data.public.download import fetch, registry
from problearn.data.table.options import TableOptions
from problearn.data.table.reader import read_table
from problearn.errors import InputError
from problearn.paper.published_fits import published_fits


def test_listing_needs_no_files():
    listed = list_datasets().set_index("name")
    assert list(listed.index) == list(PUBLIC_DATASETS)
    assert listed.drop("foucault2024_pilot").subjects.sum() == 117


def test_unknown_names_list_the_known_ones():
    with pytest.raises(InputError, match="khaw2017"):
        load_public("khaw")
    with pytest.raises(InputError, match="delta_rule"):
        published_fits("khaw2017", "delta")


def test_every_pinned_file_matches_the_mirror(data_dir):
    assert len([fetch(path, data_dir=data_dir) for path in registry()]) == 66


@pytest.mark.parametrize(
    ("name", "study"), [("foucault2024", "ada-learn"), ("foucault2024_pilot", "ada-prob")]
)
def test_foucault_agrees_with_the_files_own_keys(data_dir, name, study):
    folder = data_dir / f"data/Foucault_Meyniel_2024/structured-dataset/{study}_study"
    raw = pd.read_csv(folder / "data_outcome-level.csv", engine="pyarrow")
    raw = raw[raw.task == "ada-prob"]
    frame = load_public(name, data_dir=data_dir).to_frame()
    assert_array_equal(frame.subject.astype(int), (raw.subject != raw.subject.shift()).cumsum())
    assert_array_equal(frame.session.astype(int), raw.session_idx + 1)
    assert_array_equal(frame.trial, raw.outcome_idx + 1)
    assert_array_equal(frame.iloc[:, 3:], raw[["outcome", "estimate", "hidden_parameter"]])


def test_gallistel_agrees_with_the_files_own_keys(data_dir):
    raw = loadmat(data_dir / "data/GallistelPsychSci2014/Data.mat")["Data1"]
    frame = load_public("gallistel2014", data_dir=data_dir).to_frame()
    assert_array_equal(frame.drop(columns="trial").astype(float), raw[:, [1, 2, 3, 4, 8]])


def test_khaw_is_shifted_within_sessions(data_dir):
    raw = pd.read_csv(data_dir / "data/Khaw_2017_Data/phats.txt", sep="\t", header=None)
    frame = load_public("khaw2017", data_dir=data_dir).to_frame()
    session = frame[(frame.subject == "3") & (frame.session == "4")]
    np.testing.assert_allclose(session.estimate, raw[23].shift(-1))
    assert frame.estimate.count() == 110 * 998


def test_khaws_rows_as_a_table_are_stopped_until_the_timing_is_stated(data_dir):
    frame = load_public("khaw2017", data_dir=data_dir, aligned=False).to_frame()
    with pytest.raises(InputError, match="--timing before"):
        read_table(frame)
    stated = read_table(frame, TableOptions(timing="before"))
    assert_array_equal(stated.estimate, load_public("khaw2017", data_dir=data_dir).estimate)


@pytest.mark.parametrize("name", PUBLIC_DATASETS)
def test_aligned_datasets_pass_as_tables(data_dir, name):
    data = read_table(load_public(name, data_dir=data_dir).to_frame())
    assert "are enough to confirm" in data.timing
    assert data.notes == ()


def test_published_fits_are_exact(data_dir):
    fits = published_fits("khaw2017", "hgf", data_dir=data_dir)
    raw = pd.read_csv(data_dir / "results/cv_MSE/K_cv_paras_HGF.csv", engine="pyarrow")
    assert fits.parameters.shape == (11, 10, 3)
    assert_array_equal(fits.parameters[4], raw[raw.subject_idx == 4].iloc[:, 1:])
    assert np.isnan(fits.test_mse).sum() == 1
