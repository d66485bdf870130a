"""Running a user's model file as it is on disk now."""

import hashlib
import sys
import types
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path

from problearn.errors import InputError, ModelError
from problearn.models.error_messages import explain, is_library, location

#: The file behind each module that `run_file` has made, since those do not stay imported.
_FILES: dict[str, str] = {}


def file_of(declaration: type) -> str | None:
    """The model file that declares this class, if one does."""
    return _FILES.get(declaration.__module__)


def run_file(path: Path) -> types.ModuleType:
    """Run the file as a module that may import its neighbours.

    Neither it nor they stay imported or leave bytecode, so that the next call sees any edit, and
    so that worker processes are sent their code and not their names.
    """
    if not path.is_file():
        raise InputError(f"There is no model file {path}. Check the path.")
    name = f"model_file_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    module = module_from_spec(ModuleSpec(name, SourceFileLoader(name, str(path))))
    module.__file__ = _FILES[name] = str(path)
    imported, dont_write_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.modules[module.__name__], sys.dont_write_bytecode = module, True
    searched = list(sys.path)
    sys.path.append(str(path.parent))
    # The user's lazy imports are made now, since the neighbours cannot be found later.
    may_be_lazy = sys.get_lazy_imports_filter()
    sys.set_lazy_imports_filter(lambda by, *_: is_library(location(sys.modules.get(by or ""))))
    try:
        exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    except Exception as error:
        raise ModelError(f"{path.name} does not load: {explain(error)}") from None
    finally:
        sys.set_lazy_imports_filter(may_be_lazy)
        added = [each for each in sys.path if each not in searched and each != str(path.parent)]
        folders = [str(path.parent), *added]
        files = {name: location(sys.modules[name]) for name in set(sys.modules) - imported}
        sys.path[:] = [*searched, *filter(is_library, added)]
        sys.dont_write_bytecode = dont_write_bytecode
        for name, file in files.items():
            neighbour = any(map(Path(file).is_relative_to, folders)) and not is_library(file)
            if neighbour and name.partition(".")[0] != "problearn":
                del sys.modules[name]
    return module
