"""The processor that kernels are compiled for: this one, or else NUMBA_CPU_NAME with NUMBA_CPU_FEATURES."""

from llvmlite import binding
from numba import config

from ..caches import level_settings, precompiled_folder

# The sum of 16 bytes' squares, which is one instruction on an Arm processor that has the dot product
_SUM_OF_SQUARES = """
declare i32 @llvm.vector.reduce.add.v16i32(<16 x i32>)
define i32 @sum_of_squares(<16 x i8> %bytes) {
  %wide = sext <16 x i8> %bytes to <16 x i32>
  %squares = mul <16 x i32> %wide, %wide
  %sum = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %squares)
  ret i32 %sum
}
"""


def _features() -> list[str]:
    if config.CPU_FEATURES is not None:
        return config.CPU_FEATURES.split(",")
    try:
        features = binding.get_host_cpu_features().flatten().split(",")
    except RuntimeError:  # LLVM cannot ask every system
        return []
    return [name for name in features if config.ENABLE_AVX or not name.startswith("+avx")]


# What numba compiles for
TARGET = (config.CPU_NAME or binding.get_host_cpu_name(), ",".join(_features()))
# What the kernels in STDSNAKE_KERNELS were compiled for, or None
PRECOMPILED_TARGET = (folder := precompiled_folder()) and tuple(level_settings(folder.name).values())

# Kernels depend on this alone, so those that were compiled ahead keep their names on another processor.
_FEATURES = frozenset((PRECOMPILED_TARGET or TARGET)[1].split(","))


def has(feature: str) -> bool:
    """Whether kernels may count on one of LLVM's features. All kernels of a run get the same answer."""
    return f"+{feature}" in _FEATURES


def has_arm_dot_product(triple: str, name: str, features: str) -> bool:
    """LLVM leaves it out of a processor's features, and infers it from the name. So see what LLVM emits."""
    if not triple.startswith(("aarch64", "arm64")):
        return False
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_triple(triple).create_target_machine(name, features)
    return "sdot" in machine.emit_assembly(binding.parse_assembly(_SUM_OF_SQUARES))
