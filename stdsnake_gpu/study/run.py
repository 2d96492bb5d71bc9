"""One study from files to files, keeping all the work that its output folder already holds."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..backends import backend
from ..calibration import Calibration
from ..engine.job import Catheter
from ..engine.nesting import plain_name
from ..errors import InputError
from ..io import read
from ..io.atomic import write_together
from ..io.tracings import Imported, read_seeds
from ..measure import Measurements, measure
from ..measure.thumbnails import Thumbnails
from ..methods import CLICK_METHOD, DEFAULT_METHODS, METHODS
from ..report import report_bytes
from ..results.result import Decisions, Disc, Frames, Result, Settings, Source, Work
from ..seeds import Contours
from ..sequence import Kind
from ..version import VERSION
from .folder import (
    FILES,
    REPORT,
    RESULT,
    check_reader,
    check_writable,
    result_files,
    result_stamp,
    stored_result,
    stored_series,
)
from .locking import turn_at
from .outlines import BY_FRAME
from .retracking import Context, seeds_of, tracked


@dataclass(frozen=True, kw_only=True)
class Options:
    """What the user stated for this run. What is None comes from a stored result, or has its default."""

    series: str | None = None
    structures: tuple[str, ...] = ()  # to take from the seeds; all if empty
    kind: Kind | None = None
    method: str | None = None
    frames: slice | None = None
    random_seed: int | None = None
    catheter: Catheter | None = None
    calibration: Calibration = field(default_factory=Calibration)
    decisions: Decisions = field(default_factory=Decisions)  # exclusions, segments, ends and analysis
    reader: str | None = None

    def __post_init__(self) -> None:
        check_reader(self.reader)
        if not 0 <= (self.random_seed or 0) < 1 << 32:
            raise InputError(f"The random seed must be from 0 to {(1 << 32) - 1}, got {self.random_seed}.")


class Study:
    """Opening one checks the input, the seeds and the output folder, and writes nothing."""

    def __init__(self, input_path: Path, seeds_path: Path, out: Path, options: Options) -> None:
        check_writable(out)
        self.input_path, self.out, self.options = input_path, out, options
        self.series = options.series or stored_series(out, input_path)
        self.sequence = read(input_path, series=self.series)
        self.source = Source.of(self.sequence.frames)
        self._stamp = result_stamp(self.out)
        self.given = read_seeds(
            seeds_path, self.sequence, self.source, options.reader, structures=options.structures
        )
        again = self.given if isinstance(self.given, Result) and is_result(seeds_path, out) else None
        _check_apart(out, input_path, None if again else seeds_path)
        self.stored = again if again and not options.structures else stored_result(out, self.source)
        work = self.stored.joined(self.given) if self.stored else self.given
        self.stated = self._stated(work)
        self.work = Work(
            tracings=work.tracings, clicks=work.clicks, replaced=work.replaced,
            decisions=work.decisions.updated(self.stated),
        )  # fmt: skip
        if not self.work.structures:
            raise InputError(f"{seeds_path} holds no tracings.")

        earlier = next((work for work in (self.stored, self.given) if isinstance(work, Result)), None)
        settings = earlier and earlier.settings
        vessel = any(plain_name(name) in ("lumen", "eem") for name in self.work.structures)
        usual: Kind = self.sequence.kind or (
            "ivus" if vessel else "cine" if self.sequence.calibration.fps else "volume"
        )
        self.kind: Kind = options.kind or (settings.kind if settings else usual)
        inherited = settings.method if settings and settings.kind == self.kind else None
        clicked = CLICK_METHOD if self.given.clicks and not self.given.tracings else None
        self.method = options.method or inherited or clicked or DEFAULT_METHODS[self.kind]
        self.random_seed = (
            (settings.random_seed if settings else 0) if options.random_seed is None else options.random_seed
        )
        self.calibration, self.pixel_source = self._calibration(earlier)
        self._thumbnails: Thumbnails | None = None

    def _stated(self, work: Work) -> Decisions:
        """The options' decisions, with their frames checked and their structures spelt as in the seeds."""
        stated, spelling = self.options.decisions, {plain_name(name): name for name in work.structures}

        def spelt(name: str) -> str:
            if plain_name(name) not in spelling:
                raise InputError(
                    f"No structure is named {name!r}. There are: {', '.join(map(repr, work.structures))}."
                )
            return spelling[plain_name(name)]

        for run in (*stated.exclusions, *stated.segments, *stated.ends.values(), stated.analysis.range):
            if run and (last := max(run.first or 0, run.last or 0)) >= self.source.frames:
                raise InputError(
                    f"Frame {last} was named, but the sequence has frames 0 to {self.source.frames - 1}."
                )
        changes = {
            "exclusions": [
                own.model_copy(update={"structure": spelt(own.structure)}) for own in stated.exclusions
            ],
            "ends": {spelt(name): ends for name, ends in stated.ends.items()},
            "catheter": _disc(self.options.catheter),
            "calibration": self.options.calibration,
        }
        return stated.model_copy(update=changes)

    def _calibration(self, earlier: Result | None) -> tuple[Calibration, str | None]:
        """The typed one over the input's where the seeds lie, and in words, where its pixel size is from."""
        seeds = [points for own in self._seeds().values() for points in own.values()]
        typed, own = self.work.decisions.calibration, self.sequence.calibration_at(np.concatenate(seeds))
        sources = {
            "as typed": typed,
            "from the input": own,
            "from the seeds file": self.given.stated if isinstance(self.given, Imported) else Calibration(),
            "from the earlier result": earlier.calibration if earlier else Calibration(),
        }
        source = next((words for words, calibration in sources.items() if calibration.pixel_mm), None)
        return replace(typed.overriding(own), pixel_mm=sources[source].pixel_mm if source else None), source

    def _seeds(self) -> Contours:
        return seeds_of(self.work, self.work.structures, self.method)

    def track(self, progress: Callable[[float], None] | None = None) -> Result:
        if self.options.catheter and not METHODS[self.method].uses_catheter:
            raise InputError(f"Only the polar method uses a catheter, but the method is {self.method}.")
        chosen = self.options.frames or slice(None)
        span = range(chosen.start or 0, self.source.frames if chosen.stop is None else chosen.stop)
        names = [
            name
            for name, own in self._seeds().items()
            if any(frame in span for frame in own)
            or (name in self.given.structures and any(frame in self.work.ends(name) for frame in span))
        ]
        self._thumbnails = Thumbnails(self.sequence.frames, self._covered(span), self.work, self.kind)
        return tracked(
            self._start(), Context(self.sequence, progress=progress), names, span, self._thumbnails
        )

    def _covered(self, span: range) -> range:
        """The frames that the result will cover. `track` refuses a span that is not within the sequence."""
        stored = [frame for own in self.stored.contours.values() for frame in own] if self.stored else []
        known = np.clip([span.start, span.stop - 1, *stored], 0, self.source.frames - 1)
        return range(known.min(), known.max() + 1)

    def _start(self) -> Result:
        """The stored contours under this run's tracings and settings."""
        parts: dict[str, Any] = {part: {} for part in BY_FRAME}
        for name in self.work.structures:
            for part, own in parts.items():
                own[name] = dict(getattr(self.stored, part).get(name, {})) if self.stored else {}
            for frame, tracing in self.work.tracings.get(name, {}).items():
                if frame in parts["contours"][name]:
                    parts["contours"][name][frame] = np.array(tracing.points)
                    if tracing.beyond_doubt:
                        parts["confidence"][name][frame] = 1.0
                        parts["flags"][name].pop(frame, None)
        frames = Frames(first=0, last=self.source.frames - 1)
        settings = Settings(kind=self.kind, method=self.method, frames=frames, random_seed=self.random_seed)
        return Result(
            **dict(self.work), **parts, version=VERSION, backend=backend.name, source=self.source,
            settings=settings, calibration=self.calibration,
        )  # fmt: skip

    def save(self, result: Result) -> Measurements:
        """Write the result's files and its report, all or none."""
        measured = measure(result)
        contents = result_files(result, measured, self.input_path, self.series)
        contents[REPORT] = report_bytes(result, self.sequence, measured, self._thumbnails)
        with turn_at(self.out, FILES):
            write_together(self.out, contents, last_check=self._refuse_if_changed)
            self._stamp = result_stamp(self.out)
        return measured

    def _refuse_if_changed(self) -> None:
        if result_stamp(self.out) != self._stamp:
            raise InputError(
                f"{self.out / RESULT} was changed during this run, so it was not overwritten. "
                "Run the command again to join the two."
            )


def _check_apart(out: Path, input_path: Path, seeds_path: Path | None) -> None:
    for label, path in (("input", input_path), ("seeds file", seeds_path)):
        for name in FILES:
            if path and _same_file(path, out / name):
                raise InputError(
                    f"Writing {out / name} would overwrite the {label}. Choose another output folder."
                )


def is_result(seeds_path: Path, out: Path) -> bool:
    """Whether the seeds are the result in `out`."""
    return _same_file(seeds_path, out / RESULT) or _same_file(seeds_path, out)


def _same_file(one: Path, other: Path) -> bool:
    return one.exists() and other.exists() and one.samefile(other)


def _disc(catheter: Catheter | None) -> Disc | None:
    return Disc(**catheter._asdict()) if catheter else None
