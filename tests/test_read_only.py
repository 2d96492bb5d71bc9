"""A read-only install with no home to write to, and kernels that were compiled ahead."""

import json
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import stdsnake_gpu
from stdsnake_gpu.backends.caches import level_settings
from stdsnake_gpu.backends.cpu.jit import has_quick_cache

from .systems import IS_WINDOWS, not_on_windows

pytestmark = not_on_windows("a mode does not make a folder read-only on Windows")

IS_ROOT = not IS_WINDOWS and os.getuid() == 0
AS_USER = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if IS_ROOT else []  # modes then bind root
ONE_KERNEL = """
import json, os, numpy as np
environment = dict(os.environ)
import stdsnake_gpu
from stdsnake_gpu.backends.caches import writable_cupy_cache
from stdsnake_gpu.backends.cpu.closed_path import closed_path
costs, path = np.square(np.indices((1, 9, 64))[1] - 3).astype("i2"), np.empty((1, 64), "f4")
closed_path(0, 1, costs, 0.1, path)
assert (path == 3).all() and not os.access(stdsnake_gpu.__path__[0], os.W_OK)
with writable_cupy_cache():
    cupy_folder = os.environ["CUPY_CACHE_DIR"]
assert os.environ == environment
stats = closed_path.load().stats
print(json.dumps({"compiled": bool(stats.cache_misses), "numba": stats.cache_path, "cupy": cupy_folder}))
"""


def set_modes(folder, mode):
    for path in (folder, *folder.rglob("*")):
        path.chmod(mode)


@pytest.fixture
def run(tmp_path):
    if AS_USER and not (shutil.which("setpriv") and subprocess.run([*AS_USER, "true"]).returncode == 0):
        pytest.skip("root can write anywhere")
    install, ignored = tmp_path / "install", shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(stdsnake_gpu.__file__).parent, install / "stdsnake_gpu", ignore=ignored)
    set_modes(install, 0o555)
    (tmp_path / "tmp").mkdir()
    usual = {"PATH": os.environ["PATH"], "HOME": str(install), "TMPDIR": str(tmp_path / "tmp")}

    def one_kernel(**settings):
        environment = usual | {"STDSNAKE_BACKEND": "cpu"} | settings
        command = [*AS_USER, sys.executable, "-c", ONE_KERNEL]
        return json.loads(subprocess.check_output(command, cwd=install, env=environment))

    yield one_kernel
    set_modes(tmp_path, 0o755)


def test_kernels_are_kept_in_a_private_folder_and_never_taken_from_an_open_one(run):
    first = run()
    folder = Path(first["numba"]).parents[1]
    assert (folder.stat().st_mode & 0o777, Path(first["cupy"]).parent) == (0o700, folder)
    assert (first["compiled"], run()["compiled"]) == (True, False)
    folder.chmod(0o777)
    assert run()["compiled"]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="kernels are compiled ahead for x86-64")
@pytest.mark.skipif(not has_quick_cache(), reason="numba's public cache reads no other processor's kernels")
def test_kernels_compiled_for_another_processor_are_used(run, tmp_path):
    ahead = tmp_path / "kernels"
    run(NUMBA_CACHE_DIR=str(ahead / "x86-64-v2"), **level_settings("x86-64-v2"))
    set_modes(ahead, 0o555)
    assert not run(STDSNAKE_KERNELS=str(ahead))["compiled"]
