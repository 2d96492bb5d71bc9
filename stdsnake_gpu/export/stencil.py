"""DICOM objects with thousands of like items.

Building each item as a dataset takes milliseconds and tens of kilobytes. So one is encoded with
blanks, and only the values that differ are encoded again. Sequences and items have undefined
lengths, which do not depend on what fills the blanks.
"""

import struct
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any, BinaryIO

from pydicom import DataElement, Dataset
from pydicom.dataelem import RawDataElement
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_data_element, write_file_meta_info

CHARACTER_SET = "ISO_IR 192"  # UTF-8
_UNDEFINED = 0xFFFFFFFF
_ITEM, _ITEM_END, _SEQUENCE_END = (
    struct.pack("<HHI", 0xFFFE, element, length)
    for element, length in ((0xE000, _UNDEFINED), (0xE00D, 0), (0xE0DD, 0))
)


class Stencil:
    """An item of a sequence, in which the elements with these keywords are blanks."""

    def __init__(self, item: Dataset, keywords: Iterable[str]) -> None:
        blanks = set(keywords)
        pieces = [_ITEM, *_pieces(item, lambda element: element.keyword in blanks), _ITEM_END]
        self._pieces: list[Any] = []
        for fixed, run in groupby(pieces, lambda piece: isinstance(piece, bytes)):
            alike: list[Any] = list(run)
            self._pieces += (
                [b"".join(alike)] if fixed else [(blank.keyword, blank.tag, blank.VR) for blank in alike]
            )

    def filled(self, **values: Iterable[Any]) -> bytes:
        """The encoded item. Each keyword gives its blanks' values in order; bytes are written as they are."""
        waiting = {keyword: iter(given) for keyword, given in values.items()}
        return b"".join(
            piece
            if isinstance(piece, bytes)
            else _encoded(_element(piece[1], piece[2], next(waiting[piece[0]])))
            for piece in self._pieces
        )


def write_with_items(file: BinaryIO, dataset: Dataset, sequence: DataElement, items: Iterable[bytes]) -> None:
    """Write a DICOM file in explicit little-endian, with encoded items in one of the dataset's sequences."""
    write_file_meta_info(meta := _buffer(), dataset.file_meta)
    file.write(bytes(128) + b"DICM" + meta.getvalue())
    for piece in _pieces(dataset, lambda element: element is sequence):
        if isinstance(piece, bytes):
            file.write(piece)
        else:
            file.write(long_header(piece.tag, "SQ"))
            file.writelines(items)
            file.write(_SEQUENCE_END)


def long_header(tag: int, vr: str, length: int = _UNDEFINED) -> bytes:
    return struct.pack("<HH2s2xI", *divmod(tag, 1 << 16), vr.encode(), length)


def _pieces(dataset: Dataset, is_blank: Callable[[DataElement], bool]) -> Iterator[bytes | DataElement]:
    for element in dataset:
        if is_blank(element):
            yield element
        elif element.VR != "SQ":
            yield _encoded(element)
        else:
            yield long_header(element.tag, "SQ")
            for item in element.value:
                yield from (_ITEM, *_pieces(item, is_blank), _ITEM_END)
            yield _SEQUENCE_END


def _element(tag: Any, vr: str, value: Any) -> DataElement | RawDataElement:
    if isinstance(value, bytes):
        return RawDataElement(tag, vr, len(value), value, 0, False, True)
    return DataElement(tag, vr, value)


def _encoded(element: DataElement | RawDataElement) -> bytes:
    write_data_element(buffer := _buffer(), element, CHARACTER_SET)
    return buffer.getvalue()


def _buffer() -> DicomBytesIO:
    buffer = DicomBytesIO()
    buffer.is_little_endian, buffer.is_implicit_VR = True, False
    return buffer
