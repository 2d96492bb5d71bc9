"""Structures as the values of a label map, in as many layers as it takes for none to cover another."""

import gzip
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np

from ..geometry import masks
from .task import ExportTask


def values_of(task: ExportTask) -> dict[str, int]:
    return {name: value for value, name in enumerate(task.result.contours, 1)}


def layers_of(task: ExportTask, nested: tuple[str, str] | None = None) -> list[list[str]]:
    """The structures in each layer. The inner and the outer of a `nested` pair may share one."""
    contours = task.shapes

    @cache
    def bounds(name: str, frame: int) -> list[float]:
        return np.concatenate(contours[name][frame].bounds).tolist()

    def meet(one: str, other: str, frame: int) -> bool:
        a, b = bounds(one, frame), bounds(other, frame)
        if a[2] < b[0] or b[2] < a[0] or a[3] < b[1] or b[3] < a[1]:
            return False
        first, second = (masks.fill(contours[name][frame], task.frame_size) for name in (one, other))
        return first.overlaps(second)

    def clash(one: str, other: str) -> bool:
        shared = contours[one].keys() & contours[other].keys()
        return {one, other} != set(nested or ()) and any(meet(one, other, frame) for frame in shared)

    layers: list[list[str]] = []
    for group in [
        *([nested[::-1]] if nested else []),
        *((name,) for name in contours if name not in (nested or ())),
    ]:
        free = (layer for layer in layers if not any(clash(one, other) for one in group for other in layer))
        if (layer := next(free, None)) is None:
            layers.append(layer := [])
        layer.extend(group)
    return layers


def painted(
    task: ExportTask,
    frame: int | None,
    layers: list[list[str]],
    size: tuple[int, int],
    shift: np.ndarray | float = 0.0,
) -> np.ndarray:
    """A frame's labels, (height, width, layer). In a layer, a later structure covers an earlier one."""
    plane, values = np.zeros((*size, len(layers)), np.uint8), values_of(task)
    for place, layer in enumerate(layers):
        for name in layer:
            if frame is not None and frame in task.shapes[name]:
                rows, columns, inside = masks.fill(
                    task.shapes[name][frame].transformed(lambda ring: ring + shift), size
                )
                np.copyto(plane[rows, columns, place], values[name], where=inside)
    return plane


def write_gzip(path: Path, plain: bytes, head: bytes, planes: Iterable[np.ndarray]) -> None:
    """Write `plain` as it is, then one gzip stream of `head` and the planes."""
    with path.open("wb") as file:
        file.write(plain)
        with gzip.GzipFile("", "wb", 1, file, mtime=0) as packed:
            packed.write(head)
            packed.writelines(plane.data for plane in planes)
