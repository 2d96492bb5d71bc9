"""A pullback: IVUS or OCT frames along a catheter's path.

Its vessel's numbers also serve a stack or a loop whose structures are a lumen and an EEM.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.structures import VESSEL
from ...quality.flags import NOT_VESSEL
from ...quantities.per_frame import PerFrame
from ...quantities.region import Figures, Region
from ...quantities.review import Reported, review
from ...quantities.thumbnails import Thumbnails
from ...quantities.tiles import unplaced
from ...results import Record
from ..kind import Kind, Limits
from .evidence import simulated_only
from .findings import arcs_basis, with_arcs_measured
from .gating import find_gating
from .lipid_ring import with_chemogram
from .nirs import nirs_columns, nirs_notes
from .positions import frame_positions, motor_frames, nominal_positions
from .shadows import inferred_frames, shadow_arcs, shadow_notes
from .stakes import vessel_concerns
from .ticks import tick_notes, tick_spacing


class Pullback(Kind):
    has_catheter = has_model = True
    method = "polar"
    unmeasured_flags = NOT_VESSEL
    chart_title, cut_title = "Along the vessel", "Longitudinal cut"
    cut_angle_deg = 70  # scanners draw their scale along the axes
    playback_fps = 30
    drawn_length = 5.0

    def with_findings(self, result: Record, thumbnails: Thumbnails) -> Record:
        centre = result.catheter.centre if result.catheter else None
        spacing = tick_spacing(result.images.frames, centre) if result.images else None
        return replace(result, tick_spacing_px=spacing)

    def positions(self, result: Record) -> np.ndarray | None:
        return frame_positions(result)

    def per_frame(self, result: Record, earlier: PerFrame | None = None) -> PerFrame:
        measured = super().per_frame(result, earlier)
        alike = earlier if earlier and earlier.arcs_basis == arcs_basis(result) else None
        if (arcs := alike.shadow_arc if alike else shadow_arcs(result)) is not None:
            measured = replace(measured, shadow_arc=arcs, is_inferred=inferred_frames(result, arcs))
        return replace(
            with_arcs_measured(measured, result, alike), arcs_basis=arcs_basis(result),
            along=nominal_positions(result) if measured.positions is None else measured.positions,
            motor_frames=motor_frames(result), nirs=nirs_columns(result),
        )  # fmt: skip

    def notes(self, whole: Region, figures: Figures) -> Iterator[str]:
        result, per_frame = whole.result, whole.per_frame
        yield from nirs_notes(figures["nirs"])
        if result.calibration.pushed_forward:
            yield "The catheter was pushed forward, so the frames run from proximal to distal."
        if not result.calibration.motor_frames and (motor := per_frame.motor_frames):
            for first, last in (0, motor[0] - 1), (motor[1] + 1, result.source.frames - 1):
                if first <= last:
                    yield (
                        f"The catheter is at rest on frames {first} to {last}, where each heartbeat shows "
                        "the same place. They add no length and are not measured, unless you include them."
                    )
        if per_frame.positions is None:
            yield unplaced(
                "frame", "the frame rate and the pullback rate", "--fps and --pullback-mm-s, or --frame-mm"
            )
        yield from tick_notes(result)
        yield from shadow_notes(result, figures["plaque"])
        if result.gating and not result.gating.end_diastolic:
            yield "No heartbeat was found, so there are no gated frames."
            if result.calibration.mm_per_beat and per_frame.positions is None:
                yield (
                    "The motor steps once a beat. If each frame is a beat, state its step as their distance."
                )

    def completed(self, summary: Figures, reported: Reported) -> Figures:
        return summary | {
            "review": review(reported, vessel_concerns(reported)),
            "simulated_only": simulated_only(reported[0][0].per_frame),
        }


class Ivus(Pullback):
    name, title, short_title = "ivus", "IVUS pullback", "IVUS"
    is_gated = True
    roles = VESSEL
    limits = Limits(
        "an IVUS pullback",
        field_mm=(1, 90),  # catheters for the aorta show 60 mm
        step_mm=(0.001, 10),  # an analyst may keep only a frame every few millimetres
        length_mm=(0, 300),  # twice the travel of a motor's sled
        fps=(0.4, 250),  # from a frame in each slow beat to twice the fastest catheter's turns
        pullback_mm_s=(0.05, 20),  # motors run at 0.25 to 10 mm/s
        motor_step_mm=(0.001, 2),  # a slow beat at 1 mm/s
        catheter_mm=(0.6, 4.5),  # 2.6 to 10 French are 0.9 to 3.3 mm
    )

    def with_findings(self, result: Record, thumbnails: Thumbnails) -> Record:
        result = super().with_findings(result, thumbnails)
        return with_chemogram(replace(result, gating=find_gating(result, thumbnails)), thumbnails.span)


class Oct(Pullback):
    """It is over in two or three heartbeats, so it is not gated."""

    name, title, short_title = "oct", "OCT pullback", "OCT"
    roles = ("lumen",)
    limits = Limits(
        "an OCT pullback",
        field_mm=(1, 30),  # light reaches about 7 mm from the catheter
        step_mm=(0.001, 10),
        length_mm=(0, 300),
        fps=(12, 6000),  # the first consoles took 15, and research catheters take thousands
        pullback_mm_s=(0.25, 200),  # consoles run at 1 to 100 mm/s
        motor_step_mm=(0.001, 0.5),  # and leave 0.1 to 0.4 mm between frames
        catheter_mm=(0.35, 4.5),  # a bare imaging wire is 0.4 mm wide
    )
