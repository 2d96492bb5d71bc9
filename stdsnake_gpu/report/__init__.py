"""`report.html`: one page that holds everything it shows, and loads nothing."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from ..io.styles import styles
from ..measure import Measurements
from ..measure.thumbnails import Thumbnails
from ..results.result import Result
from ..sequence import Sequence
from . import tables, words
from .chart import chart
from .cut import longitudinal_cut
from .sections import cross_sections
from .solid import solid

if TYPE_CHECKING:
    from jinja2 import Template

PAGE = Path(__file__).parent


def report_bytes(
    result: Result, sequence: Sequence, measured: Measurements, thumbnails: Thumbnails | None = None
) -> bytes:
    """Without the `thumbnails` that tracking left, the frames of the longitudinal cut are decoded."""
    kind, summary = result.settings.kind, measured.summary
    shown = result.decisions.analysis.pictures is not False
    if thumbnails is None or thumbnails.span != result.frames:
        thumbnails = Thumbnails(sequence.frames, result.frames, result, kind)
    page = _template().render(
        words=words.KINDS[kind],
        kind=kind,
        scope=words.scope(summary["whole"], kind),
        summary=summary,
        pictures=shown,
        structures=styles(result),
        tiles=tables.headline(summary),
        measurements=tables.measurements(summary),
        lesions=tables.lesions(summary),
        longest=tables.longest,
        settings=tables.settings(result, summary),
        chart=chart(result, measured, longitudinal_cut(result, thumbnails, shown)),
        sections=cross_sections(result, measured, sequence.frames if shown else None),
        solid=solid(result, measured),
        style=(PAGE / "report.css").read_text("utf-8"),
        script=(PAGE / "report.js").read_text("utf-8"),
    )
    return page.encode()


@cache
def _template() -> "Template":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    pages = Environment(
        loader=FileSystemLoader(PAGE), autoescape=True, undefined=StrictUndefined, trim_blocks=True,
        lstrip_blocks=True, optimized=False,
        finalize=lambda value: round(value, 2) if isinstance(value, float) else value,
    )  # fmt: skip
    return pages.get_template("report.html")
