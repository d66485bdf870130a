import os
from pathlib import Path

import pytest
from hypothesis import settings

import problearn
from problearn.data.public.catalog import PAPER_DATASETS
from problearn.models.catalog import PAPER_MODELS, RECOMMENDED

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# Tests change their working directory, so a relative path would stop pointing at the mirror.
if os.environ.get("PROBLEARN_DATA"):
    os.environ["PROBLEARN_DATA"] = str(Path(os.environ["PROBLEARN_DATA"]).resolve())


@pytest.fixture(scope="session")
def data_dir():
    """A local mirror of the public datasets. Tests never download them."""
    mirror = os.environ.get("PROBLEARN_DATA")
    if not mirror:
        pytest.skip("needs the public datasets: set PROBLEARN_DATA to a local mirror")
    return Path(mirror)


@pytest.fixture(autouse=True)
def _own_working_directory(tmp_path, monkeypatch):
    """Runs without --out write below the working directory."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def paper_run(data_dir, tmp_path_factory):
    """The paper's datasets and Foucault's pilot, under the standard protocol."""
    folder = tmp_path_factory.mktemp("paper")
    datasets = [*PAPER_DATASETS, "foucault2024_pilot"]
    models = [*PAPER_MODELS, "bocpd", "constant", "hmm_prior", "leaky_beta", *RECOMMENDED]
    return problearn.run(datasets, models, out=folder, data_dir=data_dir)
