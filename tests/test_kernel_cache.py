"""A compiled kernel is used again exactly as long as nothing that it depends on has changed."""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import stdsnake_gpu
from stdsnake_gpu.backends.caches import level_settings

FILES = {
    "probe_constants.py": "GAIN = 2\nUNUSED = 1\n",
    "probe_helpers.py": """
from .jit import helper
from .probe_constants import GAIN
@helper
def amplified(value): return GAIN * value
""",
    "probe.py": """
from .jit import kernel, writes
from .probe_helpers import amplified
@kernel(writes(1))
def probe(start, stop, output): output[0] = amplified(stop)
""",
}
RUN = """
import sys, numpy as np
from stdsnake_gpu.backends.caches import on_compiling
from stdsnake_gpu.backends.cpu import jit, probe
if sys.argv[1] == "public":
    jit.NEWEST_TRIED_NUMBA = (0, 0)
    sys.modules["stdsnake_gpu.backends.cpu.quick_cache"] = None
with on_compiling(lambda name: print("compiled", end=" ")):
    probe.probe(0, 10, output := np.zeros(1, "f4"))
print(int(output[0]), end="")
"""
NAMES = """
import importlib, pkgutil
from stdsnake_gpu.backends import cpu
for module in pkgutil.iter_modules(cpu.__path__):
    if module.name != "quick_cache":
        importlib.import_module(f"{cpu.__name__}.{module.name}")
print(*(kernel.cache_name() for kernel in cpu.jit.KERNELS))
"""


def install(folder):
    """The back ends alone, which import faster than the whole package."""
    package = Path(stdsnake_gpu.__file__).parent
    shutil.copytree(package, folder / package.name, ignore=shutil.ignore_patterns("__pycache__", "*.npz"))
    (folder / package.name / "__init__.py").write_text("")
    for name, text in FILES.items():
        (folder / package.name / "backends/cpu" / name).write_text(text)
    return folder


def python(folder, *args, **settings):
    settings = {"PYTHONPATH": str(folder), "NUMBA_CACHE_DIR": str(folder.parent / "cache")} | settings
    command = [sys.executable, "-B", "-c", *args]
    return subprocess.check_output(command, cwd=folder, env=os.environ | settings, text=True)


@pytest.mark.parametrize("cache", ["quick", "public"])
def test_a_kernel_is_compiled_again_only_if_what_it_imports_has_changed(tmp_path, cache):
    folder = install(tmp_path / "install")
    constants = folder / "stdsnake_gpu/backends/cpu/probe_constants.py"
    assert python(folder, RUN, cache) == "compiled 20"
    constants.write_text("# A comment\nGAIN = 2\nUNUSED = 5\n")
    assert python(folder, RUN, cache) == "20"
    constants.write_text("GAIN = 3\n")
    assert python(folder, RUN, cache) == "compiled 30"


def test_every_kernel_has_a_name_of_its_own_that_is_the_same_in_any_install(tmp_path):
    first, second = (python(install(tmp_path / seed), NAMES, PYTHONHASHSEED=seed).split() for seed in "12")
    assert first == second
    assert len(set(first)) == len(first) > 30


@pytest.mark.skipif(platform.machine() != "x86_64", reason="kernels are compiled ahead for x86-64")
def test_kernels_that_were_compiled_ahead_have_the_names_that_this_processor_asks_for(tmp_path):
    folder = install(tmp_path / "install")
    (tmp_path / "ahead/x86-64-v2").mkdir(parents=True)
    asked = python(folder, NAMES, STDSNAKE_KERNELS=str(tmp_path / "ahead"), NUMBA_CACHE_DIR="")
    assert asked == python(folder, NAMES, **level_settings("x86-64-v2"))


def test_all_compiled_code_is_declared_through_one_module():
    """What numba's own decorators declare fails in a read-only install, or is compiled in every run."""
    sources = Path(stdsnake_gpu.__file__).parent.rglob("*.py")
    decorators = re.compile(r"\b(njit|guvectorize|cfunc)\b|@(numba\.)?(jit|vectorize)\b")
    assert [file.name for file in sources if decorators.search(file.read_text("utf-8"))] == ["jit.py"]
