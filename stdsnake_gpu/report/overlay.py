"""One picture of a result: cross-sections at even steps, above a cut along the sequence."""

from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..curves import polygons
from ..record import Record

COLOURS = ("#ffd23f", "#3fd0ff", "#ff6b9a", "#7cf29c", "#c59bff")
BACKGROUND, INK = "#101216", "#d8dce3"
COLUMNS, ROWS = 4, 2
SCALE = 2  # everything is drawn this much larger and then shrunk, for smooth lines
TILE, GAP, HEADER = 300 * SCALE, 8 * SCALE, 34 * SCALE
MARGIN = 0.12  # round the contours; the crop keeps burned-in text out of the picture


class _Square(NamedTuple):
    left: int
    top: int
    side: int


def draw_overlay(frames: Any, record: Record) -> Image.Image:
    numbers = record.frames
    colours = dict(zip(record.contours, cycle(COLOURS), strict=False))
    points = np.concatenate([contour for own in record.contours.values() for contour in own.values()])
    side = int(np.ptp(points, axis=0).max() * (1 + 2 * MARGIN))
    left, top = ((points.min(axis=0) + points.max(axis=0) - side) / 2).astype(int).tolist()
    crop = _Square(left, top, side)

    shown = [numbers[int((i + 0.5) * len(numbers) / (COLUMNS * ROWS))] for i in range(COLUMNS * ROWS)]
    sections = [_cropped(frames[frame], crop) for frame in shown]
    window = np.percentile(sections, [0.5, 99.8])
    width = COLUMNS * (TILE + GAP) + GAP
    sheet = Image.new("RGB", (width, HEADER + (ROWS + 1) * (TILE + GAP)), BACKGROUND)
    for place, (frame, grey) in enumerate(zip(shown, sections, strict=True)):
        tile = _picture(grey, window, (TILE, TILE))
        for name, own in record.contours.items():
            if frame in own:
                _line(
                    tile,
                    (np.vstack([own[frame], own[frame][:1]]) - crop[:2] + 0.5) * TILE / side,
                    colours[name],
                )
        _label(tile, (GAP, GAP), f"frame {frame}")
        sheet.paste(tile, (GAP + place % COLUMNS * (TILE + GAP), HEADER + place // COLUMNS * (TILE + GAP)))
    cut = _long_cut(frames, record, numbers, crop, window, width - 2 * GAP, colours)
    sheet.paste(cut, (GAP, HEADER + ROWS * (TILE + GAP)))

    x = GAP
    for text, colour in [
        *colours.items(),
        ("Below: a cut along the sequence, with a mark at each tracing", INK),
    ]:
        x = _label(sheet, (x, GAP), text, colour) + 3 * GAP
    return sheet.reduce(SCALE)


def _long_cut(
    frames: Any, record: Record, numbers: range, crop: _Square, window: np.ndarray, width: int,
    colours: dict[str, str],
) -> Image.Image:  # fmt: skip
    """The column through the catheter, or the crop's middle, frame by frame."""
    disc = record.settings.catheter
    column = round(disc.x) if disc else crop.left + crop.side // 2
    sampled = numbers[:: -(-len(numbers) * SCALE // width)]
    grey = np.stack([_cropped(frames[frame], crop)[:, column - crop.left] for frame in sampled], axis=1)
    cut = _picture(grey, window, (width, TILE))
    per_frame = width / (len(sampled) * sampled.step)
    for name, own in record.contours.items():
        edges = []
        for frame in (frame for frame in sampled if frame in own):
            above = np.array([column, own[frame][:, 1].min() - 1])
            first, last = polygons.ray_lengths(own[frame], above, np.array([np.pi / 2]))
            if last[0]:
                x = (frame - numbers.start + sampled.step / 2) * per_frame
                edges.append(
                    [(x, (above[1] + y[0] - crop.top + 0.5) * TILE / crop.side) for y in (first, last)]
                )
        for edge in zip(*edges, strict=True):
            _line(cut, np.array(edge), colours[name])
    for frame in {frame for own in record.tracings.values() for frame in own}:
        x = (frame - numbers.start + 0.5) * per_frame
        ImageDraw.Draw(cut).polygon([(x - GAP, 0), (x + GAP, 0), (x, 2 * GAP)], "white", BACKGROUND)
    return cut


def _cropped(frame: np.ndarray, crop: _Square) -> np.ndarray:
    rows, columns = (np.arange(start, start + crop.side) for start in (crop.top, crop.left))
    return frame.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")


def _picture(grey: np.ndarray, window: np.ndarray, size: tuple[int, int]) -> Image.Image:
    shades = np.interp(grey, window, [0, 255]).astype(np.uint8)
    return Image.fromarray(shades).resize(size, Image.Resampling.BICUBIC).convert("RGB")


def _line(image: Image.Image, points: np.ndarray, colour: str) -> None:
    ImageDraw.Draw(image).line(points.ravel().tolist(), colour, width=SCALE + 1, joint="curve")


def _label(image: Image.Image, place: tuple[int, int], text: str, colour: str = INK) -> int:
    """Write the text, and return where it ends."""
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(14 * SCALE)
    draw.text(place, text, colour, font, stroke_width=SCALE, stroke_fill=BACKGROUND)
    return place[0] + int(draw.textlength(text, font))
