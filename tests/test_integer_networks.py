"""A network in 8-bit integers gives NumPy's scores, bit for bit, on every processor and card."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from llvmlite.binding import get_host_cpu_features, initialize_all_asmprinters, initialize_all_targets

from stdsnake_gpu.backends.caches import LEVELS
from stdsnake_gpu.backends.cpu.processor import has_arm_dot_product
from stdsnake_gpu.backends.cuda import loader
from stdsnake_gpu.backends.integer_networks import pack_network

from .integer_layers import CONSTANT, GAINS, MIXING, N_SAMPLES, assert_exact, random_layers

PROCESSORS = {  # the instructions that each should take: LLVM's name for it, and its features
    "AVX-512 VNNI": ("cascadelake", LEVELS["cascadelake"]),
    "AVX-512": ("x86-64-v4", LEVELS["x86-64-v4"]),
    "AVX-VNNI": ("x86-64-v3", [*LEVELS["x86-64-v3"], "avxvnni"]),
    "AVX2": ("x86-64-v3", LEVELS["x86-64-v3"]),
    "SSSE3": ("x86-64-v2", LEVELS["x86-64-v2"]),
    "plain": ("x86-64", ["sse2"]),
}


def test_the_scores_are_exact(backend):
    assert_exact(backend)


def test_a_card_without_dp4a_gives_the_same_scores(emulated, monkeypatch):
    source_of = loader.source_of
    as_a_p100 = "#undef __CUDA_ARCH__\n#define __CUDA_ARCH__ 600\n#define __dp4a does not exist\n"
    monkeypatch.setattr(loader, "source_of", lambda file: as_a_p100 + source_of(file))
    assert_exact(emulated)


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs an x86-64 processor")
@pytest.mark.parametrize("instructions", PROCESSORS)
def test_every_x86_processor_gives_the_same_scores(instructions):
    name, features = PROCESSORS[instructions]
    if not all(map(get_host_cpu_features().get, features)):
        pytest.skip(f"this processor lacks {instructions}")
    settings = {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": ",".join(f"+{one}" for one in features)}
    command = [sys.executable, "-m", "tests.integer_layers"]
    said = subprocess.check_output(
        command, cwd=Path(__file__).parents[1], env=os.environ | settings, text=True
    )
    assert said.strip() == instructions


@pytest.mark.parametrize(
    ("triple", "name", "features", "expected"),
    [
        ("arm64-apple-darwin", "apple-m1", "", True),
        ("aarch64-unknown-linux-gnu", "neoverse-n1", "+crc,+neon", True),
        ("aarch64-unknown-linux-gnu", "generic", "+dotprod", True),
        ("aarch64-unknown-linux-gnu", "cortex-a72", "+crc,+neon", False),
        ("aarch64-unknown-linux-gnu", "generic", "", False),
    ],
)
def test_an_arm_processors_name_tells_whether_it_has_the_dot_product(triple, name, features, expected):
    initialize_all_targets()
    initialize_all_asmprinters()
    assert has_arm_dot_product(triple, name, features) == expected


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        (lambda layer: {"weights": np.full_like(layer.weights, 64)}, "pairs of weights within 127"),
        (lambda layer: {"neighbours": layer.neighbours + 64}, "neighbours within"),
        (lambda layer: {"source": 2}, "an earlier tensor"),
        (lambda layer: {"neighbours": layer.neighbours[:4]}, "whole tiles"),
        (lambda layer: {"skip": 1}, "a skip of its own size"),
        (lambda layer: {"biases": np.full(16, 2**31 - 1)}, "fit 32 bits"),
        (lambda layer: {"multipliers": 0 * layer.multipliers}, "multipliers from 1"),
    ],
)
def test_a_layer_that_could_saturate_or_read_astray_is_refused(change, rule):
    layer = random_layers()[0]
    with pytest.raises(ValueError, match=rule):
        pack_network(N_SAMPLES, MIXING, GAINS, [CONSTANT], [layer._replace(**change(layer))])
