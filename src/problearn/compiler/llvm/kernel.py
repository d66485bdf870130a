"""Machine code for a recurrence: compiled once, kept on disk, and called without the GIL."""

import ctypes
import hashlib
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from problearn.cache import cache_dir
from problearn.compiler.graph.recurrence import Recurrence
from problearn.compiler.llvm import codegen, instructions
from problearn.compiler.llvm.codegen import ARGUMENTS, Layout
from problearn.files import replacing

_SIGNATURE = ctypes.CFUNCTYPE(
    None, *(ctypes.c_void_p if is_array else ctypes.c_int64 for is_array in ARGUMENTS.values())
)
_LOCK = threading.Lock()
_CHECKSUM_SIZE = hashlib.sha256().digest_size


@cache
def processor() -> tuple[str, str]:
    """The name and features of the processor to compile for; Numba's variable overrides them."""
    if name := os.environ.get("NUMBA_CPU_NAME"):
        return name, os.environ.get("NUMBA_CPU_FEATURES", "")
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def register_width() -> int:
    """How many float64 fit in a vector register."""
    features = processor()[1].split(",")
    return 8 if "+avx512f" in features else 4 if "+avx" in features else 2


class Kernel:
    """A compiled recurrence. `Layout` says how it reads its arguments."""

    def __init__(self, recurrence: Recurrence, layout: Layout) -> None:
        self.width, self.outputs = layout.registers * register_width(), len(recurrence.outputs)
        with _LOCK:
            self._function = _load(recurrence, layout)

    def bound(
        self,
        jobs: np.ndarray,
        shared: np.ndarray | None = None,
        streams: np.ndarray | None = None,
        offsets: np.ndarray | None = None,
        stream_stride: int = 0,
        stream_step: int = 1,
    ) -> Callable[[np.ndarray, np.ndarray], None]:
        """A function of the parameters and the results, which runs these jobs.

        Arrays must be writable, C-contiguous, and of int64 or float64.
        """
        arrays = jobs, shared, streams, offsets
        fixed = *map(_address, arrays), len(jobs), stream_stride, stream_step

        def run(parameters: np.ndarray, results: np.ndarray, _alive: object = arrays) -> None:
            addresses = _address(parameters), _address(results)
            self._function(*fixed, *addresses, parameters.shape[1], results.shape[-1])

        return run


def _address(array: Any) -> int | None:
    # Several times quicker than ndarray.ctypes, and it refuses an array with gaps.
    if array is None or not array.size:
        return None
    return ctypes.addressof(ctypes.c_char.from_buffer(array))


def _target_machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name, features = processor()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    relocation = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(
        name, features, opt=2, reloc=relocation, codemodel="jitdefault", jit=True
    )


@cache
def _engine() -> llvm.ExecutionEngine:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())


@cache
def _toolchain() -> bytes:
    """All that shapes machine code, apart from the recurrence and the layout."""
    sources = b"".join(
        Path(file).read_bytes() for file in (__file__, codegen.__file__, instructions.__file__)
    )
    return sources + repr((llvm.llvm_version_info, llvm.get_process_triple(), processor())).encode()


@cache
def _load(recurrence: Recurrence, layout: Layout) -> Callable[..., None]:
    key = hashlib.sha256(_toolchain() + f"{recurrence.digest}{layout}".encode()).hexdigest()
    name, path = f"kernel_{key}", cache_dir() / "kernels" / key
    stored = b""
    with suppress(OSError):
        stored = path.read_bytes()
    code = stored[_CHECKSUM_SIZE:]
    if stored[:_CHECKSUM_SIZE] != hashlib.sha256(code).digest():
        code = _compile(codegen.generate(recurrence, layout, register_width(), name))
        # A cache that cannot be written costs time and nothing else.
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as temporary:
                temporary.write_bytes(hashlib.sha256(code).digest() + code)
    _engine().add_object_file(llvm.ObjectFileRef.from_data(code))
    _engine().finalize_object()
    return _SIGNATURE(_engine().get_function_address(name))


def _compile(assembly: str) -> bytes:
    machine, module = _target_machine(), llvm.parse_assembly(assembly)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    options = llvm.create_pipeline_tuning_options(speed_level=1)
    options.loop_unrolling = options.loop_vectorization = options.slp_vectorization = False
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    return machine.emit_object(module)
