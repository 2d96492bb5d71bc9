"""Compiles the installed package's CPU kernels for each level of x86-64 processor, into STDSNAKE_KERNELS.

No kernel runs here, so the processor of this machine does not matter.
"""

import os
import platform
import subprocess
import sys
from pathlib import Path

from stdsnake_gpu.backends.caches import LEVELS, level_settings

COMPILE_ALL = """
import importlib, pkgutil
import stdsnake_gpu
for module in pkgutil.walk_packages(stdsnake_gpu.__path__, "stdsnake_gpu."):
    importlib.import_module(module.name)
for kernel in stdsnake_gpu.backends.cpu.jit.KERNELS:
    kernel.load()
"""

folder = Path(os.environ["STDSNAKE_KERNELS"])
folder.mkdir(parents=True, exist_ok=True)
for level in LEVELS if platform.machine() == "x86_64" else ():
    settings = level_settings(level) | {"NUMBA_CACHE_DIR": str(folder / level)}
    subprocess.run([sys.executable, "-P", "-c", COMPILE_ALL], env=os.environ | settings, check=True)
