#!/bin/bash
# Runs a Python for Windows under Wine, on this checkout. The first call sets it up in FOLDER.
# It needs micromamba, and Debian 12's wine, wine64 and gcc-mingw-w64-x86-64-win32.
# Usage: windows.sh PIP FOLDER PYTHON_ARGUMENT...
set -euo pipefail
pip=$1 root=$(realpath --canonicalize-missing "$2")
shift 2
# Wine 8's own C library lacks functions that NumPy calls, so Microsoft's is taken, which comes with Python.
export WINEPREFIX="$root/wine" WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml="
if [ ! -e "$root/ready" ]; then
    rm -rf "$root"
    mkdir -p "$root"
    # Python 3.12 asks WMI for the system's version, which Wine 8 does not answer.
    micromamba create --quiet --yes --prefix "$root/python" --channel conda-forge --platform win-64 python=3.11
    rm -rf "$root/python/lib" # made for Linux, and Wine could take it for Lib
    # pip picks dependencies for this system, so those that only Windows needs are named.
    "$pip" install --quiet --target "$root/python/Lib/site-packages" --python-version 3.11 --only-binary=:all: \
        --platform win_amd64 ".[onnx,video]" colorama tzdata \
        hypothesis opencv-python-headless pandas pytest simpleitk statsmodels
    rm -r "$root"/python/Lib/site-packages/stdsnake* # the checkout is what runs
    # Libraries written in Rust take random numbers from a file that Wine 8 lacks.
    x86_64-w64-mingw32-gcc -shared -x c -o "$root/python/bcryptprimitives.dll" - <<'C'
int SystemFunction036(void *bytes, unsigned long count);
int ProcessPrng(void *bytes, unsigned long long count) { return (char)SystemFunction036(bytes, count); }
C
    # Windows' clock ticks 64 times a second. Dask reads it until five readings agree, which Wine's never do.
    echo 'import time; time.time = lambda: time.time_ns() // 15_625_000 / 64' \
        > "$root/python/Lib/site-packages/sitecustomize.py"
    wine winecfg -v win10
    touch "$root/ready"
fi
# Python cannot start under Wine if its output is a file, so that goes through a pipe.
PYTHONPATH="Z:$PWD" wine "$root/python/python.exe" "$@" 2>&1 | cat
