"""Draws the figures of the methods' pages into this folder, from phantoms: python docs/figures/draw.py"""

import sys
from pathlib import Path

import matplotlib

sys.path.insert(1, str(Path(__file__).parents[2]))  # a checkout need not be installed
matplotlib.use("Agg")

if __name__ == "__main__":
    import pardo
    import rueckert

    pardo.draw()
    rueckert.draw()
