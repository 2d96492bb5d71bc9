"""`stdsnake track`, and `stdsnake demo`, which runs it on a phantom."""

import sys
import time
import webbrowser
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .. import Calibration, Catheter
from ..backends.caches import on_compiling
from ..core.structures import ROLES
from ..io.criteria import read_criteria
from ..io.profiles import profile_named
from ..kinds import KINDS
from ..kinds.pullback.trials import TRIALS
from ..methods import TRACKERS
from ..pipeline import Options, Plan
from ..quantities.tiles import counted
from ..results import Analysis, Decisions, Record
from ..results.decisions import CAUSES, HeartExclusion, LandmarkSegment
from . import values
from .console import has_screen, progress_bar, say

if TYPE_CHECKING:
    from ..study import Study


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


def request(
    input_path: Annotated[
        Path,
        typer.Argument(
            metavar="INPUT", help="DICOM, NIfTI, NRRD, TIFF, .npy, a video or a folder of images."
        ),
    ],
    out: Annotated[Path, _option("DIR", "Where the contours, tables and report go.")],
    seeds: Annotated[
        Path | None,
        _option(
            "FILE",
            "Tracings: JSON, CSV, a label map, ImageJ ROIs, echoPlaque XML, HolOrama JSON or a result. "
            "A pullback or a heart needs none.",
        ),
    ] = None,
    model: Annotated[
        str | None,
        _option(
            "MODEL",
            "For a pullback or heart: a file from `stdsnake learn`, "
            "built-in (the default) or built-in-N, an edition. "
            "For any kind: your own network, as an ONNX file.",
        ),
    ] = None,
    predictions: Annotated[
        Path | None,
        _option("FILE", "Another tool's masks for every frame, in any format that --seeds reads."),
    ] = None,
    series: Annotated[
        str | None,
        _option("S", "Which series, where the input holds several; or polar, for raw OCT."),
    ] = None,
    structure: Annotated[
        list[str] | None,
        _option("NAME", "Take only this label of the predictions or seeds; OLD=NEW renames it. Repeatable."),
    ] = None,
    kind: Annotated[
        str | None,
        _option("K", f"{', '.join(KINDS)}. Default: the header's, or what the frames show."),
    ] = None,
    method: Annotated[
        str | None, _option("M", f"{', '.join(TRACKERS)}. Default: polar for a pullback, else ribbon.")
    ] = None,
    frames: Annotated[
        str | None, _option("A-B", "Track frames A to B, counted from 0. A:B stops before B.")
    ] = None,
    random_seed: Annotated[
        int | None, _option("N", "For a method that draws random numbers. Default: 0.")
    ] = None,
    profile: Annotated[
        str | None, _option("NAME", "A scanner's calibration, from the file that STDSNAKE_PROFILES names.")
    ] = None,
    pixel_mm: Annotated[str | None, _option("MM", "A pixel's size, or XxY for its width and height.")] = None,
    pullback_mm_s: Annotated[str | None, _option("V", "The pullback rate.")] = None,
    fps: Annotated[str | None, _option("F", "Frames a second.")] = None,
    frame_mm: Annotated[
        str | None, _option("MM", "The distance between slices, or between gated frames.")
    ] = None,
    catheter: Annotated[
        str | None, _option("X,Y[,R]", "Its centre and radius in pixels. Default: found.")
    ] = None,
    reader: Annotated[str | None, _option("NAME", "Who traced the seeds.")] = None,
    ends: Annotated[
        list[str] | None,
        _option("NAME:A-B", "A structure's first and last frame; either may be left out. Repeatable."),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        _option(
            "NAME:A-B:CAUSE",
            f"Do not measure a structure on frames A to B, for one of: {', '.join(CAUSES)}. "
            "In a heart, give phases and then slices, as in endo:8-11,2:atrium. Repeatable.",
        ),
    ] = None,
    include: Annotated[
        list[str] | None,
        _option("A-B", "Measure frames A to B even if they were taken for no vessel. Repeatable."),
    ] = None,
    role: Annotated[
        list[str] | None,
        _option("NAME:ROLE", f"What a structure is: {', '.join(ROLES)} or none. Repeatable."),
    ] = None,
    segment: Annotated[
        list[str] | None,
        _option("NAME:A-B", "Also measure from A to B, each a frame or a landmark. Repeatable."),
    ] = None,
    landmark: Annotated[
        list[str] | None,
        _option(
            "NAME:FRAME[:KIND]", "Name a place. No reference lies beyond the kind 'side branch'. Repeatable."
        ),
    ] = None,
    measured: Annotated[
        str | None,
        _option("A-B", "The frames of the headline numbers. Default: all that show vessel.", "--range"),
    ] = None,
    sampling: Annotated[
        str | None, _option("S", "Measure every frame, every mm, or gated frames: frame, mm or gated.")
    ] = None,
    reference: Annotated[
        str | None, _option("R", "For stenosis and remodelling: mean (default), proximal, distal or largest.")
    ] = None,
    max_shadow: Annotated[
        str | None,
        _option("DEG", "An EEM hidden over a wider arc stays out of atheroma volumes. Default: 90."),
    ] = None,
    criteria: Annotated[
        str | None,
        _option("C", f"Judge a stent by {', '.join(TRIALS)} or a CSV file of your own. Default: eapci."),
    ] = None,
    dissections_checked: Annotated[
        bool | None,
        typer.Option(
            "--dissections-checked/--dissections-unchecked",
            show_default=False,
            help="Whether a reader has looked for dissections, so that none marked means none.",
        ),
    ] = None,
    cohort_frames: Annotated[
        str | None, _option("N", "The cohort's median frame count at 1 mm, for normalised atheroma volume.")
    ] = None,
    pulse_pressure: Annotated[
        str | None, _option("MMHG", "For a cine loop's compliance and distensibility.")
    ] = None,
    pressure_site: Annotated[str | None, _option("P", "Where that was taken: central or brachial.")] = None,
    slice_mm: Annotated[
        str | None, _option("MM", "A cine slice's thickness, for regional compliance.")
    ] = None,
    pictures: Annotated[
        bool | None,
        typer.Option("--pictures/--no-pictures", help="Whether the report shows images.", show_default=False),
    ] = None,
) -> tuple:
    """The arguments of a `Study`. `batch` parses the rows of a manifest with this too."""
    sizes = values.numbers("--pixel-mm", pixel_mm, "x", (1, 2), "0.02 or 0.7x0.8")
    disc = values.numbers("--catheter", catheter, ",", (2, 3), "240,240 or 240,240,29")
    analysis = Analysis(
        range=None if measured is None else values.frame_run("--range", measured),
        sampling=values.choice("--sampling", sampling, ("frame", "mm", "gated")),
        reference=values.choice("--reference", reference, ("mean", "proximal", "distal", "largest")),
        max_shadow_deg=values.degrees("--max-shadow", max_shadow),
        criteria=None if criteria is None else read_criteria(criteria),
        dissections_checked=dissections_checked,
        cohort_frames=values.positive("--cohort-frames", cohort_frames),
        pulse_pressure_mmhg=values.positive("--pulse-pressure", pulse_pressure),
        pressure_site=values.choice("--pressure-site", pressure_site, ("central", "brachial")),
        slice_mm=values.positive("--slice-mm", slice_mm),
        pictures=pictures,
    )
    segments = [values.segment(text) for text in segment or ()]
    exclusions = [values.exclusion(text) for text in exclude or ()]
    options = Options(
        series=series,
        structures=tuple(structure or ()),
        kind=values.choice("--kind", kind, tuple(KINDS)),
        method=values.choice("--method", method, TRACKERS),
        model=model,
        predictions=predictions,
        frames=values.frame_slice(frames),
        random_seed=random_seed,
        catheter=Catheter(*disc) if disc else None,
        calibration=Calibration(
            pixel_mm=(sizes[0], sizes[-1]) if sizes else None,
            fps=values.positive("--fps", fps),
            pullback_mm_s=values.positive("--pullback-mm-s", pullback_mm_s),
            frame_mm=values.positive("--frame-mm", frame_mm),
        ),
        profile=profile_named(profile) if profile else None,
        decisions=Decisions(
            exclusions=[given for given in exclusions if not isinstance(given, HeartExclusion)],
            inclusions=[values.frame_run("--include", text) for text in include or ()],
            roles=dict(map(values.role, role or ())),
            segments=[given for given in segments if not isinstance(given, LandmarkSegment)],
            landmarks=[values.landmark(text) for text in landmark or ()],
            ends=dict(map(values.ends, ends or ())),
            analysis=analysis,
        ),
        landmark_segments=tuple(given for given in segments if isinstance(given, LandmarkSegment)),
        heart_exclusions=tuple(given for given in exclusions if isinstance(given, HeartExclusion)),
        reader=reader,
    )  # fmt: skip
    return input_path, seeds, out, options


@wraps(request, assigned=["__annotations__"])
def track(**given: Any) -> None:
    """Find the borders on every frame, measure them and write a report."""
    from ..study import REPORT, Study

    run_study(study := Study(*request(**given)))
    say(f"The report is {study.out / REPORT}")


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the phantom and its result go.")] = Path(
        "stdsnake-demo"
    ),
    show: Annotated[bool, typer.Option(help="Open the report, if there is a screen.")] = True,
) -> None:
    """Draw a phantom IVUS pullback, track it with no tracing, and show its report."""
    from ..demo import Demo
    from ..study import REPORT

    with progress_bar("Drawing a phantom"):
        example = Demo(out)
    result = run_study(example.study())
    errors = ", ".join(f"{name} {error:.2f} px" for name, error in example.errors_px(result).items())
    say(f"Mean distance from the true borders: {errors}.")
    say(f"The report is {out / REPORT}")
    if show and has_screen() and sys.stdout.isatty():
        webbrowser.open((out / REPORT).resolve().as_uri())


def run_study(study: "Study", plan: Plan | None = None) -> Record:
    from ..study import RESULT, SUMMARY, TABLE
    from ..study.notes import headlines, notes_on

    compiled: list[str] = []

    def announce(kernel: str) -> None:
        if not compiled:
            say("Compiling the kernels for this processor. Later runs will not need to.")
        compiled.append(kernel)

    began = time.perf_counter()
    with progress_bar("Tracking") as progress, on_compiling(announce):
        result = study.track(progress, plan)
    seconds = time.perf_counter() - began
    measured = study.save(result)

    settings = result.settings
    frames = counted(len(settings.frames.numbers), "frame")
    say(
        f"Tracked {', '.join(map(repr, result.contours))} on {frames} "
        f"in {seconds:.1f} s{' with compiling' if compiled else ''} "
        f"({settings.kind}, {settings.method}, {result.backend})."
    )
    for note in notes_on(study, result, measured):
        say(note)
    for line in headlines(measured):
        say(line)
    say(f"Wrote {RESULT}, {TABLE} and {SUMMARY} to {study.out}")
    return result
