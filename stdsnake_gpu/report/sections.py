"""Cross-sections with their borders. Only pixels near a contour show, so burned-in text never does."""

from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from ..geometry import masks
from ..io.styles import label
from ..measure import Measurements
from ..results.result import Result
from .drawing import data_address, margin_px, pieces, round_step, shaded, window_of
from .words import KINDS, amount

STEPS = 6
SIDE = 400  # of a section's SVG, and of a large one's picture
SMALL_PX = 280
MOST_FACTS = 3


class Section(NamedTuple):
    title: str
    frame: int
    place: str
    facts: list[tuple[str, str, str]]  # name, value, unit
    outlines: list[tuple[str, str, bool]]  # structure, SVG points, whether it is measured
    picture: str | None


def cross_sections(result: Result, measured: Measurements, frames: Any | None) -> dict[str, Any]:
    """The key sections and those at even steps, all at one scale. Without `frames`, only their outlines."""
    whole, scale = measured.summary["whole"], np.array(result.calibration.pixel_mm or (1.0, 1.0))
    drawn = sorted(
        {f for own in result.contours.values() for f in own if whole["first"] <= f <= whole["last"]}
    )
    even = sorted({drawn[int((step + 0.5) * len(drawn) / STEPS)] for step in range(STEPS)}) if drawn else []
    keys = _key_frames(measured.summary)
    contours = {
        frame: {name: own[frame] for name, own in result.contours.items() if frame in own}
        for frame in sorted({*even, *keys.values()})
    }
    if not contours:
        return {"keys": [], "even": []}
    points = {frame: np.concatenate(list(own.values())) for frame, own in contours.items()}
    extent = max((np.ptp(own, axis=0) * scale).max() for own in points.values())
    margin = margin_px(extent / scale.min(), result.source)
    side = 1.06 * extent + 2 * margin * scale.max()
    box = side / scale  # in pixels
    corners = {frame: (own.min(axis=0) + own.max(axis=0) - box) / 2 for frame, own in points.items()}
    greys = {} if frames is None else dict(zip(contours, frames[list(contours)], strict=True))
    near = [_around(grey, points[frame], margin).ravel()[::3] for frame, grey in greys.items()]
    inside = [_inside(grey, own) for frame, grey in greys.items() for own in contours[frame].values()]
    is_stack = result.settings.kind == "volume"
    window = window_of(np.concatenate([[], *near]), np.concatenate([[], *inside]) if is_stack else None)

    def section(title: str, frame: int, size_px: int) -> Section:
        placed = {name: (own - corners[frame]) / box for name, own in contours[frame].items()}
        picture = None
        if greys:
            image = _view(greys[frame], window, corners[frame], box, size_px)
            margins = [
                margin_px(np.ptp(own, axis=0).mean(), result.source) / box.max()
                for own in contours[frame].values()
            ]
            picture = data_address(ImageChops.multiply(image, _near(list(placed.values()), margins, size_px)))
        areas = {name: own["area"][frame] for name, own in measured.per_frame.borders.items()}
        outlines = [
            (name, pieces(*(own * SIDE).T)[0], bool(np.isfinite(areas[name]))) for name, own in placed.items()
        ]
        return Section(
            title, frame, _place(result, measured, frame), _facts(measured, frame), outlines, picture
        )

    bar = round_step(side / 10)
    return {
        "keys": [section(title, frame, SIDE * 3 // 2) for title, frame in keys.items()],
        "even": [section("", frame, SMALL_PX) for frame in even],
        "bar": (bar / side * SIDE, f"{bar:g} {measured.per_frame.unit}"),
    }


def _key_frames(summary: dict[str, Any]) -> dict[str, int]:
    whole = summary["whole"]
    if site := whole["stenosis"]:
        sites = {
            "Distal reference": site["distal_reference"], "Narrowest lumen": site,
            "Proximal reference": site["proximal_reference"], "Minimum stent area": whole["stent"],
        }  # fmt: skip
        return {title: own["frame"] for title, own in sites.items() if own}
    if not (first := next(filter(None, whole["structures"].values()), None)):
        return {}
    smallest = {} if summary["kind"] == "volume" else {"Smallest area": first["min_area_frame"]}
    return {"Largest area": first["max_area_frame"], **smallest}


def _place(result: Result, measured: Measurements, frame: int) -> str:
    kind, positions, times = result.settings.kind, measured.per_frame.positions, measured.per_frame.times
    place = f"{KINDS[kind].frame} {frame}"
    if positions is not None:
        return f"{place} · {positions[frame]:.1f} mm"
    return f"{place} · {1000 * times[frame]:.0f} ms" if kind == "cine" and times is not None else place


def _facts(measured: Measurements, frame: int) -> list[tuple[str, str, str]]:
    per_frame = measured.per_frame
    facts = [
        (label(name), own["area"][frame], f"_{per_frame.unit}2") for name, own in per_frame.borders.items()
    ]
    if per_frame.plaque:
        facts.append(("Burden", per_frame.plaque["burden"][frame], "_pct"))
    return [(name, *amount(value, key)) for name, value, key in facts if np.isfinite(value)][:MOST_FACTS]


def _around(grey: np.ndarray, points: np.ndarray, margin: float) -> np.ndarray:
    (left, top), (right, bottom) = (
        np.array([points.min(axis=0) - margin, points.max(axis=0) + margin]).clip(0).astype(int)
    )
    return grey[top : bottom + 1, left : right + 1]


def _inside(grey: np.ndarray, points: np.ndarray) -> np.ndarray:
    rows, columns, inside = masks.fill(points, grey.shape)
    return grey[rows, columns][inside][::3]


def _view(
    grey: np.ndarray, window: tuple[float, float], corner: np.ndarray, box: np.ndarray, size_px: int
) -> Image.Image:
    """The box at `corner` as a square picture, black beyond the frame."""
    start = corner + 0.5  # Pillow counts from a pixel's edge
    low, high = np.floor(start).astype(int), np.ceil(start + box).astype(int) + 1
    image = shaded(grey, window).crop((*low.tolist(), *high.tolist()))
    return image.resize((size_px, size_px), Image.Resampling.BICUBIC, (*(start - low), *(start - low + box)))


def _near(outlines: list[np.ndarray], margins: list[float], size_px: int) -> Image.Image:
    """White inside the outlines, and fading to black within their margins. All are shares of the picture."""
    side = 160
    mask = Image.new("L", (side, side))
    draw, fade = ImageDraw.Draw(mask), float(min(margins)) * side / 10
    for outline, margin in zip(outlines, margins, strict=True):
        points, radius = outline * side - 0.5, margin * side - 2 * fade
        draw.polygon(points.ravel().tolist(), 255)
        draw.line([*points.ravel().tolist(), *points[0]], 255, round(2 * radius))
        for x, y in points[:: 1 + len(points) // 256].tolist():
            draw.ellipse((x - radius, y - radius, x + radius, y + radius), 255)
    return mask.filter(ImageFilter.GaussianBlur(fade)).resize((size_px, size_px), Image.Resampling.BILINEAR)
