import shutil

import numpy as np
import pandas as pd
import pytest
import rdata
from numpy.testing import assert_array_equal
from scipy.io import loadmat

from problearn.data.public.catalog import (
    PAPER_DATASETS,
    PUBLIC_DATASETS,
    list_datasets,
    load_public,
)
from problearn.data.public.datasets.piray2019 import VKF_FITS
from problearn.data.public.download import fetch
from problearn.data.table.options import TableOptions
from problearn.data.table.reader import read_table
from problearn.errors import InputError
from problearn.paper.published_fits import published_files, published_fits


def test_listing_needs_no_files():
    listed = list_datasets().set_index("name")
    assert list(listed.index) == list(PUBLIC_DATASETS)
    assert listed.subjects[list(PAPER_DATASETS)].sum() == 117
    assert "non-commercial" in listed.licence["zika2024"]
    assert listed.licence["khaw2017"] == "none stated"


def test_unknown_names_list_the_known_ones():
    with pytest.raises(InputError, match="khaw2017"):
        load_public("khaw")
    with pytest.raises(InputError, match="delta_rule"):
        published_fits("khaw2017", "delta")


def test_every_file_of_published_fits_matches_the_mirror(data_dir):
    assert len({fetch(file, data_dir=data_dir) for file in published_files().values()}) == 60
    fits = loadmat(fetch(VKF_FITS, data_dir=data_dir), simplify_cells=True)["cbm"]["output"]
    assert fits["parameters"].shape == (44, 7)


def test_a_mirror_of_the_papers_repository_serves_its_datasets(data_dir, tmp_path):
    shutil.copytree(
        data_dir / "data/GallistelPsychSci2014", tmp_path / "data/GallistelPsychSci2014"
    )
    assert len(load_public("gallistel2014", data_dir=tmp_path).subjects) == 10
    with pytest.raises(InputError, match=r"piraylab.*is missing. Copy it from https://"):
        load_public("piray2025", data_dir=tmp_path)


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


@pytest.mark.parametrize("name", [*PAPER_DATASETS, "foucault2024_pilot"])
def test_aligned_datasets_pass_as_tables(data_dir, name):
    data = read_table(load_public(name, data_dir=data_dir).to_frame())
    if name == "gallistel2014":
        # One subject there gives a row's own outcome no weight, and is named for it.
        assert "subject(s) '7' look as if" in data.timing
    else:
        assert "are enough to confirm" in data.timing
    assert data.notes == ()


def test_published_fits_are_exact(data_dir):
    fits = published_fits("khaw2017", "hgf", data_dir=data_dir)
    raw = pd.read_csv(data_dir / "results/cv_MSE/K_cv_paras_HGF.csv", engine="pyarrow")
    assert fits.parameters.shape == (11, 10, 3)
    assert_array_equal(fits.parameters[4], raw[raw.subject_idx == 4].iloc[:, 1:])
    assert np.isnan(fits.test_mse).sum() == 1


@pytest.mark.parametrize(
    ("name", "subjects", "trials", "ones", "responses", "chose_1"),
    [
        ("zika2024", 40, 24_978, 12_379, 24_978 - 40 * 3 * 3, None),
        ("mancini2022", 35, 44_200, 21_283, 2_104, None),
        ("piray2019", 44, 21_120, 10_560, 21_120, 10_693),
        ("piray2025", 73, 11_680, 6_278, 11_680 - 36, 5_937),
    ],
)
def test_counts(data_dir, name, subjects, trials, ones, responses, chose_1):
    data = load_public(name, data_dir=data_dir)
    assert (len(data.subjects), len(data.outcome), data.outcome.sum()) == (subjects, trials, ones)
    assert np.isfinite(data.responses).sum() == responses
    assert (np.nansum(data.responses) if data.has_choices else None) == chose_1


@pytest.mark.parametrize("aligned", [True, False])
def test_zika_is_shifted_within_cues_under_any_protocol(data_dir, aligned):
    folder = data_dir / "ozika/aversive-learning-losartan-zika2023/data"
    raw = rdata.read_rda(folder / "p3_full_data_for_stanfit_cue2.RData")
    frame = load_public("zika2024", data_dir=data_dir, aligned=aligned).to_frame()
    stream = frame.query("subject == '4' and condition == 'visit2' and cue == 'stable-low'")
    count = raw["nObserved"][1, 3]
    assert_array_equal(stream.outcome, raw["O"][1, 3, :count])
    assert_array_equal(stream.estimate, [*raw["V"][1, 3, 1:count], np.nan])
    groups = frame.groupby("subject", sort=False).group.first()
    assert_array_equal(groups == "losartan", raw["gid"] == 2)


@pytest.mark.parametrize("name", ["zika2024", "mancini2022"])
def test_ratings_lie_on_their_scale_and_reach_its_ends(data_dir, name):
    data = load_public(name, data_dir=data_dir)
    ratings, scale = data.estimate[np.isfinite(data.estimate)], data.scale
    steps = scale.nearest(ratings)
    np.testing.assert_allclose(scale.low + steps * scale.step, ratings, atol=1e-12)
    assert len(set(steps)) > 0.95 * scale.size and (steps.min(), steps.max()) == (0, scale.size - 1)


def test_mancinis_ratings_and_truth_are_of_the_next_outcome(data_dir):
    frame = load_public("mancini2022", data_dir=data_dir).to_frame()
    assert frame.estimate.corr(frame.true_probability) == pytest.approx(0.44, abs=0.005)
    following = frame.groupby(["subject", "session"]).outcome.shift(-1)
    shares = following.groupby(frame.true_probability.round(2)).mean()
    np.testing.assert_allclose(shares, shares.index, atol=0.05)


def test_piray2019_agrees_with_the_files_own_record_of_each_trial(data_dir):
    path = data_dir / "payampiray/piray_etal_2019_JNeurosci/data/xseqdata.mat"
    records = loadmat(path, simplify_cells=True)["xseqdata"]
    go, win, happy, reward, percent = (
        np.concatenate([each[name] for each in records])
        for name in ("go", "win", "happy", "reward", "pseq")
    )
    frame = load_public("piray2019", data_dir=data_dir).to_frame()
    assert_array_equal(frame.choice, go)
    assert_array_equal(frame.outcome, go == win)
    assert_array_equal(frame.cue.str.startswith("happy"), happy)
    assert_array_equal(frame.cue.str.endswith("reward"), reward)
    assert_array_equal(frame.true_probability, percent / 100)


def test_piray2025s_conditions_are_what_they_are_called(data_dir):
    frame = load_public("piray2025", data_dir=data_dir).to_frame().query("subject == '9'")
    likelier = (frame.true_probability > 0.5).astype(int)
    misleading = (frame.outcome != likelier).groupby(frame.condition).mean()
    switches = likelier.groupby(frame.condition).agg(lambda each: each.diff().abs().sum())
    assert_array_equal(misleading, np.where(misleading.index.str.endswith("noisy"), 0.25, 0.125))
    assert switches.filter(like="stable").max() < switches.filter(like="volatile").min()
