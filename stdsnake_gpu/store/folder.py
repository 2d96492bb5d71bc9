"""A result's folder. The command, the editor, a cohort and `Result.save` all write through `Store.commit`."""

import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..core.errors import ConflictError, InputError
from ..core.file_system import can_write_in
from ..core.version import VERSION
from ..io.atomic import draft_of, locked, remove_abandoned_drafts, write_files
from ..io.json_files import MODEL, RESULT, EncodedBlocks, parsed, read_result, result_bytes
from ..results import Record, Source
from .audit_log import LOG, Author, Entry
from .commits import draft_log, publish_logged, sign
from .differences import result_changes
from .signature import refuse_if_signed

TABLE, SUMMARY, REPORT = "frames.csv", "summary.json", "report.html"
PRIVATE = "source.private.json"
LEDGER = "batch.json"  # marks a case of a cohort
DERIVED = TABLE, SUMMARY, REPORT  # made from the result, and so out of date once it changes
FILES = RESULT, *DERIVED, PRIVATE, LOG  # those that are replaced whole
SIGNED = RESULT, MODEL, *DERIVED  # those that a signature covers


class Stamp(NamedTuple):
    """Changes whenever a file is written. Copying a folder with its times changes only the inode."""

    size: int
    modified_ns: int
    inode: int

    @classmethod
    def of(cls, folder: Path, name: str = RESULT) -> "Stamp | None":
        try:
            status = (folder / name).stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        return cls(status.st_size, status.st_mtime_ns, status.st_ino)


class Store:
    """One program's view of a result's folder. It never overwrites a result that it has not seen.

    `input_path` and `series` are noted in the folder with each result that is committed, and the `author`
    in its log.
    """

    def __init__(
        self, folder: Path, input_path: Path | None = None, series: str | None = None,
        author: Author | None = None,
    ) -> None:  # fmt: skip
        self.folder, self.input_path, self.series = folder, input_path, series
        self.author = author or Author()
        self._stored: Record | None = None  # the result that was last read or written
        self.stamp = Stamp.of(folder)  # of the result that was last read or written
        self.case_id = case_id_of(folder)
        self.blocks: EncodedBlocks = {}

    def read(self, source: Source | None = None) -> Record | None:
        """The stored result, if there is one. Given a `source`, one of another input is refused."""
        remove_abandoned_drafts(self.folder)
        stamp = Stamp.of(self.folder)
        try:
            result = read_result(self.folder / RESULT, source) if stamp else None
        except InputError as error:
            raise InputError(f"{error} It is left as it is.", hint="Choose another output folder.") from None
        self.stamp, self._stored = stamp, result
        return result

    def has_changed(self) -> bool:
        """Whether another program has written or deleted the result since."""
        return Stamp.of(self.folder) != self.stamp

    def commit(
        self, result: Record | None, files: Mapping[str, bytes] | None = None, *,
        entry: Entry | None = None,
        last_files: Callable[[Stamp | None], Mapping[str, bytes]] | None = None,
    ) -> None:  # fmt: skip
        """Write a result and other files, all or none. Tables and a report that are not renewed are removed.

        With no result, the files are added to the one that is stored. A result is logged with all that it
        changes, and `entry` has the action and its details. `last_files` makes further files from the
        result's new stamp, and they are put in place last.

        Raises ConflictError if the stored result has changed since it was read, and SignedError if it is
        signed.
        """
        entry = self._described(result, entry or {"action": "save"}) if result else {}
        contents = dict(files or {})
        if result:
            contents[RESULT] = result_bytes(replace(result, version=VERSION), self.blocks)
        if result and (model := result.model or result.predictions):
            contents[MODEL] = model.to_bytes()
        if self.input_path and (result or last_files):
            series = {"series": self.series} if self.series else {}
            contents[PRIVATE] = json.dumps({"input": str(self.input_path.resolve())} | series).encode()
        with draft_of(self.folder) as draft:
            write_files(draft, contents)
            stamp = Stamp.of(draft) if result else self.stamp
            write_files(draft, last := last_files(stamp) if last_files else {})
            if result and not self.stamp:
                draft_log(draft, self.folder, self.author, entry)
            if not self.stamp and _became(draft, self.folder):
                self.stamp, self._stored = stamp, result
                return
            self.folder.mkdir(exist_ok=True)
            with locked(self.folder):
                self._refuse_if_changed()
                outdated = [name for name in DERIVED if result and name not in contents]
                publish_logged(draft, self.folder, [*contents, *last], outdated, self.author, entry)
                self.stamp, self._stored = Stamp.of(self.folder), result or self._stored

    def sign(self) -> None:
        """Sign the result that was last read or written, with its tables and its report."""
        with locked(self.folder):
            self._refuse_if_changed()
            sign(self.folder, SIGNED, self.author)

    def refuse_if_signed(self) -> None:
        """`commit` does so too. Asking first spares the work that it would refuse."""
        refuse_if_signed(self.folder)

    def _refuse_if_changed(self) -> None:
        if self.has_changed():
            raise ConflictError(
                f"{self.folder / RESULT} was changed during this run, so it was not overwritten.",
                hint="Run the command again to join the two.",
            )

    def _described(self, result: Record, entry: Entry) -> Entry:
        if self.stamp and not self._stored:
            with suppress(InputError):  # a damaged result may be overwritten
                self._stored = read_result(self.folder / RESULT)
        model = result.settings.model
        return entry | {"model": model and model.hash, "changes": result_changes(self._stored, result)}


def _became(draft: Path, folder: Path) -> bool:
    """A folder that does not exist yet appears in one step, with all its files."""
    try:
        return not os.path.lexists(folder) and bool(draft.rename(folder))
    except OSError:  # another program has just made it
        return False


def case_id_of(folder: Path) -> str | None:
    """A case of a cohort is named by its folder. Any other folder may bear a patient's name."""
    return folder.resolve().name if (folder / LEDGER).is_file() else None


def stored_input(folder: Path) -> Path:
    """Where the input of a stored result is."""
    hint = "Name it with --input."
    if "input" not in (private := _private(folder)):
        raise InputError(f"{folder} has no {PRIVATE} that says where its input is.", hint=hint)
    if not (input_path := Path(private["input"])).exists():
        raise InputError(f"The input of {folder} is no longer at {input_path}.", hint=hint)
    return input_path


def stored_series(folder: Path, input_path: Path | None = None) -> str | None:
    """The series that an earlier run picked; given an input, only if it was picked from that one."""
    private = _private(folder)
    return None if input_path and private.get("input") != str(input_path.resolve()) else private.get("series")


def check_writable(out: Path) -> None:
    existing = next(path for path in (out.absolute(), *out.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise InputError(f"The output folder {out} cannot be made: {existing} is a file.")
    if not can_write_in(existing):
        raise InputError(f"The output folder {out} cannot be written: {existing} is read-only.")


def _private(folder: Path) -> dict[str, str]:
    private = parsed(folder / PRIVATE) if (folder / PRIVATE).exists() else {}
    entries = private.items() if isinstance(private, dict) else ()
    return {key: value for key, value in entries if isinstance(value, str)}
