"""Several tabs on one result: one edit at a time, and none over a change that its tab has not seen."""

import threading
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import Field

from ..errors import InputError
from ..results.result import Result
from ..study import ConflictError, Editing
from ..study.edits import AnyEdit, Message
from .state import state
from .wording import reworded

REMEMBERED = 16  # revisions, from which a tab is sent only the contours that changed


class Step(Message):
    action: Literal["undo", "redo"]


class Order(Message):
    """An edit, as a tab sends it."""

    id: str = Field(max_length=64)
    tab: str = Field(min_length=1, max_length=64)
    seen: int  # the revision that the tab showed when the edit was begun
    edit: Annotated[AnyEdit | Step, Field(discriminator="action")]


class _CancelledError(Exception):
    pass


class Tabs:
    def __init__(self, editing: Editing) -> None:
        self.editing = editing
        self._turn = threading.Lock()
        self._last_change: dict[str, int] = {}  # the revision that each tab made last
        self._sent: dict[int, Result] = {}
        self._tracking: dict[str, Any] | None = None
        self._cancelled: str | None = None
        self._closing = False

    def carry_out(self, order: Order) -> str | None:
        """Raises if nothing was saved. Returns a remark if the edit was saved, but could not be finished."""

        def progress(share: float) -> None:
            if self._closing or self._cancelled == order.id:
                raise _CancelledError
            self._tracking = {"id": order.id, "tab": order.tab, "share": share}

        with self._turn:
            self._refuse_if_unseen(order)
            before = self.editing.now
            try:
                if isinstance(order.edit, Step):
                    getattr(self.editing, order.edit.action)()
                else:
                    self.editing.apply(order.edit, progress)
            except _CancelledError:
                return "Tracking was cancelled. Your tracings are saved."
            except ConflictError:
                raise
            except (InputError, OSError) as error:
                if self.editing.now is before:
                    raise
                return f"The edit is saved, but the tracking that follows it is not. {reworded(str(error))}"
            finally:
                self._tracking = None
                if self.editing.now is not before:
                    self._last_change[order.tab] = self.editing.now.number
        return None

    def write_tables(self) -> None:
        """After the reply. If this fails they are missing, and the report or an export says why."""
        with self._turn, suppress(InputError, OSError):
            self.editing.refresh()
            self.editing.write_tables()

    def cancel(self, order_id: str) -> None:
        self._cancelled = order_id

    def close(self) -> None:
        self._closing = True

    def status(self) -> dict[str, Any]:
        if self._turn.acquire(blocking=False):
            try:
                self.editing.refresh()
            finally:
                self._turn.release()
        return {"revision": self.editing.now.number, "tracking": self._tracking}

    def state(self, since: int) -> dict[str, Any]:
        now, sent = self.editing.now, self._sent
        self._sent = dict([*sent.items(), (now.number, now.result)][-REMEMBERED:])
        return state(self.editing, now, sent.get(since))

    def _refuse_if_unseen(self, order: Order) -> None:
        self.editing.refresh()
        program = self.editing.taken_up > order.seen
        if program or any(tab != order.tab and last > order.seen for tab, last in self._last_change.items()):
            who = "Another program" if program else "Another tab"
            raise ConflictError(f"{who} has changed the result, and its version is now shown.")
