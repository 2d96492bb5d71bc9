"""Opens a DICOM file as far as its pixels, and finds each compressed frame among them."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple

from pydicom import encaps, filereader, uid
from pydicom.dataset import Dataset

from ..stored import PIECE_BYTES, Unpacked

_PIXEL_KEYWORDS = {0x7FE00008: "FloatPixelData", 0x7FE00009: "DoubleFloatPixelData", 0x7FE00010: "PixelData"}
_END_OF_IMAGE = b"\xff\xd9"


class PixelElement(NamedTuple):
    keyword: str
    vr: str | None
    length: int
    offset: int  # of the value; in a deflated file, among the inflated bytes


class Header(NamedTuple):
    data: Dataset
    sop_class: uid.UID
    syntax: uid.UID
    start: int  # where the dataset begins in the file
    pixels: PixelElement | None


def read_header(path: Path) -> Header:
    """pydicom's `dcmread` would inflate a deflated file in memory, and not tell where the pixels lie."""
    found: list[tuple[str, str | None, int]] = []

    def at_pixels(tag: int, vr: str | None, length: int) -> bool:
        if tag in _PIXEL_KEYWORDS:
            found.append((_PIXEL_KEYWORDS[tag], vr, length))
        return tag in _PIXEL_KEYWORDS

    stream: Any
    with path.open("rb") as stream:
        filereader.read_preamble(stream, force=True)
        meta = filereader.read_dataset(stream, False, True, stop_when=lambda tag, vr, length: tag.group != 2)
        syntax, start = uid.UID(meta.get("TransferSyntaxUID", uid.ImplicitVRLittleEndian)), stream.tell()
        if meta.get("MediaStorageSOPClassUID") == uid.MediaStorageDirectoryStorage:
            return Header(Dataset(), uid.MediaStorageDirectoryStorage, syntax, start, None)
        if syntax == uid.DeflatedExplicitVRLittleEndian:
            stream = inflated(path, start).reader()
        implicit, little = syntax == uid.ImplicitVRLittleEndian, syntax != uid.ExplicitVRBigEndian
        data = filereader.read_dataset(stream, implicit, little, stop_when=at_pixels)
        pixels = PixelElement(*found[-1], stream.tell() + (12 if found[-1][1] else 8)) if found else None
    sop_class = uid.UID(meta.get("MediaStorageSOPClassUID") or data.get("SOPClassUID") or "")
    return Header(data, sop_class, syntax, start, pixels)


def inflated(path: Path, start: int) -> Unpacked:
    def pieces() -> Iterator[bytes]:
        inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        with path.open("rb") as stream:
            stream.seek(start)
            while not inflater.eof and (packed := inflater.unconsumed_tail or stream.read(PIECE_BYTES)):
                yield inflater.decompress(packed, PIECE_BYTES)
        yield inflater.flush()

    return Unpacked(pieces())


def frame_bounds(path: Path, offset: int, count: int, one_each: bool) -> list[int]:
    """Where each whole frame's fragments start in the file, and where the last one's end.

    `one_each` says that the encoding never splits a frame.
    """
    with path.open("rb") as stream:
        stream.seek(offset)
        table = encaps.parse_basic_offsets(stream)
        bounds = _fragment_bounds(stream)
        if len(bounds) <= count == len(table) and len(bounds) > 1:
            # The walk stopped at damage. If the file is not cut short, the table leads past it.
            stream.seek(bounds[0] + table[-1])
            if list(table) == sorted(table) and len(last := _fragment_bounds(stream)) > 1:
                return [*(bounds[0] + start for start in table), last[-1]]
        if one_each or len(bounds) == count + 1:
            return bounds
        if count == 1:
            return [bounds[0], bounds[-1]] if len(bounds) > 1 else bounds
        starts = [bounds[0] + start for start in table]
        if len(starts) == count and set(starts) <= set(bounds[:-1]):
            return [*starts, bounds[-1]]
        return [bounds[0], *(end for _, end in pairwise(bounds) if _ends_image(stream, end))]


def _fragment_bounds(stream: Any) -> list[int]:
    """The bounds of the fragments before the first that is cut short or damaged."""
    bounds = [stream.tell()]
    try:
        starts = encaps.parse_fragments(stream)[1]
    except ValueError:  # it does not tell how far it came, so walk again, reading each
        stream.seek(bounds[0])
        with suppress(ValueError):
            bounds.extend(stream.tell() for _ in encaps.generate_fragments(stream))
        return bounds
    if not starts:
        return bounds
    stream.seek(starts[-1] + 4)
    end = starts[-1] + 8 + struct.unpack("<L", stream.read(4))[0]
    return [*starts, end] if end <= stream.seek(0, io.SEEK_END) else starts


def _ends_image(stream: IO[bytes], end: int) -> bool:
    stream.seek(end - 10)  # writers pad after the marker
    return _END_OF_IMAGE in stream.read(10)


def joined_fragments(path: Path, offset: int) -> Unpacked:
    """The one video stream that the fragments of an MPEG file hold. A fragment may be a gigabyte."""

    def pieces() -> Iterator[bytes]:
        with path.open("rb") as stream:
            stream.seek(offset)
            encaps.parse_basic_offsets(stream)
            for start, end in pairwise(_fragment_bounds(stream)):
                for place in range(stream.seek(start + 8), end, PIECE_BYTES):
                    yield stream.read(min(PIECE_BYTES, end - place))

    return Unpacked(pieces())
