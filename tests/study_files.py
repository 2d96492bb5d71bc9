"""A small study on disk."""

import json

import numpy as np
from PIL import Image

from .shapes import circle, discs

TRUTH = [(46 + i / 2, 36, 18 + i / 2) for i in range(8)]


def write_frames(folder, noise=6):
    folder.mkdir()
    for number, frame in enumerate(discs(TRUTH, noise=noise)):
        Image.fromarray(frame.astype(np.uint8)).save(folder / f"{number}.png")


def write_seeds(path, frames, name="lumen", count=64):
    path.write_text(json.dumps({name: {frame: circle(*TRUTH[frame], count).tolist() for frame in frames}}))
