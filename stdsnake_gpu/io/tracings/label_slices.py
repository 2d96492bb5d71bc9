"""Outlines from the slices of a mask. One with a hole or in pieces is refused, never filled or cut."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from ...engine.nesting import nested_pair
from ...errors import InputError
from ...geometry import masks, polygons
from ...seeds import Contours
from .selection import NotThere, Pick, choose
from .target import Target
from .tracing_file import TracingFile

Label: TypeAlias = tuple[int, int]  # layer and value
MAX_LABELS = 255
MAX_RUNS = 1 << 26  # in a file; a pullback of 100,000 frames with two borders has fewer
RESCALED = 0.05  # a writer that spreads labels over an integer type leaves them this near whole numbers
AS_STORED = np.eye(3, 2)
_FRAMES_SHOWN = 12
_FEW_LABELS = 32


def _run_edges(values: np.ndarray) -> np.ndarray:
    """Where each run of equal values starts, and where the last ends."""
    return np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1, [values.size]], dtype=np.int32)


class LabelSlice:
    """One slice of one layer, kept as runs of equal values, so that a long stack stays small."""

    def __init__(self, pixels: np.ndarray, layer: int = 0, to_pixels: np.ndarray = AS_STORED) -> None:
        flat = pixels.ravel()
        self.layer, self.to_pixels, self._width = layer, to_pixels, pixels.shape[1]
        self.edges = _run_edges(flat)
        self._runs = flat[self.edges[:-1]]
        if flat.dtype.kind == "f" and np.allclose(whole := np.rint(self._runs), self._runs, 0, RESCALED):
            merged = _run_edges(whole)
            self.edges, self._runs = self.edges[merged], whole[merged[:-1]]
        values = np.unique(self._runs).astype(float)
        speckled = len(values) > _FEW_LABELS and len(self._runs) > max(flat.size // 4, _FEW_LABELS**2)
        if (
            speckled
            or len(values) > MAX_LABELS + 1
            or not (np.isfinite(values) & (values == np.rint(values))).all()
        ):
            raise InputError(
                f"It holds an image, not labels: regions of up to {MAX_LABELS} whole numbers, on 0."
            )
        self.labels = {(layer, int(value)) for value in values if value}

    def pixels_of(self, labels: Iterable[Label]) -> np.ndarray:
        inside = np.zeros(len(self._runs), bool)
        for _, value in self.labels.intersection(labels):
            inside |= self._runs == value
        return np.repeat(inside, np.diff(self.edges)).reshape(-1, self._width)


class Mask(NamedTuple):
    """The slices of a mask on their frames. The frame is None for one that does not say."""

    slices: Iterable[tuple[int | None, LabelSlice]]
    names: dict[Label, str]
    only_name: str | None = None  # for a mask with one label, which has no name


def outlined(mask: Mask, target: Target | None, structures: Iterable[str]) -> TracingFile:
    frames = _by_frame(mask.slices)
    present = sorted({label for own in frames.values() for part in own for label in part.labels})
    if not present:
        raise NotThere("It is a mask with nothing in it on the input's frames.")
    names, notes, structures = mask.names, [], list(structures)
    if not names and not structures and _is_vessel(frames, present, target):
        names = {present[0]: "lumen", present[1]: "eem"}
        notes.append("Label 2 is a ring round label 1, so they are taken as the wall and the lumen.")
    elif not names and len(present) == 1 and mask.only_name:
        names = {present[0]: mask.only_name}
    labels: dict[str, list[Label]] = defaultdict(list)
    for label in present:
        labels[names.get(label) or f"label_{label[1]}"].append(label)
    numbers = {str(label[1]): name for name, own in labels.items() for label in own}
    picks = choose(structures, labels, numbers if len(numbers) == len(labels) else None)

    contours: Contours = {}
    faults: dict[tuple[Pick, str], list[int]] = defaultdict(list)
    for pick in picks:
        own = {label for part in pick.parts for label in labels[part]}
        whole = own | _lumen_within(pick, picks, labels)
        for stated, parts in frames.items():
            if any(own & part.labels for part in parts):
                frame = pick.only_frame(target.shape[0] if target else None) if stated is None else stated
                if frame in pick:
                    borders, to_pixels = _borders(parts, whole), parts[0].to_pixels
                    sound = contours.setdefault(pick.name, {})
                    if len(borders) > 1:
                        faults[pick, _fault(borders)].append(frame)
                    else:
                        sound[frame] = masks.smoothed(borders[0]) @ to_pixels[:2] + to_pixels[2]
    if faults:
        raise InputError(_refusal(faults, contours, list(labels)))
    return TracingFile(contours, notes=tuple(notes))


def _by_frame(slices: Iterable[tuple[int | None, LabelSlice]]) -> dict[int | None, list[LabelSlice]]:
    frames: dict[int | None, list[LabelSlice]] = defaultdict(list)
    runs = 0
    for frame, part in slices:
        if (runs := runs + len(part.edges)) > MAX_RUNS:
            raise InputError(f"It holds an image, not labels: its values change over {MAX_RUNS:,} times.")
        if part.labels:
            frames[frame].append(part)
    return frames


def _borders(parts: list[LabelSlice], labels: set[Label]) -> list[np.ndarray]:
    pixels = np.logical_or.reduce([part.pixels_of(labels) for part in parts if part.labels & labels])
    rows = np.flatnonzero(pixels.any(axis=1))
    return [border + np.array([0, rows[0]]) for border in masks.outlines(pixels[rows[0] : rows[-1] + 1])]


def _is_vessel(
    frames: dict[int | None, list[LabelSlice]], present: list[Label], target: Target | None
) -> bool:
    """Whether this is a pullback labelled as HolOrama does: 1 for the lumen, and 2 for the wall round it."""
    if present != [(0, 1), (0, 2)] or (target and target.kind not in (None, "ivus", "oct")):
        return False
    both = (parts for parts in frames.values() if len(parts[0].labels) == 2)
    return any(
        _fault(_borders(parts, {(0, 2)})) == "has a hole" and len(_borders(parts, {*present})) == 1
        for parts in both
    )


def _lumen_within(pick: Pick, picks: list[Pick], labels: dict[str, list[Label]]) -> set[Label]:
    """Where the lumen is painted over the EEM, the EEM's label is only the wall, and the EEM is both."""
    inner: list[str] = []
    if (pair := nested_pair(labels)) and pair[1] in pick.parts:
        inner.append(pair[0])
    if (pair := nested_pair(own.name for own in picks)) and pick.name == pair[1]:
        inner += [part for own in picks if own.name == pair[0] for part in own.parts]
    layers = {layer for part in pick.parts for layer, _ in labels[part]}
    return {label for part in inner for label in labels[part] if label[0] in layers}


def _fault(borders: list[np.ndarray]) -> str:
    return "is in pieces" if sum(polygons.signed_area(border) > 0 for border in borders) > 1 else "has a hole"


def _refusal(faults: dict[tuple[Pick, str], list[int]], contours: Contours, names: list[str]) -> str:
    pick = next(iter(faults))[0]
    own = {fault: frames for (other, fault), frames in faults.items() if other is pick}
    found = " and ".join(
        f"{fault} on frame{'s' * (len(frames) > 1)} {_runs(frames)}" for fault, frames in own.items()
    )
    text = f"{pick.name!r} {found}, counted from 0. A structure has one border, and nothing is filled or cut."
    if others := dict.fromkeys(repr(other.name) for other, _ in faults if other is not pick):
        text += f" The same goes for {', '.join(list(others)[:_FRAMES_SHOWN])}."
    if sound := contours[pick.name]:
        option = f"{'+'.join(pick.parts)}@{_runs(sound, '')}"
        text += f" Mend the mask, or take only sound frames with --structure '{option}'."
    if len(names) > 1:
        text += f" --structure also picks one label, or joins labels as in '{names[0]}+{names[1]}=NAME'."
    return text


def _runs(frames: Iterable[int], more: str = " and more") -> str:
    numbers = np.array(sorted(frames))
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    shown = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:_FRAMES_SHOWN]]
    return ",".join(shown) + more * (len(runs) > _FRAMES_SHOWN)
