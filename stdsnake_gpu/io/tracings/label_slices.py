"""Outlines from the slices of a mask. Every piece and every hole is kept."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Set
from itertools import permutations
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import ndimage

from ...core.errors import InputError
from ...core.structures import VENTRICLE, VESSEL, Role, nested_pair, plain_name
from ...geometry import masks
from ...geometry.shape import Contours, Shape
from ...geometry.walls import with_inlays
from ...kinds import KINDS
from ...kinds.heart.naming import with_heart_roles
from .selection import MissingStructure, Selection, choose
from .target import Target
from .tracing_file import TracingFile, add_outline

Label: TypeAlias = tuple[int, int]  # layer and value
MAX_LABELS = 255
MAX_RUNS = 1 << 26  # in a file; a pullback of 100,000 frames with two borders has fewer
RESCALED = 0.05  # a writer that spreads labels over an integer type leaves them this near whole numbers
RINGED = 0.9  # of a cavity's pixels, that lie within its wall
AS_STORED = np.eye(3, 2)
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
    frames, count = _by_frame(mask.slices), target.shape[0] if target else None
    present = sorted({label for parts in frames.values() for part in parts for label in part.labels})
    if not present:
        raise MissingStructure("It is a mask with nothing in it on the input's frames.")
    names, notes, structures = mask.names, [], list(structures)
    if not names and not structures and _is_vessel(frames, present, target):
        names = {present[0]: "lumen", present[1]: "eem"}
        notes.append("Label 2 is a ring round label 1, so they are taken as the wall and the lumen.")
    elif not names and not structures and target and target.slices:
        names = _heart_names(frames, present)
        told = [f"label {value} as {name}" for (_, value), name in names.items()]
        notes += [f"By their shapes, the mask's labels are taken so: {', '.join(told)}."] * bool(told)
    elif not names and len(present) == 1 and mask.only_name:
        names = {present[0]: mask.only_name}
    labels: dict[str, list[Label]] = defaultdict(list)
    for label in present:
        labels[names.get(label) or f"label_{label[1]}"].append(label)
    numbers = {str(label[1]): name for name, of_name in labels.items() for label in of_name}
    selections = choose(structures, labels, numbers if len(numbers) == len(labels) else None)

    contours: Contours = {}
    for selection in selections:
        selected = {label for part in selection.parts for label in labels[part]}
        inner = _inner_labels(
            selection, selections, labels, VENTRICLE if target and target.slices else VESSEL
        )
        for stated, parts in frames.items():
            if any(selected & part.labels for part in parts):
                frame = selection.only_frame(count) if stated is None else stated
                if frame in selection:
                    shape = _shape(parts, selected, _is_vessel_border(selection.name, target), inner)
                    add_outline(contours, selection.name, frame, shape)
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


def _shape(
    parts: list[LabelSlice], labels: set[Label], filled: bool = False, inner: Set[Label] = frozenset()
) -> Shape:
    """These labels of one frame together, in the frame's pixels.

    A wall takes in the labels of its `inner` cavity, and any other tissue that was painted over it.
    """
    whole = labels | inner
    pixels = np.logical_or.reduce([part.pixels_of(whole) for part in parts if part.labels & whole])
    if inner - labels and (
        others := [part.pixels_of([one]) for part in parts for one in part.labels - whole]
    ):
        pixels = with_inlays(pixels, np.logical_or.reduce([part.pixels_of(inner) for part in parts]), others)
    shape = masks.trace(pixels)
    if filled and shape and any(piece[1:] for piece in shape.pieces):
        shape = masks.trace(ndimage.binary_fill_holes(pixels))
    assert shape
    return shape.transformed(lambda ring: ring @ parts[0].to_pixels[:2] + parts[0].to_pixels[2])


def _is_vessel_border(name: str, target: Target | None) -> bool:
    """Whether a structure is all that its outer border holds, though its mask may spare the middle."""
    return plain_name(name) in ("eem", "stent") or (plain_name(name) == "lumen" and _may_be_pullback(target))


def _may_be_pullback(target: Target | None) -> bool:
    return not target or target.kind is None or KINDS[target.kind].has_catheter


def _is_vessel(
    frames: dict[int | None, list[LabelSlice]], present: list[Label], target: Target | None
) -> bool:
    """Whether this is a pullback labelled as HolOrama does: 1 for the lumen, and 2 for the wall round it."""
    if present != [(0, 1), (0, 2)] or not _may_be_pullback(target):
        return False
    both = (parts for parts in frames.values() if len(parts[0].labels) == 2)
    return any(
        len(_shape(parts, {(0, 2)}).without_specks().pieces[0]) > 1
        and _shape(parts, {*present}).without_specks().is_simple
        for parts in both
    )


def _heart_names(frames: dict[int | None, list[LabelSlice]], present: list[Label]) -> dict[Label, str]:
    """Data sets number a heart's labels differently. The myocardium is the one that rings another."""
    ringed: Counter[tuple[Label, Label]] = Counter()  # in pixels, so that no stray speck decides
    for first, *_ in frames.values() if len(present) in (2, 3) else ():
        pixels = {label: first.pixels_of([label]) for label in first.labels}
        enclosed = {label: ndimage.binary_fill_holes(pixels[label]) for label in pixels}
        for wall, cavity in permutations(pixels, 2):
            if enclosed[wall][pixels[cavity]].mean() > RINGED:
                ringed[wall, cavity] += int(pixels[cavity].sum())
    if not ringed:
        return {}
    wall, cavity = ringed.most_common(1)[0][0]
    return {cavity: "endo", wall: "epi"} | dict.fromkeys({*present} - {wall, cavity}, "rv")


def _pair(names: list[str], roles: tuple[Role, Role]) -> tuple[str, str] | None:
    return nested_pair(names, with_heart_roles(names), roles)


def _inner_labels(
    selection: Selection,
    selections: list[Selection],
    labels: dict[str, list[Label]],
    roles: tuple[Role, Role],
) -> set[Label]:
    """Where the lumen is painted over the EEM, the EEM's label is only the wall, and the EEM is both.

    The same goes for the endocardium and the epicardium.
    """
    inner: list[str] = []
    if (pair := _pair(list(labels), roles)) and pair[1] in selection.parts:
        inner.append(pair[0])
    if (pair := _pair([other.name for other in selections], roles)) and selection.name == pair[1]:
        inner += [part for other in selections if other.name == pair[0] for part in other.parts]
    layers = {layer for part in selection.parts for layer, _ in labels[part]}
    return {label for part in inner for label in labels[part] if label[0] in layers}
