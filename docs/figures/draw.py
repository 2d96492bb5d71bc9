"""Draws the manual's figures into this folder, from phantoms: python docs/figures/draw.py [MODULE...]"""

import sys
from importlib import import_module
from pathlib import Path

import matplotlib

sys.path.insert(1, str(Path(__file__).resolve().parents[2]))  # a checkout need not be installed
matplotlib.use("Agg")

if __name__ == "__main__":
    for module in sys.argv[1:] or ("defaults", "walkthroughs", "pardo", "rueckert"):
        import_module(module).draw()
