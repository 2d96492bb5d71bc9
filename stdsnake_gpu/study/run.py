"""One study from files to files, keeping all the work that its output folder already holds."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ..calibration import Calibration
from ..errors import InputError
from ..io import read
from ..io.atomic import write_together
from ..io.json_files import read_record
from ..io.tracings import Imported, read_seeds
from ..measure import Measurements, measure
from ..measure.gating import find_gating
from ..measure.glimpses import Glimpses
from ..methods import DEFAULT_METHODS, FROM_A_CLICK
from ..methods.job import Catheter
from ..methods.nesting import plain_name
from ..record import Decisions, Disc, Frames, Record, Settings, Source, Work
from ..report import report_bytes
from ..sequence import Kind, Sequence
from ..tracking import Tracking, track
from ..version import VERSION
from .folder import PRIVATE, REPORT, RESULT, SUMMARY, TABLE, result_files, stored_series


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
        if self.reader and not self.reader.isprintable():
            raise InputError(f"The reader's name must be plain text, got {self.reader!r}.")
        if not 0 <= (self.random_seed or 0) < 1 << 32:
            raise InputError(f"The random seed must be from 0 to {(1 << 32) - 1}, got {self.random_seed}.")


class Study:
    """Opening one checks the input, the seeds and the output folder, and writes nothing."""

    def __init__(self, input_path: Path, seeds_path: Path, out: Path, options: Options) -> None:
        _check_writable(out)
        self.input_path, self.out, self.options = input_path, out, options
        self.series = options.series or stored_series(out, input_path)
        self.sequence = read(input_path, series=self.series)
        self.source = Source.of(self.sequence.frames)
        self._stamp = self._result_stamp()
        self.given = read_seeds(
            seeds_path, self.sequence, self.source, options.reader, structures=options.structures
        )
        again = self.given if isinstance(self.given, Record) and _is_result(seeds_path, out) else None
        _check_apart(out, input_path, None if again else seeds_path)
        self.stored = again if again and not options.structures else self._stored()
        work = self.stored.joined(self.given) if self.stored else self.given
        self.work = Work(
            tracings=work.tracings, clicks=work.clicks, replaced=work.replaced,
            decisions=work.decisions.updated(self._stated(work)),
        )  # fmt: skip
        if not self.work.structures:
            raise InputError(f"{seeds_path} holds no tracings.")

        earlier = next((work for work in (self.stored, self.given) if isinstance(work, Record)), None)
        settings = earlier and earlier.settings
        vessel = any(plain_name(name) in ("lumen", "eem") for name in self.work.structures)
        usual: Kind = self.sequence.kind or (
            "ivus" if vessel else "cine" if self.sequence.calibration.fps else "volume"
        )
        self.kind: Kind = options.kind or (settings.kind if settings else usual)
        inherited = settings.method if settings and settings.kind == self.kind else None
        clicked = FROM_A_CLICK[0] if self.given.clicks and not self.given.tracings else None
        self.method = options.method or inherited or clicked or DEFAULT_METHODS[self.kind]
        self.random_seed = (
            (settings.random_seed if settings else 0) if options.random_seed is None else options.random_seed
        )
        self.calibration, self.pixel_source = self._calibration(earlier)
        self._glimpses: Glimpses | None = None

    def _stored(self) -> Record | None:
        if not self._stamp:
            return None
        try:
            return read_record(self.out / RESULT, self.source)
        except InputError as error:
            raise InputError(f"{error} It is left as it is: choose another output folder.") from None

    def _result_stamp(self) -> tuple[int, int] | None:
        status = (self.out / RESULT).stat() if (self.out / RESULT).exists() else None
        return (status.st_ino, status.st_mtime_ns) if status else None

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

    def _calibration(self, earlier: Record | None) -> tuple[Calibration, str | None]:
        """The typed one over the input's where the seeds lie, and in words, where its pixel size is from."""
        seeds = [points for name in self.work.structures for points in self._seeds_of(name, True).values()]
        typed, own = self.work.decisions.calibration, self.sequence.calibration_at(np.concatenate(seeds))
        sources = {
            "as typed": typed,
            "from the input": own,
            "from the seeds file": self.given.stated if isinstance(self.given, Imported) else Calibration(),
            "from the earlier result": earlier.calibration if earlier else Calibration(),
        }
        source = next((words for words, calibration in sources.items() if calibration.pixel_mm), None)
        return replace(typed.overriding(own), pixel_mm=sources[source].pixel_mm if source else None), source

    def _seeds_of(self, name: str, with_clicks: bool) -> dict[int, np.ndarray]:
        clicks = self.work.clicks.get(name, {}) if with_clicks else {}
        seeds = {frame: np.array([point]) for frame, point in clicks.items()}
        return seeds | {
            frame: np.array(own.points) for frame, own in self.work.tracings.get(name, {}).items()
        }

    def track(self, progress: Callable[[float], None] | None = None) -> Record:
        chosen, decisions = self.options.frames or slice(None), self.work.decisions
        span = range(chosen.start or 0, self.source.frames if chosen.stop is None else chosen.stop)
        disc = decisions.catheter if self.options.catheter or self.method == "polar" else None
        seeds = {}
        for name in self.work.structures:
            # A stored click stops no method that has tracings to start from.
            own = self._seeds_of(name, self.method in FROM_A_CLICK or name not in self.work.tracings)
            if name in self.given.structures or any(frame in span for frame in own):
                seeds[name] = own
        glimpses = self._glimpses = Glimpses(self.sequence.frames, self._covered(span), self.work, self.kind)
        in_memory = isinstance(self.sequence.frames, np.ndarray)  # tracking then takes them without a copy
        result = track(
            Sequence(self.sequence.frames if in_memory else glimpses, self.calibration),
            seeds,
            kind=self.kind,
            method=self.method,
            catheter=(disc.x, disc.y, disc.radius) if disc else None,
            span=span,
            random_seed=self.random_seed,
            progress=progress,
        )
        record = self._record(result, span)
        if self.kind != "ivus":
            return record
        return record.model_copy(update={"gating": find_gating(record, glimpses)})

    def _covered(self, span: range) -> range:
        """The frames that the result will cover. `track` refuses a span that is not within the sequence."""
        stored = [frame for own in self.stored.contours.values() for frame in own] if self.stored else []
        known = np.clip([span.start, span.stop - 1, *stored], 0, self.source.frames - 1)
        return range(known.min(), known.max() + 1)

    def _record(self, result: Tracking, span: range) -> Record:
        """The new result over the stored one, within each structure's ends."""

        def over_stored(part: str, name: str) -> dict:
            stored = getattr(self.stored, part).get(name, {}) if self.stored else {}
            kept = {f: value for f, value in stored.items() if f not in span or name not in result.contours}
            return kept | getattr(result, part).get(name, {})

        contours, confidence, flags = {}, {}, {}
        for name in self.work.structures:
            traced, ends = self.work.tracings.get(name, {}), self.work.ends(name)
            points = over_stored("contours", name)
            points |= {frame: np.array(traced[frame].points) for frame in traced.keys() & points.keys()}
            sure = over_stored("confidence", name) | dict.fromkeys(traced, 1.0)
            contours[name] = {
                frame: points[frame] for frame in sorted(points) if frame in ends or frame in traced
            }
            confidence[name] = {frame: sure[frame] for frame in contours[name]}
            flags[name] = {
                frame: why for frame, why in sorted(over_stored("flags", name).items()) if frame in ends
            }
        return Record(
            **dict(self.work),
            version=VERSION,
            backend=result.backend,
            source=self.source,
            settings=Settings(
                kind=self.kind, method=self.method, frames=Frames(first=span[0], last=span[-1]),
                catheter=_disc(result.catheter), random_seed=self.random_seed,
            ),
            calibration=self.calibration,
            confidence=confidence,
            flags=flags,
            contours=contours,
        )  # fmt: skip

    def save(self, record: Record) -> Measurements:
        """Write the result's files and its report, all or none."""
        measured = measure(record)
        contents = result_files(record, measured, self.input_path, self.series)
        contents[REPORT] = report_bytes(record, self.sequence, measured, self._glimpses)
        write_together(self.out, contents, last_check=self._refuse_if_changed)
        self._stamp = self._result_stamp()
        return measured

    def _refuse_if_changed(self) -> None:
        if self._result_stamp() != self._stamp:
            raise InputError(
                f"{self.out / RESULT} was changed during this run, so it was not overwritten. "
                "Run the command again to join the two."
            )


def _check_apart(out: Path, input_path: Path, seeds_path: Path | None) -> None:
    for label, path in (("input", input_path), ("seeds file", seeds_path)):
        for name in (RESULT, TABLE, SUMMARY, REPORT, PRIVATE):
            if path and _same_file(path, out / name):
                raise InputError(
                    f"Writing {out / name} would overwrite the {label}. Choose another output folder."
                )


def _is_result(seeds_path: Path, out: Path) -> bool:
    return _same_file(seeds_path, out / RESULT) or _same_file(seeds_path, out)


def _same_file(one: Path, other: Path) -> bool:
    return one.exists() and other.exists() and one.samefile(other)


def _check_writable(out: Path) -> None:
    existing = next(path for path in (out.absolute(), *out.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise InputError(f"The output folder {out} cannot be made: {existing} is a file.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"The output folder {out} cannot be written: {existing} is read-only.")


def _disc(catheter: Catheter | None) -> Disc | None:
    return Disc(**catheter._asdict()) if catheter else None
