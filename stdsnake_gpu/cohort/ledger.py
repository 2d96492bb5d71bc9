"""What a case's result was made from, so that a second run can tell what has changed since."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from ..results.result import Work
from ..sequence import Kind
from ..study import PRIVATE, REPORT, RESULT, SUMMARY, TABLE, Options
from ..study.run import is_result

LEDGER = "batch.json"
NOTES = "notes.private.txt"  # what `track` would have printed, which may name files
FILES = RESULT, TABLE, SUMMARY, REPORT, PRIVATE, NOTES, LEDGER  # the ledger vouches for the rest: it is last
Stamp = tuple[int, int]
Way = tuple[Kind, str]  # a kind and a method


class Ledger(BaseModel):
    recipe: str  # see `recipe_of`
    given: Work  # by the seeds and the manifest; whatever else the result holds is a correction
    way: Way  # likewise
    result: Stamp | None  # of the contours.json that the other files were made from
    version: str
    backend: str

    @classmethod
    def of(cls, folder: Path) -> Self | None:
        try:
            return cls.model_validate_json((folder / LEDGER).read_bytes())
        except (OSError, ValidationError):
            return None

    def as_file(self) -> dict[str, bytes]:
        return {LEDGER: self.model_dump_json().encode()}


def result_stamp(folder: Path) -> Stamp | None:
    return _stamp(folder / RESULT) if (folder / RESULT).is_file() else None


def recipe_of(input_path: Path, seeds_path: Path, options: Options, folder: Path) -> str:
    """A digest of the options, the seeds' contents, and the size and time of each file of the input."""
    stated = asdict(options) | {"decisions": options.decisions.model_dump()}
    digest = hashlib.sha256(repr(_without_defaults(stated)).encode())
    for file in _files(input_path, folder.parent):
        digest.update(repr((file.name, _stamp(file))).encode())
    seeds_path = seeds_path / RESULT if (seeds_path / RESULT).is_file() else seeds_path
    if not is_result(seeds_path, folder):
        for file in _files(seeds_path, folder.parent):
            with file.open("rb") as stream:
                digest.update(os.fsencode(file.name) + hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def _without_defaults(value: Any) -> Any:
    """So that an option which a later version adds leaves the digest as it is."""
    if not isinstance(value, dict):
        return value
    entries = {name: _without_defaults(own) for name, own in value.items()}
    return {name: own for name, own in entries.items() if own not in (None, (), [], {})}


def _stamp(file: Path) -> Stamp:
    status = file.stat()
    return status.st_size, status.st_mtime_ns


def _files(path: Path, out: Path) -> Iterator[Path]:
    """A file, or those under a folder, less the hidden ones and the cohort's own."""
    if path.is_file():
        yield path
    for parent, folders, names in os.walk(path.resolve()):
        folders[:] = sorted(
            name for name in folders if name[0] != "." and Path(parent, name) != out.resolve()
        )
        files = (Path(parent, name) for name in sorted(names) if name[0] != "." and name not in FILES)
        yield from filter(Path.is_file, files)
