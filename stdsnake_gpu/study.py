"""One study from files to files, keeping all the work that its output folder already holds."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from .errors import InputError
from .io import read
from .io.atomic import write_together
from .io.frame_table import frame_table_bytes
from .io.json_files import read_record, read_seeds, record_bytes
from .methods import DEFAULT_METHODS
from .methods.job import Catheter
from .record import Decisions, Disc, Ends, Frames, Record, Settings, Source, Work
from .sequence import Calibration, Kind
from .tracking import track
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


class Study:
    """Opening one checks the input, the seeds and the output folder, and writes nothing."""

    def __init__(self, input_path: Path, seeds_path: Path, out: Path, options: Options) -> None:
        _check_writable(out)
        self.input_path, self.out, self.options = input_path, out, options
        self.sequence = read(input_path)
        self.source = Source.of(self.sequence.frames)
        given, stored = read_seeds(seeds_path, self.source, options.reader), self._stored()
        stated = Decisions(catheter=_disc(options.catheter), calibration=options.calibration)
        self.work = stored.updated(given).updated(Work(decisions=stated))
        self.kept = _count(self.work) - _count(given)  # stored tracings that the seeds lack

        earlier = next((work.settings for work in (given, stored) if isinstance(work, Record)), None)
        vessel = any(name.strip().casefold() in ("lumen", "eem") for name in self.work.tracings)
        self.kind: Kind = options.kind or (earlier.kind if earlier else "ivus" if vessel else "volume")
        same_kind = earlier and earlier.kind == self.kind
        self.method = options.method or (
            earlier.method if earlier and same_kind else DEFAULT_METHODS[self.kind]
        )

    def _stored(self) -> Work:
        if not (self.out / RESULT).exists():
            return Work()
        try:
            return read_record(self.out / RESULT, self.source)
        except InputError as error:
            raise InputError(f"{error} It is left as it is: choose another output folder.") from None

    def track(self, progress: Callable[[float], None] | None = None) -> Record:
        chosen, decisions = self.options.frames or slice(None), self.work.decisions
        span = range(chosen.start or 0, self.source.frames if chosen.stop is None else chosen.stop)
        disc = decisions.catheter if self.options.catheter or self.method == "polar" else None
        seeds = {name: {f: t.points for f, t in own.items()} for name, own in self.work.tracings.items()}
        result = track(
            self.sequence,
            seeds,
            kind=self.kind,
            method=self.method,
            catheter=(disc.x, disc.y, disc.radius) if disc else None,
            span=span,
            progress=progress,
        )
        present = {
            name: [frame for frame in span if frame in decisions.ends.get(name, Ends()) or frame in own]
            for name, own in seeds.items()
        }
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
            confidence={name: {f: result.confidence[name][f] for f in own} for name, own in present.items()},
            contours={name: {f: result.contours[name][f] for f in own} for name, own in present.items()},
        )

    def save(self, record: Record) -> None:
        private = json.dumps({"input": str(self.input_path.resolve())}).encode()
        write_together(
            self.out, {RESULT: record_bytes(record), TABLE: frame_table_bytes(record), PRIVATE: private}
        )


def _check_writable(out: Path) -> None:
    existing = next(path for path in (out.absolute(), *out.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise InputError(f"The output folder {out} cannot be made: {existing} is a file.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"The output folder {out} cannot be written: {existing} is read-only.")


def _disc(catheter: Catheter | None) -> Disc | None:
    return Disc(**catheter._asdict()) if catheter else None


def _count(work: Work) -> int:
    return sum(map(len, work.tracings.values()))
