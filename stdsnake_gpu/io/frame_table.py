"""`frames.csv`: a row for each frame."""

import csv
import io

from ..measure import Measurements
from ..measure.table import Column
from .spreadsheet import as_text

NUMBER_STYLES = {"time_s": "%.4f", "position_mm": "%.4f", "_confidence": "%.3f"}  # by a header's ending


def frame_table_bytes(measured: Measurements) -> bytes:
    cells = [_cells(header, column) for header, column in measured.table.items()]
    text = io.StringIO()
    csv.writer(text).writerows([map(as_text, measured.table), *zip(*cells, strict=True)])
    return text.getvalue().encode()


def _cells(header: str, column: Column) -> list[str]:
    if isinstance(column, list):
        return [as_text(text) if text else "" for text in column]
    style = next((style for ending, style in NUMBER_STYLES.items() if header.endswith(ending)), "%.6g")
    return [style % value if value == value else "" for value in column.tolist()]
