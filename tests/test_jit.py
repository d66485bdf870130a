"""A read-only install, used by someone who has no writable home."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import problearn

# Root can write anywhere. In its place is a user who can read as much, so as to find Python.
AS_NOBODY = [
    *("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"),
    *("--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"),
]
PRELUDE = """
import os, problearn
assert problearn.__file__.startswith(os.environ["HOME"])
"""
PREDICT = """
import numba, pandas
found = problearn.predict("bocpd", pandas.DataFrame({"outcome": [1]}), {"hazard": 0.1})
assert abs(found["model_estimate"][0] - 2 / 3) < 0.02
assert numba.config.CACHE_DIR == os.environ.get("NUMBA_CACHE_DIR", "")
"""
IMPORT_EVERYTHING = """
import importlib, pkgutil
for module in pkgutil.walk_packages(problearn.__path__, "problearn."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
"""


@pytest.fixture
def python(tmp_path):
    """Runs code with a copy of the package in a read-only home, and further variables."""
    home = tmp_path / "home"
    package, ignore = Path(problearn.__file__).parent, shutil.ignore_patterns("__pycache__")
    shutil.copytree(package, home / "problearn", ignore=ignore)
    folders = [home, *home.glob("**/")]
    for folder in folders:
        folder.chmod(0o555)

    def run(code, **variables):
        user = AS_NOBODY if os.getuid() == 0 else []
        variables |= {"HOME": home, "PYTHONPATH": home, "PATH": os.environ["PATH"]}
        subprocess.run([*user, sys.executable, "-c", PRELUDE + code], env=variables, check=True)

    yield run
    for folder in folders:
        folder.chmod(0o755)


def writable(name):
    Path(name).mkdir()
    Path(name).chmod(0o777)
    return Path(name).resolve()


def test_compiled_code_goes_to_problearns_cache(python):
    cache = writable("cache")
    python(PREDICT, PROBLEARN_CACHE=cache)
    assert any(cache.rglob("bocpd*.nbc"))


def test_the_users_own_folder_for_numba_comes_first(python):
    cache, own = writable("cache"), writable("own")
    python(PREDICT, PROBLEARN_CACHE=cache, NUMBA_CACHE_DIR=own)
    assert any(own.rglob("bocpd*.nbc")) and not any(cache.rglob("*.nbc"))


def test_no_cache_is_needed(python):
    python(PREDICT)


def test_every_module_loads(python):
    """One that says ``njit(cache=True)``, and not ``cached_njit()``, fails here."""
    python(IMPORT_EVERYTHING)
