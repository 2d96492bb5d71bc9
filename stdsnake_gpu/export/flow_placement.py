"""Where a pullback lies on a centreline, and how it is turned about it."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.errors import InputError
from ..geometry.centreline import Centreline
from ..io.centrelines import read_centreline
from ..io.vtp import Line
from .task import ExportTask

OVERHANG_MM = 0.5  # by which a pullback may pass the centreline's end, which is about one voxel of CT
LANDMARK_MM = 5.0  # a side branch's mouth lies this near the centreline, and a mistyped point does not
LEAST_AIM_MM = 0.5  # a point nearer the centreline than this gives no direction
MOST_AIM_MM = 30.0  # a pullback shows nothing that lies farther away
WIDENING = 1.5  # times; an artery's distal third is never so much wider than its proximal third
UNLIKE = 3.0  # times; CT and a catheter never disagree so much on a radius,
UNLIKE_SHARE = 0.2  # but for this share of the length, at an ostium or behind calcium
OTHER_SPACE = "From RAS to LPS, x and y change their signs."


class Placement(NamedTuple):
    line: Centreline
    start: float = 0.0  # how far along the line the most proximal section lies, in mm
    turn: float = 0.0  # in radians
    space: str | None = None  # the line's axes, if its file names them


def placement(task: ExportTask, of_frames: np.ndarray, depths: np.ndarray, radii: np.ndarray) -> Placement:
    """For sections with these depths and radii. `of_frames` has the depth of every frame."""
    given = read_centreline(Path(task.flow.centreline or ""), task.flow.branch)
    given = given.reversed() if task.flow.reverse else given
    line = Centreline.through(given.points)
    start = _start(task, line, of_frames, depths[-1])
    _check_radii(given, line, start + depths, radii)
    inlet = ", ".join(f"{value:.1f}" for value in line.planes(np.array([start]))[0][0])
    task.tell(f"It lies from {start:.1f} to {start + depths[-1]:.1f} mm along the centreline, from {inlet}.")
    return Placement(line, start, _turn(task, line, start + of_frames), given.space)


def _check_radii(given: Line, line: Centreline, along: np.ndarray, radii: np.ndarray) -> None:
    """The vessel that a centreline was made from shows its direction, its unit, and what is still aorta."""
    if given.radii is None or not (is_known := given.radii > 0).any():
        return
    places = np.concatenate([[0], np.linalg.norm(np.diff(given.points, axis=0), axis=1).cumsum()])
    places *= line.length / places[-1]
    places, known = places[is_known], given.radii[is_known]
    evenly = np.interp(line.along, places, known)
    proximal, _, distal = map(np.median, np.array_split(evenly, 3))
    if distal > WIDENING * proximal:
        raise InputError(
            f"The centreline's radius grows from {proximal:.1f} to {distal:.1f} mm, so it would run from "
            "distal to proximal.",
            hint="Give --reverse, or leave it out. If the vessel does widen, give points with no radii.",
        )
    stated = np.interp(along, places, known)
    factors = np.maximum(stated / radii, radii / stated)
    if (factors > UNLIKE).mean() > UNLIKE_SHARE:
        worst = factors.argmax()
        raise InputError(
            f"The centreline states a radius of {stated[worst]:.1f} mm at {along[worst]:.1f} mm along it, "
            f"where the pullback's is {radii[worst]:.1f} mm.",
            hint="A line may start in the aorta. Give the position with --at, and check the line's unit.",
        )


def _of_frame(values: np.ndarray, frame: int) -> float:
    if frame not in range(len(values)):
        raise InputError(f"A landmark is on frame {frame}, but there are frames 0 to {len(values) - 1}.")
    return float(values[frame])


def _start(task: ExportTask, line: Centreline, depths: np.ndarray, length: float) -> float:
    """How far along the line the most proximal section lies."""
    start = 0.0
    if not task.flow.at:
        task.tell("Warning: no landmark gives the position, so the vessel starts where the centreline does.")
    else:
        frame, place = task.flow.at
        along, away = line.nearest(np.array(place)) if isinstance(place, tuple | list) else (place, 0.0)
        if not away <= LANDMARK_MM:
            raise InputError(
                f"The landmark {place} is {away:.1f} mm from the centreline.",
                hint=f"Check the branch. {OTHER_SPACE}",
            )
        start = along - _of_frame(depths, frame)
    if not (start >= -OVERHANG_MM and start + length <= line.length + OVERHANG_MM):
        raise InputError(
            f"The pullback would lie from {start:.1f} to {start + length:.1f} mm along the centreline, "
            f"which is {line.length:.1f} mm long.",
            hint="Check its unit, its direction and the landmark, or measure a shorter --range.",
        )
    return start


def _turn(task: ExportTask, line: Centreline, along: np.ndarray) -> float:
    """In radians. A frame is the view from proximal to distal, so x, y and the tangent are right-handed."""
    if not task.flow.towards:
        task.tell("Warning: no landmark gives the turn, so which side of a bend the plaque is on is unknown.")
        return 0.0
    frame, degrees, point = task.flow.towards
    (centre,), (axes,) = line.planes(np.array([_of_frame(along, frame)]))
    if not (away := np.linalg.norm(point - centre)) <= MOST_AIM_MM:
        raise InputError(
            f"The point {point} is {away:.0f} mm from frame {frame}, which cannot show it.",
            hint=f"Give one within {MOST_AIM_MM:.0f} mm. {OTHER_SPACE}",
        )
    aim = complex(*(axes[:2] @ (np.array(point) - centre)))
    if not abs(aim) >= LEAST_AIM_MM:
        raise InputError(f"The point {point} is on the axis at frame {frame}, so it gives no turn.")
    return float(np.angle(aim) - np.radians(degrees - 90))
