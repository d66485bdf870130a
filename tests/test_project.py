"""The docs' examples run, and the code keeps to its layers."""

import ast
import doctest
import importlib
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import command

import problearn

ROOT = Path(__file__).parents[1]
PACKAGE = Path(problearn.__file__).parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
SOURCES = sorted(path for path in PACKAGE.rglob("*.py") if not path.name.startswith("__"))
LAYERS = [
    *("cli", "report", "paper", "analysis", "workflows"),
    *("runs", "fitting", "compiler", "models", "data"),
]
# Blocks marked sh or py need more than an empty folder, such as a cluster, and are not run.
BLOCK = re.compile(r"^```(python|bash)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text(path):
    return path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(text(page))], ids=lambda page: page.name
)
def test_the_examples_on_a_page_run(page, request):
    """A Python block that starts with a file's name is that file. The others share a script."""
    blocks, script = BLOCK.findall(text(page)), ""
    if any(f'"{name}"' in code for name in problearn.PUBLIC_DATASETS for _, code in blocks):
        request.getfixturevalue("data_dir")
    for code in (code for language, code in blocks if language == "python"):
        if file := re.match(r"# (\w+\.py)\n", code):
            Path(file[1]).write_text(code, encoding="utf-8")
        else:
            script += code
    Path("examples.py").write_text(script, encoding="utf-8")
    finished = [subprocess.run([sys.executable, "examples.py"], capture_output=True, text=True)]
    for code in (code for language, code in blocks if language == "bash"):
        for line in code.replace("\\\n", "").splitlines():
            finished.append(command(*shlex.split(line.partition(" > ")[0], comments=True)[1:]))
    assert [each.stderr for each in finished if each.returncode] == []


@pytest.mark.filterwarnings("ignore:There is no")
@pytest.mark.parametrize(
    "source", [path for path in SOURCES if ">>>" in text(path)], ids=lambda path: path.stem
)
def test_the_examples_in_docstrings_run(source):
    name = ".".join(source.relative_to(PACKAGE.parent).with_suffix("").parts)
    assert doctest.testmod(importlib.import_module(name)).failed == 0


def test_links_between_pages_lead_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", text(page))
    ]
    assert links and [pair for pair in links if not (pair[0].parent / pair[1]).exists()] == []


def test_the_reference_names_everything_public():
    reference = text(ROOT / "docs" / "api.md")
    assert all(hasattr(problearn, name) for name in problearn.__all__)
    assert [name for name in problearn.__all__ if f"`{name}" not in reference] == []


def test_imports_run_one_way():
    def depth(parts):
        return LAYERS.index(parts[0]) if parts and parts[0] in LAYERS else len(LAYERS)

    upward = [
        (source.name, node.module)
        for source in SOURCES
        for node in ast.walk(ast.parse(text(source)))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("problearn.")
        if depth(node.module.split(".")[1:]) < depth(source.relative_to(PACKAGE).parts)
    ]
    assert upward == []


def test_help_loads_no_numerical_library():
    finished = command("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "typer" in finished.stderr and "numpy" not in finished.stderr


def test_the_command_calls_only_the_public_api():
    inside = [
        (source.name, node.module)
        for source in (PACKAGE / "cli").glob("*.py")
        for node in ast.walk(ast.parse(text(source)))
        if isinstance(node, ast.ImportFrom) and re.match(r"problearn\.(?!cli)", node.module)
    ]
    assert inside == []
