#!/bin/sh
# Installs the checkout with the given extras into an environment, and compiles the CPU kernels that it lacks.
# Usage: install.sh PREFIX EXTRAS
set -eu
umask 022
here=$(dirname "$0")
python3 -m venv "$1"
# Kernels that were compiled ahead load only under a numba up to NEWEST_TRIED_NUMBA, in backends/cpu/jit.py.
"$1/bin/pip" install --no-cache-dir "$here/..[$2]" "numba<0.69"
STDSNAKE_KERNELS="$1/kernels" "$1/bin/python" "$here/compile_kernels.py"
