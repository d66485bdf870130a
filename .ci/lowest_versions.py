"""Print each of pyproject.toml's requirements for users, pinned to its declared minimum."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
for requirement in project["dependencies"] + project["optional-dependencies"]["cluster"]:
    name, minimum = requirement.split(">=")
    print(f"{name}=={minimum}")
