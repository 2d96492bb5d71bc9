"""One study from files to files, keeping all the work that its output folder already holds."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from .calibration import Calibration
from .errors import InputError
from .io import read
from .io.atomic import write_together
from .io.frame_table import frame_table_bytes
from .io.json_files import parsed, read_record, record_bytes
from .io.tracings import read_seeds
from .methods import DEFAULT_METHODS
from .methods.job import Catheter
from .methods.nesting import plain_name
from .record import Decisions, Disc, Ends, Frames, Record, Settings, Source, Work
from .seeds import Contours
from .sequence import Kind, Sequence
from .tracking import Tracking, track
from .version import VERSION

RESULT, TABLE, PRIVATE = "contours.json", "frames.csv", "source.private.json"


@dataclass(frozen=True, kw_only=True)
class Options:
    """What the user stated for this run. What is None comes from a stored result, or has its default."""

    kind: Kind | None = None
    method: str | None = None
    frames: slice | None = None
    catheter: Catheter | None = None
    calibration: Calibration = field(default_factory=Calibration)
    reader: str | None = None

    def __post_init__(self) -> None:
        if self.reader and not self.reader.isprintable():
            raise InputError(f"The reader's name must be plain text, got {self.reader!r}.")


class Study:
    """Opening one checks the input, the seeds and the output folder, and writes nothing."""

    def __init__(self, input_path: Path, seeds_path: Path, out: Path, options: Options) -> None:
        _check_writable(out)
        self.input_path, self.out, self.options = input_path, out, options
        self.sequence = read(input_path)
        self.source = Source.of(self.sequence.frames)
        self._stamp = self._result_stamp()
        self.given = read_seeds(seeds_path, self.sequence, self.source, options.reader)
        self.stored = self._stored(seeds_path)
        stated = Decisions(catheter=_disc(options.catheter), calibration=options.calibration)
        work = self.stored.joined(self.given) if self.stored else self.given
        self.work = Work(
            tracings=work.tracings, replaced=work.replaced, decisions=work.decisions.updated(stated)
        )

        earlier = next(
            (work.settings for work in (self.stored, self.given) if isinstance(work, Record)), None
        )
        vessel = any(plain_name(name) in ("lumen", "eem") for name in self.work.tracings)
        self.kind: Kind = options.kind or (earlier.kind if earlier else "ivus" if vessel else "volume")
        inherited = earlier.method if earlier and earlier.kind == self.kind else None
        self.method = options.method or inherited or DEFAULT_METHODS[self.kind]

    def _stored(self, seeds_path: Path) -> Record | None:
        if not self._stamp:
            return None
        if isinstance(self.given, Record) and seeds_path.samefile(self.out / RESULT):
            return self.given
        try:
            return read_record(self.out / RESULT, self.source)
        except InputError as error:
            raise InputError(f"{error} It is left as it is: choose another output folder.") from None

    def _result_stamp(self) -> tuple[int, int] | None:
        status = (self.out / RESULT).stat() if (self.out / RESULT).exists() else None
        return (status.st_ino, status.st_mtime_ns) if status else None

    def track(self, progress: Callable[[float], None] | None = None) -> Record:
        chosen, decisions = self.options.frames or slice(None), self.work.decisions
        span = range(chosen.start or 0, self.source.frames if chosen.stop is None else chosen.stop)
        disc = decisions.catheter if self.options.catheter or self.method == "polar" else None
        seeds = {
            name: {frame: tracing.points for frame, tracing in own.items()}
            for name, own in self.work.tracings.items()
            if name in self.given.tracings or any(frame in span for frame in own)
        }
        result = track(
            self.sequence,
            seeds,
            kind=self.kind,
            method=self.method,
            catheter=(disc.x, disc.y, disc.radius) if disc else None,
            span=span,
            progress=progress,
        )
        contours, confidence = self._over_stored(result)
        tracked = Frames(first=span[0], last=span[-1])
        return Record(
            **dict(self.work),
            version=VERSION,
            backend=result.backend,
            source=self.source,
            settings=Settings(
                kind=self.kind, method=self.method, frames=tracked, catheter=_disc(result.catheter)
            ),
            calibration=decisions.calibration.overriding(self.sequence.calibration),
            confidence=confidence,
            contours=contours,
        )

    def _over_stored(self, result: Tracking) -> tuple[Contours, dict[str, dict[int, float]]]:
        """The new contours and confidences over the stored ones, within each structure's ends."""
        contours, confidence = {}, {}
        for name, traced in self.work.tracings.items():
            points = self.stored.contours.get(name, {}) if self.stored else {}  # kept beyond the span
            sure = self.stored.confidence.get(name, {}) if self.stored else {}
            points = points | result.contours.get(name, {})
            sure = sure | result.confidence.get(name, {}) | dict.fromkeys(traced, 1.0)
            points |= {frame: np.array(traced[frame].points) for frame in traced.keys() & points.keys()}
            ends = self.work.decisions.ends.get(name, Ends())
            present = [frame for frame in sorted(points) if frame in ends or frame in traced]
            contours[name] = {frame: points[frame] for frame in present}
            confidence[name] = {frame: sure[frame] for frame in present}
        return contours, confidence

    def save(self, record: Record) -> None:
        private = json.dumps({"input": str(self.input_path.resolve())}).encode()
        contents = {RESULT: record_bytes(record), TABLE: frame_table_bytes(record), PRIVATE: private}
        write_together(self.out, contents, last_check=self._refuse_if_changed)
        self._stamp = self._result_stamp()

    def _refuse_if_changed(self) -> None:
        if self._result_stamp() != self._stamp:
            raise InputError(
                f"{self.out / RESULT} was changed during this run, so it was not overwritten. "
                "Run the command again to join the two."
            )


def open_result(folder: Path, input_path: Path | None = None) -> tuple[Record, Sequence]:
    """A stored result, and the input that it was made from. `input_path` says where that has moved."""
    record = read_record(folder / RESULT)
    private = parsed(folder / PRIVATE) if (folder / PRIVATE).exists() else {}
    if not isinstance(private, dict) or not all(isinstance(value, str) for value in private.values()):
        raise InputError(f"{folder / PRIVATE} is damaged. Delete it, and name the input with --input.")
    if input_path is None:
        if "input" not in private:
            raise InputError(f"{folder} has no {PRIVATE} that says where its input is. Name it with --input.")
        if not (input_path := Path(private["input"])).exists():
            raise InputError(f"The input of {folder} is no longer at {input_path}. Name it with --input.")
    sequence = read(input_path, series=private.get("series"))
    if (source := Source.of(sequence.frames)) != record.source:
        raise InputError(
            f"{folder / RESULT} was made from another input ({record.source}), "
            f"not from {input_path} ({source})."
        )
    return record, sequence


def _check_writable(out: Path) -> None:
    existing = next(path for path in (out.absolute(), *out.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise InputError(f"The output folder {out} cannot be made: {existing} is a file.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"The output folder {out} cannot be written: {existing} is read-only.")


def _disc(catheter: Catheter | None) -> Disc | None:
    return Disc(**catheter._asdict()) if catheter else None
