#!/bin/sh
# Runs the primitives' tests and the demo on an emulated Arm processor, and compares the demo with this machine's.
# It needs root on Debian 12, with the packages mmdebstrap and qemu-user-static. Usage: arm.sh PYTHON FOLDER
set -eu
python=$1 root=$(realpath --canonicalize-missing "$2")
if [ ! -e "$root/ready" ] || [ pyproject.toml -nt "$root/ready" ]; then
    rm -rf "$root"
    mkdir -p "$root"
    mmdebstrap --quiet --variant=extract --architectures=arm64 --include=python3,libstdc++6,libgomp1 bookworm "$root"
    platforms=$(seq --format=--platform=manylinux_2_%g_aarch64 17 36) # up to Debian 12's glibc
    # shellcheck disable=SC2086
    "$python" -m pip install --quiet --no-compile --target "$root/packages" --python-version 3.11 \
        --only-binary=:all: --platform=manylinux2014_aarch64 $platforms . pytest
    touch "$root/ready"
fi

# Usage: on PROCESSOR ARGUMENTS. LLVM looks it up in /proc/cpuinfo, for which QEMU reads the root's file.
on() {
    case $1 in
    neoverse-n1) part=0xd0c features="fp asimd crc32 atomics asimddp" ;;
    cortex-a72) part=0xd08 features="fp asimd crc32" ;;
    esac
    mkdir -p "$root/proc"
    printf 'Features\t: %s\nCPU implementer\t: 0x41\nCPU part\t: %s\n' "$features" "$part" >"$root/proc/cpuinfo"
    processor=$1
    shift
    PYTHONPATH="$root/packages" NUMBA_CACHE_DIR="$root/kernels" \
        qemu-aarch64-static -cpu "$processor" -L "$root" "$root/usr/bin/python3" "$@"
}

test "$(on neoverse-n1 -m tests.integer_layers)" = "Arm dot product"
test "$(on cortex-a72 -m tests.integer_layers)" = plain
echo "With and without the dot product, the integer network gives NumPy's scores, bit for bit."

rm -rf "$root/demos"
on neoverse-n1 -m stdsnake demo --no-show --out "$root/demos/arm"
STDSNAKE_BACKEND=cpu "$python" -m stdsnake demo --no-show --out "$root/demos/here"
"$python" -m tests.compare_demos "$root/demos/arm" "$root/demos/here"

on neoverse-n1 -m pytest -k cpu tests/test_primitives.py tests/test_features.py tests/test_unet.py \
    tests/test_annealing.py tests/test_brightness.py tests/test_bspline.py tests/test_pardo.py
