"""What the page is told. static/types.js describes the same shapes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..engine.nesting import plain_name
from ..export import FORMATS
from ..io.json_files import plain
from ..io.styles import COLOURS, styles
from ..methods import METHODS
from ..report import tables, words
from ..report.drawing import window_of
from ..results.changes import doubted_tracings, is_tracked
from ..results.result import Result
from ..study import Editing
from ..study.editing import Revision, Step
from .wording import reworded

OFFERED = "lumen", "eem"  # on a pullback
FIRST_NAME = "region"  # otherwise
CT_WINDOWS = {"Soft tissue": (-160.0, 240.0), "Bone": (-500.0, 1300.0), "Lung": (-1350.0, 150.0)}
AIR_HU = -500


def about(editing: Editing) -> dict[str, Any]:
    """What does not change while the editor is open."""
    sequence, grid = editing.sequence, editing.sequence.calibration.geometry
    return {
        **plain(editing.source),
        "folder": str(editing.out.resolve()),  # names the work in the browser, however it was typed
        "notes": [reworded(note) for note in sequence.notes],
        "kindIsStated": sequence.kind is not None,
        "feetFirst": bool(grid and grid.origins[-1][2] > grid.origins[0][2]),
        "windows": _windows(np.asarray(sequence.frames[editing.source.frames // 2])),
        "methods": list(METHODS),
        "formats": FORMATS,
        "palette": COLOURS,
    }


def state(editing: Editing, now: Revision, earlier: Result | None) -> dict[str, Any]:
    """The result, with only those outlines that differ from an `earlier` one."""
    result, measured = now.result, now.measured
    summary = measured and measured.summary
    names = _names(result)
    looks = styles(result, names)
    areas = (
        {name: own["area"].round(3) for name, own in measured.per_frame.borders.items()} if measured else {}
    )
    calibration = result.calibration
    return {
        "revision": now.number,
        "settings": plain(result.settings),
        "decisions": plain(result.decisions),
        "calibration": {
            key: getattr(calibration, key) for key in ("pixel_mm", "fps", "pullback_mm_s", "frame_mm")
        },
        "positions": None if result.settings.kind == "cine" else calibration.positions(result.source.frames),
        "structures": [
            {
                "name": name,
                **looks[name]._asdict(),
                "tracked": is_tracked(result, name),
                "areas": areas.get(name),
            }
            for name in names
        ],
        "burden": measured.per_frame.plaque["burden"].round(1)
        if measured and measured.per_frame.plaque
        else None,
        "whole": earlier is None,
        "outlines": {name: _changes(result, earlier, name) for name in result.structures},
        "gated": result.gating.end_diastolic if result.gating else [],
        "doubtful": summary["review"]["doubtful"] if summary else [],
        "flagged": {name: doubted_tracings(result, name) for name in result.tracings},
        "suggested": summary and summary["review"]["suggested_frame"],
        "headline": [tile._asdict() for tile in tables.headline(summary)] if summary else [],
        "scope": summary and f"Measured {words.scope(summary['whole'], result.settings.kind)}",
        "undo": _last(editing.done),
        "redo": _last(editing.undone),
    }


def _windows(grey: np.ndarray) -> dict[str, tuple[float, float]]:
    """The first is the one to start with."""
    automatic = {"Automatic": window_of(grey)}
    return CT_WINDOWS | automatic if automatic["Automatic"][0] < AIR_HU else automatic


def _names(result: Result) -> list[str]:
    names = {plain_name(name): name for name in (*result.structures, *result.decisions.colours)}
    offered = OFFERED if result.settings.kind == "ivus" else () if names else (FIRST_NAME,)
    return list(({name: name for name in offered} | names).values())


def _changes(result: Result, earlier: Result | None, name: str) -> dict[int, dict[str, Any] | None]:
    """Edits share what they leave alone, so the same object is the same outline."""
    ours, theirs = _outlines(result, name), _outlines(earlier, name) if earlier else {}
    changes: dict[int, dict[str, Any] | None] = dict.fromkeys(theirs.keys() - ours.keys())
    for frame, own in ours.items():
        if own is theirs.get(frame):
            continue
        if isinstance(own, np.ndarray):
            changes[frame] = {"origin": "tracked", "points": np.ascontiguousarray(own).round(2)}
        else:
            changes[frame] = {"origin": own.origin, "points": own.points, "knots": own.knots}
    return changes


def _outlines(result: Result, name: str) -> dict[int, Any]:
    return {**result.contours.get(name, {}), **result.tracings.get(name, {})}


def _last(steps: Sequence[Step]) -> dict[str, Any] | None:
    return steps[-1].edit.model_dump(include={"action", "structure", "frame"}) if steps else None
