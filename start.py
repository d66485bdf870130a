"""Run problearn from this checkout, after setting up a virtual environment in .venv if needed.

python start.py run simulated     any problearn command
python start.py test              the tests; further arguments go to pytest
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def set_up(for_tests):
    """Install the package, unless this same pyproject.toml was installed before."""
    recipe = (ROOT / "pyproject.toml").read_bytes()
    marker = ENVIRONMENT / ("installed-dev" if for_tests else "installed")
    if marker.exists() and marker.read_bytes() == recipe:
        return
    print(f"Setting up {ENVIRONMENT}. This takes a minute or two, once.", file=sys.stderr)
    if not any(ENVIRONMENT.glob("installed*")):
        venv.create(ENVIRONMENT, with_pip=True)
    install = "pip", "install", "--quiet", "--disable-pip-version-check", "--editable"
    if subprocess.call([PYTHON, "-m", *install, ".[dev]" if for_tests else "."], cwd=ROOT):
        sys.exit("The installation failed. See pip's message above.")
    marker.write_bytes(recipe)


def main(arguments):
    if sys.version_info[:2] < (3, 15):  # noqa: UP036
        sys.exit("problearn needs Python 3.15 or later.")
    testing = arguments[:1] == ["test"]
    set_up(testing)
    if testing:
        return subprocess.call([PYTHON, "-m", "pytest", *arguments[1:]], cwd=ROOT)
    return subprocess.call([PYTHON, "-m", "problearn", *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
