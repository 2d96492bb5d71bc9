"""Structures as the values of a label map, in as many layers as it takes for none to cover another."""

import zlib
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path

import numpy as np

from ..curves import masks
from ..threads import in_threads
from .job import Job

PLANES_AT_ONCE = 16
_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_LAST_BLOCK = b"\x03\0"


def values_of(job: Job) -> dict[str, int]:
    return {name: value for value, name in enumerate(job.record.contours, 1)}


def layers_of(job: Job, nested: tuple[str, str] | None = None) -> list[list[str]]:
    """The structures in each layer. The inner and the outer of a `nested` pair may share one."""
    contours = job.record.contours

    @cache
    def bounds(name: str, frame: int) -> list[float]:
        return [*contours[name][frame].min(axis=0).tolist(), *contours[name][frame].max(axis=0).tolist()]

    def meet(one: str, other: str, frame: int) -> bool:
        a, b = bounds(one, frame), bounds(other, frame)
        if a[2] < b[0] or b[2] < a[0] or a[3] < b[1] or b[3] < a[1]:
            return False
        return masks.fill(contours[one][frame], job.shape).overlaps(
            masks.fill(contours[other][frame], job.shape)
        )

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


def painted(job: Job, frame: int | None, layers: list[list[str]]) -> np.ndarray:
    """A frame's labels, (height, width, layer). In a layer, a later structure covers an earlier one."""
    plane, values = np.zeros((*job.shape, len(layers)), np.uint8), values_of(job)
    for place, layer in enumerate(layers):
        for name in layer:
            if frame is not None and frame in job.record.contours[name]:
                rows, columns, inside = masks.fill(job.record.contours[name][frame], job.shape)
                np.copyto(plane[rows, columns, place], values[name], where=inside)
    return plane


def write_gzip(path: Path, plain: bytes, head: bytes, planes: Iterable[np.ndarray]) -> None:
    """Write `plain` as it is, then one gzip stream of `head` and the planes.

    Deflate blocks that start afresh can be joined, so planes are compressed in threads, and the
    blank rows above and below a structure only once.
    """
    size, check = len(head), zlib.crc32(head)
    with path.open("wb") as file:
        file.write(plain + _GZIP_HEADER + _deflated(head))
        for plane, packed in _packed(iter(planes)):
            size, check = size + plane.size, zlib.crc32(plane.data, check)
            file.write(packed)
        file.write(_LAST_BLOCK + check.to_bytes(4, "little") + (size % (1 << 32)).to_bytes(4, "little"))


def _packed(planes: Iterator[np.ndarray]) -> Iterator[tuple[np.ndarray, bytes]]:
    def pack(place: int) -> None:
        rows = batch[place].reshape(len(batch[place]), -1)
        used = np.flatnonzero(rows.max(axis=1))
        top, bottom = (used[0], used[-1] + 1) if len(used) else (0, 0)
        packed[place] = (
            _blank(rows[:top].size) + _deflated(rows[top:bottom].tobytes()) + _blank(rows[bottom:].size)
        )

    while batch := list(islice(planes, PLANES_AT_ONCE)):
        packed = [b""] * len(batch)
        in_threads(pack, range(len(batch)))
        yield from zip(batch, packed, strict=True)


@lru_cache(1024)
def _blank(size: int) -> bytes:
    return _deflated(bytes(size))


def _deflated(data: bytes) -> bytes:
    packer = zlib.compressobj(1, wbits=-zlib.MAX_WBITS)
    return packer.compress(data) + packer.flush(zlib.Z_SYNC_FLUSH)
