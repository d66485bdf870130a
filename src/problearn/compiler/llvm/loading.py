"""A kernel's machine code: compiled once, kept on disk, and loaded into this process."""

import ctypes
import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import llvmlite.binding as llvm

from problearn.cache import cache_dir
from problearn.compiler.graph.recurrence import Recurrence
from problearn.compiler.llvm.codegen import ARGUMENTS, Layout, generate
from problearn.compiler.llvm.target import this_machine
from problearn.files import replacing

_SIGNATURE = ctypes.CFUNCTYPE(
    ctypes.c_int64,
    *(ctypes.c_void_p if is_array else ctypes.c_int64 for is_array in ARGUMENTS.values()),
)
_LOCK = threading.Lock()
_CHECKSUM_SIZE = hashlib.sha256().digest_size


def load(recurrence: Recurrence, layout: Layout) -> Callable[..., int]:
    """The function that `generate` describes."""
    with _LOCK:
        return _load(recurrence, layout)


@cache
def _engine() -> llvm.ExecutionEngine:
    machine, module = this_machine().machine(), llvm.parse_assembly("")
    return llvm.create_mcjit_compiler(module, machine)


@cache
def _toolchain() -> bytes:
    """All that shapes machine code, apart from the recurrence and the layout."""
    sources = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
    return sources + repr((llvm.llvm_version_info, this_machine())).encode()


@cache
def _load(recurrence: Recurrence, layout: Layout) -> Callable[..., int]:
    key = hashlib.sha256(_toolchain() + f"{recurrence.digest}{layout}".encode()).hexdigest()
    name, path = f"kernel_{key}", cache_dir() / "kernels" / key
    stored = b""
    with suppress(OSError):
        stored = path.read_bytes()
    code = stored[_CHECKSUM_SIZE:]
    if stored[:_CHECKSUM_SIZE] != hashlib.sha256(code).digest():
        code = this_machine().object_code(generate(recurrence, layout, this_machine(), name))
        # A cache that cannot be written costs time and nothing else.
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as temporary:
                temporary.write_bytes(hashlib.sha256(code).digest() + code)
    _engine().add_object_file(llvm.ObjectFileRef.from_data(code))
    _engine().finalize_object()
    return _SIGNATURE(_engine().get_function_address(name))
