"""One of several cases under a server: the editor's addresses, with its place in the queue or the pair."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from starlette.requests import Request
from starlette.responses import Response

from ..core.errors import InputError
from ..report import report_bytes
from ..results import Record
from ..store.folder import Stamp, stored_input
from ..study import Editing
from ..study.editing import Revision
from .blinding import blinded_message, burned_in_area, covered
from .refusals import page_message
from .routes import Routes
from .tabs import Receipt, Tabs
from .web import application, page, report_response


@dataclass(frozen=True)
class CaseEntry:
    """A case as the reader may know it."""

    key: str  # its id, or its code if the reader is blinded
    folder: Path
    is_blinded: bool
    labels: dict[str, str] = field(default_factory=dict)

    @property
    def place(self) -> str:
        """Where the page says that the work is. The browser keeps unsaved edits under this name."""
        return f"case {self.key}" if self.is_blinded else str(self.folder.resolve())


class History(NamedTuple):
    """What a tab that is still open relies on, after its case was closed."""

    revision: int
    taken_up: int
    stamp: Stamp | None
    last_change: dict[str, int]
    saved: dict[str, Receipt]


class CaseTabs(Tabs):
    def __init__(self, editing: Editing, is_blinded: bool, earlier: History | None) -> None:
        super().__init__(editing)
        self._is_blinded = is_blinded
        if earlier:
            editing.now.number = earlier.revision + 1
            is_same = editing.study.store.stamp == earlier.stamp
            editing.taken_up = earlier.taken_up if is_same else editing.now.number
            self._last_change, self.saved = earlier.last_change, self.saved | earlier.saved
            self.unfinished -= earlier.saved.keys()

    def history(self) -> History:
        editing = self.editing
        stamp = editing.study.store.stamp
        return History(editing.now.number, editing.taken_up, stamp, self._last_change, self.saved)

    def message(self, error: Exception) -> str:
        if self._is_blinded:
            return blinded_message(page_message(error, self.editing.now.record), error)
        return super().message(error)

    def _state_of(self, revision: Revision, earlier: Record | None) -> dict[str, Any]:
        state = super()._state_of(revision, earlier)
        if self._is_blinded:  # only a follow-up has a model that was learnt from a baseline
            state["settings"].pop("model", None)
        return state


class OpenCase(Routes):
    """`base` is the path of its page, and `company` tells the page of the queue and of the case's pairs."""

    tabs: CaseTabs

    def __init__(
        self, entry: CaseEntry, reader: str | None, base: str, company: Callable[[], dict[str, Any]],
        histories: dict[str, History],
    ) -> None:  # fmt: skip
        editing = Editing(stored_input(entry.folder), entry.folder, reader=reader)
        tabs = CaseTabs(editing, entry.is_blinded, histories.get(entry.key))
        super().__init__(tabs)
        self.entry, self._company, self._histories = entry, company, histories
        addresses = [a for a in self.addresses() if not (entry.is_blinded and a.path.startswith("/exports"))]
        self.application = application([page("index.html", base), *addresses], tabs.message)
        self.start()

    def close(self) -> None:
        super().close()
        self._histories[self.entry.key] = self.tabs.history()

    def finish(self) -> None:
        """Write the report that the edits removed. If that fails, the next `batch` writes it."""
        with suppress(InputError, OSError):
            self.editing.refresh()
            self.editing.offer_report()

    def about(self) -> dict[str, Any]:
        entry, about = self.entry, super().about()
        if entry.is_blinded:  # a reader's other notes may name files, and an export names the patient
            about |= {"notes": self.editing.now.record.warnings, "formats": []}
        case = {"key": entry.key, "labels": entry.labels, "blinded": entry.is_blinded}
        return about | {"folder": entry.place, "case": case | self._company()}

    def pixels(self, frame: int) -> np.ndarray:
        return covered(super().pixels(frame), self._covered_area)

    @cached_property
    def _covered_area(self) -> np.ndarray | None:
        return burned_in_area(self.editing.now.record) if self.entry.is_blinded else None

    def report(self, request: Request) -> Response:
        if not self.entry.is_blinded:
            return super().report(request)
        self.tabs.wait_for_edit()
        if not (now := self.editing.now).measured:
            raise InputError("There is nothing to report yet. Trace a border first.")
        result = replace(now.record, settings=replace(now.record.settings, model=None))
        return report_response(
            report_bytes(result, self.editing.sequence, now.measured, case_id=self.entry.key)
        )
