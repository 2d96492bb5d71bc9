"""NRRD, attached or detached, in stored order: x, y and the slice are its axes in space, fastest first."""

import bz2
import gzip
import math
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from .failures import reading
from .stated import MILLIMETRES, SECONDS, positive
from .values import luminance
from .voxels import Grid, PlaneReader, Voxels, mapped, raw_planes

_UNPACK: dict[str, Callable[..., Any]] = {
    "gzip": gzip.open,
    "gz": gzip.open,
    "bzip2": bz2.open,
    "bz2": bz2.open,
}
_TO_LPS = {
    **dict.fromkeys(["left-posterior-superior", "lps"], (1, 1, 1)),
    **dict.fromkeys(["right-anterior-superior", "ras"], (-1, -1, 1)),
    **dict.fromkeys(["left-anterior-superior", "las"], (1, -1, 1)),
}
_COLOURS = ("rgb-color", "rgba-color", "3-color", "4-color")


def open_nrrd(path: Path) -> Voxels:
    """An axis that is not in space, such as a list of layers, is named `channel` unless it is time."""
    with reading(path.name):
        with path.open("rb") as stream:
            # From bytes, pynrrd would drop every letter outside ASCII.
            header = nrrd.read_header(line.decode(errors="replace") for line in iter(stream.readline, b""))
            start = stream.tell()
        if missing := {"type", "sizes", "encoding"} - header.keys():
            raise ValueError(f"its header lacks {', '.join(sorted(missing))}")
        roles = _roles(header)
        sizes = dict(zip(roles, map(int, header["sizes"]), strict=True))
        # A stored block holds every axis up to y, so it may hold several planes.
        inner = roles[: roles.index("y") + 1][::-1]
        outer = roles[len(inner) :][::-1]
        within = [role for role in inner if role not in ("x", "y", "colour")]
        order = [inner.index(role) for role in (*within, "y", "x", "colour") if role in inner]
        shape = math.prod(sizes[role] for role in outer), *(sizes[role] for role in inner)
        counts = [sizes[role] for role in within]

        def open_planes() -> PlaneReader:
            blocks = _blocks(path, header, start, shape)

            def plane(number: int) -> np.ndarray:
                block, *place = np.unravel_index(number, (shape[0], *counts))
                return blocks(int(block)).transpose(order)[tuple(place)]

            return plane

        axes = {role: sizes[role] for role in (*outer, *within)}
        return Voxels(
            name=path.name,
            axes=axes | {"slice": axes.get("slice", 1)},
            height=sizes["y"],
            width=sizes["x"],
            dtype=_stored_type(header),
            open_planes=mapped(open_planes, luminance if "colour" in inner else np.asarray),
            grid=_grid(header, roles),
            header=header,
            heart_axes=(
                "time" if "time" in axes else "channel",
                "slice",
            ),  # 3D Slicer stores phases as a list
        )


def _roles(header: dict[str, Any]) -> list[str]:
    """What each axis is, fastest first."""
    count = len(header["sizes"])
    kinds = [kind.lower() for kind in header.get("kinds", ["domain"] * count)]
    directions = header.get("space directions", np.zeros((count, 1)))
    spatial, roles = ["x", "y", "slice", "time"], []
    for axis, kind in enumerate(kinds):
        if kind in _COLOURS and axis == 0:
            roles.append("colour")
        elif kind == "time" or header.get(f"axis {axis} index type") == "time":
            roles.append("time")
        elif kind in ("domain", "space", "???", "none") and np.isfinite(directions[axis]).all() and spatial:
            roles.append(spatial.pop(0))
        else:
            roles.append("channel")
    if "y" not in roles or len(set(roles)) != count:
        raise ValueError(f"its axes ({' '.join(kinds)}) are not those of a stack of images")
    return roles


def _stored_type(header: dict[str, Any]) -> np.dtype:
    """pynrrd tells it only by reading, so it reads an array with no values."""
    empty = {"dimension": 1, "sizes": np.zeros(1, int), "encoding": "raw"}
    stated = {"type": header["type"], "endian": header.get("endian", "little")}
    return nrrd.read_data(empty | stated, BytesIO()).dtype


def _blocks(path: Path, header: dict[str, Any], start: int, shape: tuple[int, ...]) -> PlaneReader:
    fields = {name.replace(" ", ""): value for name, value in header.items()}
    encoding, skip = fields["encoding"], fields.get("byteskip", 0)
    data, first = (path.parent / fields["datafile"], 0) if "datafile" in fields else (path, start)
    if not data.is_file():
        raise ValueError(f"its data file {data.name} is not beside it")
    if encoding == "raw" and skip >= 0 and not fields.get("lineskip"):
        return raw_planes(data, first + skip, shape, _stored_type(header))
    if encoding in _UNPACK and not skip and not fields.get("lineskip"):
        return raw_planes(data, 0, shape, _stored_type(header), _UNPACK[encoding], first)
    return nrrd.read(str(path), index_order="C")[0].reshape(shape).__getitem__  # text, or an odd layout


def _grid(header: dict[str, Any], roles: list[str]) -> Grid:
    """Lengths are in millimetres unless a unit is named, as 3D Slicer and ITK write and read them."""
    spacings = dict(zip(roles, header.get("spacings", ()), strict=False))
    units = dict(zip(roles, header.get("units", ()), strict=False))
    step_s = positive(spacings.get("time"), SECONDS.get(units.get("time", "")))
    if "space directions" not in header:
        x, y, z = (
            positive(spacings.get(role), MILLIMETRES.get(units.get(role) or "mm"))
            for role in ("x", "y", "slice")
        )
        return Grid(steps_mm=(x, y, z), step_s=step_s)
    unit = MILLIMETRES.get(header.get("space units", ["mm"])[0] or "mm", math.nan)
    directions = dict(zip(roles, np.array(header["space directions"])[:, :3] * unit, strict=True))
    unnamed = "lps" if "space origin" in header else ""  # as ITK writes four dimensions, and reads any
    signs = _TO_LPS.get(header.get("space", unnamed).lower().removesuffix("-time"))
    if not signs or "slice" not in directions:
        x, y, z = (positive(np.linalg.norm(directions.get(role, 0))) for role in ("x", "y", "slice"))
        return Grid(steps_mm=(x, y, z), step_s=step_s)
    affine, origin = np.eye(4), header.get("space origin", np.zeros(3))[:3] * unit
    affine[:3] = (np.array([directions["x"], directions["y"], directions["slice"], origin]) * signs).T
    return Grid.of(affine, step_s)
