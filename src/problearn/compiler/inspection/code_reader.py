"""Reading all the code and data that a model can reach."""

import dis
import enum
import functools
import hashlib
import sys
import types
from collections import deque
from collections.abc import Iterator
from copy import copy
from typing import Any

import numpy as np

from problearn.compiler.graph.symbols import Symbol
from problearn.compiler.inspection.references import BASES, code_objects, is_own, referents
from problearn.models.declaration import Published
from problearn.models.error_messages import location
from problearn.models.parameter import Declared

_PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes, range, slice, enum.Enum)
_PACKAGING = ("__module__", "__doc__", "__dict__", "__weakref__", "__firstlineno__")
_OPAQUE_BUILTINS = frozenset({"open", "eval", "exec", "globals", "__import__"})


class NoFingerprint(Exception):
    """The model depends on something whose content cannot be read."""


class CodeReader:
    """Reads the code and data that belong with a model. A library's are known by name.

    What cannot be read raises `NoFingerprint` if the reader is strict, and is passed over if not.
    """

    def __init__(self, declaration: type, strict: bool = True, whole_modules: bool = True) -> None:
        self.whole_modules = whole_modules
        self.package, self.strict = declaration.__module__.partition(".")[0], strict
        # The objects are kept, so that their ids are not used again.
        self.seen: dict[int, tuple[int, object]] = {}
        #: The arrays that were read, which are described in full each time.
        self.arrays: list[np.ndarray] = []

    def describe(self, value: Any, name: str) -> Iterator[object]:
        """Plain values that together determine `value`, which the code knows as `name`."""
        if isinstance(value, (*_PLAIN, np.generic, np.dtype, Declared, Published)):
            yield repr(value)
        elif isinstance(value, Symbol):
            yield "symbol", value.index
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self.arrays.append(value)
            yield value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()
        elif not isinstance(value, tuple | frozenset) and id(value) in self.seen:
            yield "as before", self.seen[id(value)][0]
        else:
            if not isinstance(value, tuple | frozenset):
                self.seen[id(value)] = len(self.seen), value
            yield type(value).__name__
            for label, part in self.parts(value, name):
                yield from self.describe(part, label)
            yield "end"

    def parts(self, value: Any, name: str) -> list[tuple[str, Any]]:
        if library_name := self.library_name(value):
            return [(name, library_name)]
        if isinstance(value, types.FunctionType):
            own = (value.__code__, value.__defaults__, value.__kwdefaults__, vars(value))
            if self.strict:
                self.refuse_hidden_inputs(value)
            return [(name, own), *referents(value, self.package).items()]
        if isinstance(value, type):
            attributes = {key: item for key, item in vars(value).items() if key not in _PACKAGING}
            machinery = [key for key in attributes if key.startswith(("__", "_abc"))]
            kept = attributes.keys() - {key for key in machinery if not callable(attributes[key])}
            return [
                (name, value.__bases__),
                *((key, (key, attributes[key])) for key in sorted(kept)),
            ]
        return [(name, part) for part in self.contents(value, name)]

    def contents(self, value: Any, name: str) -> list[Any]:
        if isinstance(value, tuple | list | deque | np.ndarray):
            return list(value)
        if isinstance(value, set | frozenset):
            return sorted(value, key=repr)
        if isinstance(value, dict):
            return list(value.items())
        if isinstance(value, types.CodeType):
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
        if isinstance(value, types.ModuleType):
            return self.members(value) if self.whole_modules else []
        if isinstance(value, functools.partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, property):
            return [value.fget, value.fset]
        if isinstance(value, types.MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, types.SimpleNamespace):
            return [vars(value)]
        if hasattr(value, "__wrapped__"):
            return [value.__wrapped__]
        if hasattr(value, "__dict__") and not self.library_name(type(value)):
            return [type(value), vars(value)]
        if not self.strict:
            return []
        raise NoFingerprint(f"it uses {name}, a {type(value).__name__}, whose content is hidden")

    def members(self, module: types.ModuleType) -> list[Any]:
        """Any may be reached by getattr. Only those that the code names must be legible."""
        lenient = copy(self)
        lenient.strict, lenient.seen = False, dict(self.seen)
        named = sorted(item for item in vars(module).items() if not item[0].startswith("__"))
        return [repr(list(lenient.describe(named, module.__name__)))]

    def library_name(self, value: Any) -> tuple[str, ...] | None:
        """The name and version of something that a library offers by name."""
        if any(value is base for base in BASES):
            return (value.__name__,)
        if isinstance(value, np.ufunc):
            # np.frompyfunc marks its results so, and hides the function that they wrap.
            return None if value.__name__.endswith("(vectorized)") else ("ufunc", value.__name__)
        is_module = isinstance(value, types.ModuleType)
        home = value if is_module else sys.modules.get(getattr(value, "__module__", None) or "")
        if home is None or home.__name__ == "__main__":
            return None
        if is_own(location(home), home.__name__, self.package):
            return None
        names = [""] if is_module else [key for key, item in vars(home).items() if item is value]
        version = getattr(sys.modules.get(home.__name__.partition(".")[0]), "__version__", "")
        return (home.__name__, names[0], str(version)) if names else None

    def refuse_hidden_inputs(self, function: types.FunctionType) -> None:
        for code in code_objects(function.__code__):
            for each in dis.get_instructions(code):
                hidden = each.opname == "LOAD_GLOBAL" and each.argval in _OPAQUE_BUILTINS
                if each.opname == "IMPORT_NAME":
                    hidden = not self.library_name(sys.modules.get(each.argval))
                if hidden:
                    raise NoFingerprint(f"{function.__name__}() uses {each.argval} as it runs")
