"""What the figures share: colours, a grid of panels, and a small file."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

TRACED, START, FITTED = "#1b9e77", "#3a86ff", "#ff5714"


def panels(rows, columns, height=2.2):
    figure, axes = plt.subplots(rows, columns, figsize=(2.5 * columns, height * rows), layout="constrained")
    return figure, axes.ravel()


def save(figure, name):
    figure.canvas.draw()
    picture = Image.fromarray(np.asarray(figure.canvas.buffer_rgba())).convert("RGB")
    if name.endswith(".png"):  # speckle and noise are saved as JPEG instead
        picture = picture.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    picture.save(Path(__file__).with_name(name), optimize=True, quality=85, subsampling=0)
    plt.close(figure)


def show(axis, title, image, *curves, **options):
    axis.imshow(image, cmap="gray", **options)
    for points, colour in curves:
        axis.fill(*points.T, fill=False, edgecolor=colour, linewidth=1.4)
    axis.set(title=title, xticks=[], yticks=[])
