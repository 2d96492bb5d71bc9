"""What the page is told. static/types.js describes the same shapes."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, get_args

import numpy as np

from ..core.calibration import Calibration
from ..core.errors import InputError
from ..export import FORMATS
from ..io.json_files import plain
from ..io.profiles import profiles_path, read_profiles
from ..io.styles import COLOURS, styles
from ..kinds import KINDS
from ..kinds.pullback.ticks import implied_pixel_mm
from ..methods import METHODS
from ..pipeline.choices import needs_no_tracing
from ..quality.flags import END_NOT_SEEN
from ..quantities.per_frame import PerFrame
from ..report import tables, words
from ..report.drawing import window_of
from ..results.changes import changed_frames, doubted_tracings, is_tracked
from ..results.record import Record
from ..study import Editing
from ..study.editing import Revision, Step
from ..study.edits.findings import Drawn

SHOWN = (  # of each kind
    "title", "short_title", "frame", "has_catheter", "is_solid", "is_loop", "has_phases", "cut_angle_deg",
    "playback_fps",
)  # fmt: skip
FIRST_NAME = "region"
CT_WINDOWS = {"Soft tissue": (-160.0, 240.0), "Bone": (-500.0, 1300.0), "Lung": (-1350.0, 150.0)}
AIR_HU = -500


def about(editing: Editing) -> dict[str, Any]:
    """What does not change while the editor is open."""
    sequence, grid = editing.sequence, editing.sequence.calibration.geometry
    return {
        **plain(editing.source),
        "folder": str(editing.out.resolve()),  # names the work in the browser, however it was typed
        "slices": sequence.slices_per_phase,
        "notes": sequence.notes,
        "kindIsStated": sequence.kind is not None,
        "feetFirst": bool(grid and grid.origins[-1][2] > grid.origins[0][2]),
        "windows": _windows(np.asarray(sequence.frames[editing.source.frames // 2])),
        "kinds": {name: {trait: getattr(kind, trait) for trait in SHOWN} for name, kind in KINDS.items()},
        "methods": list(METHODS),
        "formats": FORMATS,
        "palette": COLOURS,
        **_profiles(editing),
    }


def _profiles(editing: Editing) -> dict[str, Any]:
    """The lab's profiles that fit this input, and any fault in their file."""
    try:
        profiles = read_profiles(path) if (path := profiles_path()).exists() else []
    except InputError as error:
        return {"profiles": {}, "profilesFault": error.problem}
    fitting = {}
    for profile in profiles:
        with suppress(InputError):
            fitting[profile.name] = _typable(profile.under(Calibration(), editing.sequence))
    return {"profiles": fitting, "profilesFault": ""}


def _typable(calibration: Calibration) -> dict[str, Any]:
    return {key: getattr(calibration, key) for key in ("pixel_mm", "fps", "pullback_mm_s", "frame_mm")}


def state(editing: Editing, now: Revision, earlier: Record | None) -> dict[str, Any]:
    """The result, with only those outlines that differ from an `earlier` one."""
    result, measured = now.record, now.measured
    summary = measured and measured.brief_summary
    names = _names(result)
    looks = styles(result, names)
    borders = measured.per_frame.borders if measured else {}

    def column(name: str, quantity: str) -> np.ndarray | None:
        return borders[name][quantity].round(3) if quantity in borders.get(name, ()) else None

    return {
        "revision": now.number,
        "settings": plain(result.settings),
        "needsNoTracing": needs_no_tracing(result),
        "decisions": {name: plain(part) for name, part in vars(result.decisions).items()},
        "calibration": _typable(result.calibration),
        "ticksPixelMm": result.tick_spacing_px and implied_pixel_mm(result.tick_spacing_px),
        "positions": KINDS[result.kind].positions(result),
        "structures": [
            {
                "name": name,
                **looks[name]._asdict(),
                "tracked": is_tracked(result, name),
                "areas": column(name, "area"),
                "errors": column(name, "expected_error"),
                "shadows": shadows_on(result, name, earlier),
            }
            for name in names
        ],
        "burden": measured.per_frame.plaque["burden"].round(1)
        if measured and measured.per_frame.plaque
        else None,
        "inferred": np.flatnonzero(measured.per_frame.is_inferred) if measured else [],
        **_findings(result, measured.per_frame if measured else None, earlier),
        "volumes": _volumes(result, summary) if summary else {},
        "whole": earlier is None,
        "outlines": {name: _changes(result, earlier, name) for name in result.structures},
        "gated": result.gating.end_diastolic if result.gating else [],
        "doubtful": _doubtful(summary["review"]) if summary else [],
        "toReview": len(summary["review"]["frames"]) if summary else 0,
        "untracked": summary["review"]["untracked"] if summary else [],
        "isCalibrated": _is_calibrated(result),
        "unseenEnds": _unseen_ends(result),
        "leftOut": summary["left_out"] if summary else [],
        "proposed": summary["proposed_landmarks"] if summary else [],
        "flagged": {name: doubted_tracings(result, name) for name in result.tracings},
        "suggested": summary and summary["review"]["suggested_frame"],
        "tiles": [tile._asdict() for tile in tables.tiles(summary)] if summary else [],
        "scope": summary and f"Measured {words.scope(summary['whole'], KINDS[result.kind])}",
        "undo": _last(editing.done),
        "redo": _last(editing.undone),
    }


def shadows_on(result: Record, structure: str, earlier: Record | None = None) -> dict[str, Any] | None:
    """What the page needs to tell where the EEM is hidden, less the arcs if it has them from `earlier`."""
    if result.role(structure) != "eem" or not result.catheter or "shadow" not in result.arcs:
        return None
    told: dict[str, Any] = {"centre": result.catheter.centre, "pixel": result.calibration.pixel_mm or (1, 1)}
    is_known = (
        earlier and earlier.arcs is result.arcs and earlier.catheter
        and structure in earlier.contours and earlier.role(structure) == "eem"
    )  # fmt: skip
    if not is_known:
        told["arcs"] = {f: [arc[:2] for arc in arcs] for f, arcs in result.arcs["shadow"].items() if arcs}
    return told


def _findings(result: Record, per_frame: PerFrame | None, earlier: Record | None) -> dict[str, Any]:
    """A pullback's stents and arcs. The arcs that the model found are sent only when they have changed."""
    if not KINDS[result.kind].has_catheter:
        return {}
    calcium = {f"calcium_{key}": values for key, values in per_frame.calcium.items()} if per_frame else {}
    columns = calcium | per_frame.findings if per_frame else {}
    found = {finding: result.arcs[finding] for finding in get_args(Drawn) if finding in result.arcs}
    marked = [run.finding for run in result.decisions.marked_arcs]
    told = {
        "stents": plain(result.stents),
        "overlaps": plain(result.overlaps),
        "findings": ["calcium", "dissection", *found, *marked, *["strut"] * bool(result.stents)],
        "arcColumns": {key: values.round(3) for key, values in columns.items()},
    }
    if not earlier or earlier.arcs is not result.arcs:
        told["arcs"] = {key: {f: plain(arcs) for f, arcs in of.items() if arcs} for key, of in found.items()}
    return told


def _windows(grey: np.ndarray) -> dict[str, tuple[float, float]]:
    """The first is the one to start with."""
    automatic = {"Automatic": window_of(grey)}
    return CT_WINDOWS | automatic if automatic["Automatic"][0] < AIR_HU else automatic


def _names(result: Record) -> list[str]:
    """A pullback's borders come first, so that their keys stay the same whatever they are called."""
    names = [*result.structures, *result.decisions.colours]
    offered = [result.structure_with(role) or role for role in KINDS[result.kind].roles]
    return list(dict.fromkeys([*offered, *names])) or [FIRST_NAME]


def _is_calibrated(result: Record) -> bool:
    slices = result.settings.slices
    positions = result.calibration.positions(slices) if slices else KINDS[result.kind].positions(result)
    return bool(result.calibration.pixel_mm) and (positions is not None or KINDS[result.kind].is_loop)


def _volumes(result: Record, summary: dict[str, Any]) -> dict[str, list[float | None]]:
    """The volume curves of a heart's cavities."""
    curves = summary.get("heart", {}).get("volume_curves_ml", {})
    return {name: curve for name, curve in curves.items() if result.role(name) != "epi"}


def _doubtful(review: dict[str, Any]) -> list[dict[str, Any]]:
    """Each stretch with its middle measured frame, since a gated pullback is not measured on every one."""

    def middle(stretch: dict[str, Any]) -> int:
        frames = review["frames"][
            bisect_left(review["frames"], stretch["first"]) : bisect_right(review["frames"], stretch["last"])
        ]
        return frames[(len(frames) - 1) // 2] if frames else stretch["first"]

    return [stretch | {"frame": middle(stretch)} for stretch in review["doubtful"]]


def _unseen_ends(result: Record) -> list[dict[str, Any]]:
    return [
        {"structure": name, "frame": frame}
        for name, flags in result.flags.items()
        for frame, reason in flags.items()
        if reason == END_NOT_SEEN
    ]


def _changes(result: Record, earlier: Record | None, name: str) -> dict[int, dict[str, Any] | None]:
    """Edits share what they leave alone, so the same object is the same outline."""
    ours, theirs = _outlines(result, name), _outlines(earlier, name) if earlier else {}
    changes: dict[int, dict[str, Any] | None] = {}
    for frame in sorted(changed_frames(theirs, ours)):
        if (outline := ours.get(frame)) is None:
            changes[frame] = None
        elif isinstance(outline, np.ndarray):
            rings = (outline, *result.other_rings.get(name, {}).get(frame, ()))
            points, *others = (np.ascontiguousarray(ring).round(2) for ring in rings)
            changes[frame] = {"origin": "tracked", "points": points, "others": others}
        else:
            changes[frame] = {
                "origin": outline.origin,
                "points": outline.points,
                "knots": outline.knots,
                "others": outline.other_rings,
            }
    return changes


def _outlines(result: Record, name: str) -> dict[int, Any]:
    return {**result.contours.get(name, {}), **result.tracings.get(name, {})}


def _last(steps: Sequence[Step]) -> dict[str, Any] | None:
    return steps[-1].edit.model_dump(include={"action", "structure", "frame"}) if steps else None
