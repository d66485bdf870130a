"""Routing all that a symbol cannot intercept in a user's functions through the gate.

Python tells an object when it is added or compared, but not when it is the subject of ``is``,
``match`` or a library's test of its type. So while a model is traced, its functions run as
recompiled from their source, with those steps handed to a `Gate`.
"""

import __future__

import ast
import builtins
import dis
import linecache
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType

from problearn.compiler.graph.symbols import NotCompilable
from problearn.compiler.inspection.references import code_objects, names_in, referents
from problearn.compiler.tracing.gate import Gate

# A constant that stands for the gate until the code is compiled, so that no global is needed.
_GATE = "<the gate>"
_REVEALING_ATTRIBUTES = frozenset({"__class__", "dtype", "itemsize", "nbytes", "flat", "base"})
_HARMLESS_BUILTINS = frozenset(
    {"abs", "all", "any", "bool", "dict", "enumerate", "float", "int", "len", "list", "max", "min"}
    | {"pow", "range", "reversed", "sorted", "sum", "super", "tuple", "zip"}
)


@contextmanager
def routed_through(gate: Gate, functions: list[FunctionType]) -> Iterator[None]:
    """Swap the functions' code for the while. On ordinary numbers it does what it did."""
    originals = {function: function.__code__ for function in functions}
    try:
        for function, code in originals.items():
            if rewritten := _rewritten(function):
                function.__code__ = _with_gate(rewritten, gate)
            elif not _plain_arithmetic(function):
                raise NotCompilable(
                    f"the source of {code.co_name}() cannot be read, or has changed since it was "
                    "loaded; put the model in a file, and load it again"
                )
            gate.own.update(code_objects(function.__code__))
        yield
    finally:
        for function, code in originals.items():
            function.__code__ = code


def _through(method: str, node: ast.expr) -> ast.expr:
    function = ast.Attribute(ast.Constant(_GATE), method, ast.Load())
    return ast.copy_location(ast.Call(function, [node], []), node)


def _is_none(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant | ast.MatchSingleton) and node.value is None


class _Router(ast.NodeTransformer):
    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        match node:
            case ast.Call():
                node.func = _through("callee", node.func)
            case ast.Subscript():
                node.value = _through("indexed", node.value)
            case ast.Attribute() if node.attr in _REVEALING_ATTRIBUTES:
                node.value = _through("inspected", node.value)
            case ast.Compare() if any(isinstance(each, ast.Is | ast.IsNot) for each in node.ops):
                # No number is None, traced or not.
                if len(node.ops) > 1 or not any(map(_is_none, [node.left, *node.comparators])):
                    node.left = _through("identified", node.left)
                    node.comparators = [_through("identified", each) for each in node.comparators]
            case ast.Match():
                parts = (part for case in node.cases for part in ast.walk(case.pattern))
                by_type = ast.MatchClass | ast.MatchSingleton
                if any(isinstance(part, by_type) and not _is_none(part) for part in parts):
                    node.subject = _through("inspected", node.subject)
        return node


def _rewritten(function: FunctionType) -> CodeType | None:
    """None unless the source at hand compiles to exactly the code that the function has."""
    code = function.__code__
    linecache.checkcache(code.co_filename)
    source = "".join(linecache.getlines(code.co_filename, function.__globals__))
    flags = code.co_flags & __future__.annotations.compiler_flag
    for by_statement in (False, True):
        if found := _translations(source, code.co_filename, flags, by_statement).get(code):
            return found
    return None


@lru_cache(maxsize=32)
def _translations(
    source: str, filename: str, flags: int, by_statement: bool
) -> dict[CodeType, CodeType]:
    """The rewritten code for each piece of a source. A notebook compiles a statement at a time."""
    found: dict[CodeType, CodeType] = {}
    flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    with suppress(SyntaxError), warnings.catch_warnings(action="ignore"):
        plain = ast.parse(source).body
        routed = ast.fix_missing_locations(_Router().visit(ast.parse(source))).body
        parts = [slice(at, at + 1) for at in range(len(plain))] if by_statement else [slice(None)]
        for part in parts:
            trees = ast.Module(plain[part], []), ast.Module(routed[part], [])
            codes = (compile(tree, filename, "exec", flags, True) for tree in trees)
            pairs = zip(*map(code_objects, codes))
            found |= {old: new for old, new in pairs if _position(old) == _position(new)}
    return found


def _position(code: CodeType) -> tuple[str, int]:
    return code.co_qualname, code.co_firstlineno


def _with_gate(code: CodeType, gate: Gate) -> CodeType:
    def filled(constant: object) -> object:
        if isinstance(constant, CodeType):
            return _with_gate(constant, gate)
        return gate if isinstance(constant, str) and constant == _GATE else constant

    return code.replace(co_consts=tuple(map(filled, code.co_consts)))


def _plain_arithmetic(function: FunctionType) -> bool:
    """Whether code without a source, as typed at a prompt, has no need of the gate."""
    if function.__code__.co_filename == "<string>" and function.__name__.startswith("__"):
        return True  # It is generated, as for a dataclass.
    codes = code_objects(function.__code__)
    steps = [each for code in codes for each in dis.get_instructions(code)]
    named = {each.argval for each in steps if each.opname == "LOAD_GLOBAL"}

    def harmless(value: object) -> bool:
        if isinstance(value, ModuleType):
            return value is math or value.__name__ == "problearn"
        home = getattr(value, "__module__", None) or type(value).__module__
        ours = home.startswith("problearn.") or home in ("math", function.__module__)
        return ours or (home == "builtins" and not callable(value))

    return (
        not any(each.opname in ("IS_OP", "MATCH_CLASS", "IMPORT_NAME") for each in steps)
        and not _REVEALING_ATTRIBUTES & names_in(function)
        and named & vars(builtins).keys() <= _HARMLESS_BUILTINS
        and all(map(harmless, referents(function, "").values()))
    )
