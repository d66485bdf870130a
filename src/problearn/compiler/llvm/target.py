"""The system and processor that machine code is made for.

The code refers to nothing outside itself, since a symbol that the JIT cannot find is a crash.
"""

import os
from dataclasses import dataclass
from functools import cache

import llvmlite.binding as llvm

from problearn.compiler.graph.elementary import DOUBLE, Precision


@dataclass(frozen=True)
class Target:
    """LLVM's names for a system, for a processor, and for the processor's features."""

    triple: str
    processor: str = "generic"
    features: str = ""

    def register_width(self, precision: Precision = DOUBLE) -> int:
        """How many numbers fit in a vector register."""
        return (512 if self._has("avx512f") else 256 if self._has("avx") else 128) // precision.bits

    @property
    def can_round(self) -> bool:
        """Whether rounding is an instruction. If not, LLVM would call the C library."""
        return self._has("sse4.1") or not self.is_x86

    @property
    def calling_convention(self) -> str:
        return "win64cc" if self._is_x86_windows else ""

    def machine(self) -> llvm.TargetMachine:
        """What turns LLVM code into an object file.

        A large frame must touch its pages in order, for the stack to grow. For x86 Windows, LLVM
        can do that only by calling a library. For Linux it does it in place, and since a kernel
        calls nothing, the two differ in no more than the calling convention.
        """
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        triple = "x86_64-unknown-linux-gnu" if self._is_x86_windows else self.triple
        relocation = "static" if self.is_x86 else "default"
        return llvm.Target.from_triple(triple).create_target_machine(
            self.processor, self.features, opt=2, reloc=relocation, codemodel="jitdefault", jit=True
        )

    def object_code(self, assembly: str) -> bytes:
        """The text of an LLVM module, optimised and compiled."""
        machine, module = self.machine(), llvm.parse_assembly(assembly)
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        options = llvm.create_pipeline_tuning_options(speed_level=1)
        options.loop_unrolling = options.loop_vectorization = options.slp_vectorization = False
        passes = llvm.create_pass_builder(machine, options)
        passes.getModulePassManager().run(module, passes)
        return machine.emit_object(module)

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86")

    @property
    def _is_x86_windows(self) -> bool:
        return self.is_x86 and "windows" in self.triple

    def _has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")


@cache
def this_machine() -> Target:
    """Numba's variables for the processor's name and features override what is detected."""
    triple = llvm.get_process_triple()
    if name := os.environ.get("NUMBA_CPU_NAME"):
        return Target(triple, name, os.environ.get("NUMBA_CPU_FEATURES", ""))
    return Target(triple, llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())
