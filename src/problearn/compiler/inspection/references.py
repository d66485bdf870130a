"""What a piece of Python code refers to, for tracing it and for noticing edits."""

import dis
import types
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from problearn.models.declaration import Declaration, Model, Response, SessionModel, Stage
from problearn.models.error_messages import is_library, location

BASES = (object, Declaration, Model, SessionModel, Stage, Response)


def code_objects(code: types.CodeType) -> Iterator[types.CodeType]:
    """The code and that of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from code_objects(constant)


@lru_cache(maxsize=4096)
def is_own(filename: str | None, module: str, package: str) -> bool:
    """Whether code was written along with a model from `package`, and is not a library's."""
    return module.partition(".")[0] == package or bool(filename and not is_library(filename))


@lru_cache(maxsize=4096)
def _names(code: types.CodeType) -> tuple[set[str], set[str]]:
    """The globals that the code uses, and all its names, attributes included."""
    codes = list(code_objects(code))
    steps = (each for inner in codes for each in dis.get_instructions(inner))
    used = {each.argval for each in steps if each.opname.endswith(("_GLOBAL", "LOAD_NAME"))}
    return used, {name for inner in codes for name in inner.co_names}


def names_in(function: types.FunctionType) -> set[str]:
    """The globals and attributes that the function's code mentions."""
    return _names(function.__code__)[1]


def referents(function: types.FunctionType, package: str) -> dict[str, Any]:
    """The globals, closed-over variables and members of its author's modules that it names."""
    names, attributes = _names(function.__code__)
    found = {name: function.__globals__[name] for name in names & function.__globals__.keys()}
    cells = zip(function.__code__.co_freevars, function.__closure__ or ())
    found |= {name: cell.cell_contents for name, cell in cells if cell != types.CellType()}

    waiting, opened = sorted(found), set()
    while waiting:
        name = waiting.pop()
        module = found[name]
        if not isinstance(module, types.ModuleType) or module in opened:
            continue
        if is_own(location(module), module.__name__, package):
            opened.add(module)
            for member in sorted(attributes):
                if hasattr(module, member):
                    found[f"{name}.{member}"] = getattr(module, member)
                    waiting.append(f"{name}.{member}")
    return dict(sorted(found.items()))


def own_functions(declaration: type) -> list[types.FunctionType]:
    """A model's methods, and the helpers that they call, however indirectly."""
    package = declaration.__module__.partition(".")[0]
    functions, seen = [], set(map(id, BASES))
    waiting: list[Any] = [declaration]
    while waiting:
        value = waiting.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, type):
            waiting += [*value.__bases__, *vars(value).values()]
        elif isinstance(value, staticmethod | classmethod | property):
            waiting.append(value.fget if isinstance(value, property) else value.__func__)
        elif isinstance(value, types.FunctionType):
            module = value.__module__ or ""
            ours = module.startswith("problearn.models.")
            if ours or is_own(value.__code__.co_filename, module, package):
                functions.append(value)
                waiting += referents(value, package).values()
    return functions
