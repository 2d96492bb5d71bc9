"""Sorts images into series that can each be a stack or a loop, and names and describes them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from ..image_folder import name_parts
from .images import Image

Item = TypeVar("Item")
SAME_PLACE_MM = 0.01
SAME_DIRECTION = 1e-3


def named_series(images: list[Image]) -> dict[str, list[Image]]:
    """By series number; those that share one are 4.1, 4.2 and so on."""
    unique = [copies[0] for copies in grouped(images, _instance)]
    groups = [
        part
        for alike in grouped(unique, _identity)
        for parallel in _by_orientation(alike)
        for part in _by_contrast(parallel)
    ]
    groups.sort(
        key=lambda group: (group[0].series_number or 0, group[0].series, min(image.order for image in group))
    )
    named: dict[str, list[Image]] = {}
    for sharing in grouped(groups, lambda group: group[0].series_number or 0):
        number = sharing[0][0].series_number or 0
        named |= {
            f"{number}.{n}" if len(sharing) > 1 else str(number): group for n, group in enumerate(sharing, 1)
        }
    return named


def _instance(image: Image) -> Hashable:
    """The same for copies of a file. The UID alone is not enough: some anonymisers give all files one."""
    where = image.place, image.pixels.count, image.position, image.orientation
    return image.instance, image.series, where, image.trigger_ms, image.order, image.contrast


def _identity(image: Image) -> Hashable:
    """A multi-frame file without positions is a sequence by itself."""
    alone = image.pixels.path if image.pixels.count > 1 and not image.position else None
    size = image.pixel_mm and tuple(f"{side:.4g}" for side in image.pixel_mm)
    return image.series, image.pixels.shape, size, image.is_scout, alone, not image.position


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _by_orientation(images: list[Image]) -> list[list[Image]]:
    if not images[0].position:
        return [images]
    directions, groups = np.array([image.orientation for image in images]), []
    left = np.arange(len(images))
    while len(left):
        alike = np.abs(directions[left] - directions[left[0]]).max(axis=1) < SAME_DIRECTION
        groups.append([images[index] for index in left[alike]])
        left = left[~alike]
    return groups


def _by_contrast(images: list[Image]) -> list[list[Image]]:
    """Magnitude and phase images, or several echoes, may share a series and its positions."""
    repeats = images[0].position and len(by_position(images)) < len(images)
    return grouped(images, lambda image: image.contrast) if repeats else [images]


def normal_of(image: Image) -> np.ndarray:
    normal = np.cross(*np.reshape(image.orientation or (), (2, 3)))
    return normal / np.linalg.norm(normal)


def by_position(images: list[Image]) -> list[list[Image]]:
    """The images at each position along the normal, in the order of time."""
    along = np.array([image.position for image in images]) @ normal_of(images[0])
    order = np.argsort(along, kind="stable")
    places = np.split(order, np.flatnonzero(np.diff(along[order]) > SAME_PLACE_MM) + 1)
    return [in_time([images[index] for index in place]) for place in places]


def in_time(images: list[Image]) -> list[Image]:
    names = {pixels: name_parts(pixels.path) for pixels in {image.pixels for image in images}}
    return sorted(
        images,
        key=lambda image: (
            image.trigger_ms or 0,
            image.order,
            image.acquired_s or 0,
            names[image.pixels],
            image.place,
        ),
    )


def with_stand_ins(images: list[Image], unreadable: list[Path]) -> list[Image]:
    """A pullback that has a file for each frame, with a damaged frame for each unreadable file.

    Such a file's place is known only if the instance numbers have as many gaps as there are such files.
    """
    first, numbers = images[0], {int(image.order[1]) for image in images}
    gaps = max(numbers) - min(numbers) + 1 - len(numbers)
    if first.position or first.pixels.count > 1 or not 0 < len(unreadable) == gaps:
        return images
    missing = sorted(set(range(min(numbers), max(numbers))) - numbers)
    return images + [
        replace(first, pixels=first.pixels.stand_in(file), order=(first.order[0], number))
        for file, number in zip(sorted(unreadable, key=name_parts), missing, strict=True)
    ]


def describe(images: list[Image]) -> str:
    """Only numbers and fixed words: a series' description is free text, and may name the patient."""
    first, count = images[0], len(images)
    words, extent = [first.modality], f"{count:,} frame{'s' * (count > 1)}"
    if first.position:
        normal, places = np.abs(normal_of(first)), len(by_position(images))
        words.append(("sagittal", "coronal", "axial")[normal.argmax()] if normal.max() > 0.95 else "oblique")
        if places > 1:
            extent = f"{places:,} slices" + (f" × {round(count / places)} times" if count > places else "")
    if first.is_scout:
        words.append("scout")
    if {"P", "PHASE", "VELOCITY"} & set(first.contrast):
        words.append("phase")
    height, width = first.pixels.shape
    return f"{' '.join(words)}, {extent} of {width} × {height}"
