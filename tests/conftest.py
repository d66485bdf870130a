import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    """A local mirror of the public datasets. Tests never download them."""
    mirror = os.environ.get("PROBLEARN_DATA")
    if not mirror:
        pytest.skip("needs the public datasets: set PROBLEARN_DATA to a local mirror")
    return Path(mirror)
