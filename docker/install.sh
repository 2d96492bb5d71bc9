#!/bin/sh
# Installs the checkout with the given extras into a new environment, and compiles its CPU kernels.
# Usage: install.sh PREFIX EXTRAS
set -eu
umask 022
here=$(dirname "$0")
python3 -m venv "$1"
"$1/bin/pip" install --no-cache-dir "$here/..[$2]"
STDSNAKE_KERNELS="$1/kernels" "$1/bin/python" "$here/compile_kernels.py"
