"""Several tabs on one result: one edit at a time, and none over a change that its tab has not seen."""

import threading
from contextlib import suppress
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from ..core.errors import InputError
from ..quality.flags import OUTDATED
from ..results.record import Record
from ..store.signature import Signature
from ..study import ConflictError, Editing
from ..study.editing import Revision
from ..study.edits import AnyEdit, Message
from .refusals import page_message, with_short_paths
from .signing import Verdict, signature_for_page
from .state import state

REMEMBERED = 16  # revisions, from which a tab is sent only the contours that changed
OPENING = "opening"  # the id of the tracking that a pullback opens with
UNFINISHED = "Tracking is unfinished: some contours do not follow from a correction yet. Press T to track."


class UndoOrRedo(Message):
    action: Literal["undo", "redo"]


class Order(Message):
    """An edit, as a tab sends it."""

    id: str = Field(max_length=64)
    tab: str = Field(min_length=1, max_length=64)
    seen: int  # the revision that the tab showed when the edit was begun; -1 if it is known to be overtaken
    edit: Annotated[AnyEdit | UndoOrRedo, Field(discriminator="action")]


class Receipt(NamedTuple):
    changed: bool  # whether there is something to undo
    remark: str | None = None  # if the edit was saved, but could not be finished


class StoppingError(Exception):
    """The server was stopped before an order was finished, so the page must keep it."""


class _CancelledError(Exception):
    pass


class Tabs:
    def __init__(self, editing: Editing) -> None:
        self.editing = editing
        self._lock = threading.Lock()
        self._last_change: dict[str, int] = {}  # the revision that each tab made last
        self._sent: dict[int, Record] = {}
        self._tracking: dict[str, Any] | None = None
        self._cancelled: str | None = None
        self._closing = False
        earlier = editing.logged_orders()  # a page may still hold those that a killed server did not answer
        self.unfinished = {order for order, is_unfinished in earlier.items() if is_unfinished}
        self.saved = dict.fromkeys(
            earlier.keys() - self.unfinished, Receipt(changed=False)
        )  # by the order's id
        self._notices: dict[str, str] = {}  # by kind: why the model gave no contours
        if editing.first_tracking():
            self._tracking = {"id": OPENING, "share": 0}

    def open(self) -> None:
        """Track a pullback that needs it. No tab asked for this, so none is in conflict with it."""
        with self._lock:
            before = self.editing.now.record
            try:
                if edit := self.editing.first_tracking():
                    self._apply(Order(id=OPENING, tab=OPENING, seen=0, edit=edit))
            except StoppingError:
                pass
            except (InputError, OSError) as error:
                self._notices[before.kind] = self.message(error)
            finally:
                self._tracking = None
            if not any(before.contours.values()) and self.editing.now.record is not before:
                self.editing.done.clear()  # there is nothing to go back to
        self.write_tables()

    def preview(self, order: Order, since: int) -> dict[str, Any] | None:
        """The state that a quick correction leads to, for a tab that has the current one. Nothing is saved.

        It keeps the current revision's number. Whatever is wrong with an order, `carry_out` says.
        """
        with self._lock, suppress(InputError, OSError):
            if isinstance(order.edit, UndoOrRedo) or order.id in self.saved or order.id in self.unfinished:
                return None
            self._refuse_if_unseen(order)
            now = self.editing.now
            if since == now.number and (after := self.editing.preview(order.edit)):
                return self._state_of(after, now.record) | {"revision": since}
        return None

    def save_previewed(self, order: Order) -> None:
        """After the reply, even if the tab has gone. It learns how this went by sending the order again."""
        with suppress(InputError, OSError, StoppingError):
            self.carry_out(order)

    def carry_out(self, order: Order) -> Receipt:
        """Raises if nothing was saved. An order that is sent again is not carried out again."""
        with self._lock:
            if order.id not in self.saved:
                if order.id not in self.unfinished:
                    self._refuse_if_unseen(order)
                before = self.editing.now
                try:
                    remark = self._apply(order)
                finally:
                    self._tracking = None
                    if changed := self.editing.now is not before:
                        self._last_change[order.tab] = self.editing.now.number
                self.saved[order.id] = Receipt(changed and order.id not in self.unfinished, remark)
                self.unfinished.discard(order.id)
            return self.saved[order.id]

    def _apply(self, order: Order) -> str | None:
        def progress(share: float) -> None:
            if self._closing or self._cancelled == order.id:
                raise _CancelledError
            self._tracking = {"id": order.id, "share": share, "saved": self.editing.now is not before}

        before = self.editing.now
        try:
            if isinstance(order.edit, UndoOrRedo):
                getattr(self.editing, order.edit.action)()
            elif order.id in self.unfinished:
                self.editing.finish(order.edit, progress, order.id)
            else:
                self.editing.apply(order.edit, progress, None if order.id == OPENING else order.id)
        except _CancelledError:
            if self._closing:
                raise StoppingError("The editor was stopped while it was tracking.") from None
            return "Tracking was cancelled. Your tracings are saved."
        except ConflictError:
            raise
        except (InputError, OSError) as error:
            cause, now = self.message(error), self.editing.now
            if asks_for_tracing := getattr(error, "setting", None) == "seeds":
                self._notices[now.record.kind] = cause
            if now is before:
                raise
            if asks_for_tracing and not now.record.structures:
                return None
            return f"The edit is saved, but the tracking that follows it is not. {cause}"
        if self.editing.now.record.settings.model != before.record.settings.model:
            self._notices.pop(self.editing.now.record.kind, None)
        return None

    def pass_verdict(self, verdict: Verdict) -> None:
        """Only the result that the reader has seen can be signed."""
        with self._lock:
            self.editing.refresh()
            if not verdict.done:
                self.editing.reopen(verdict.reason)
            elif self.editing.now.number == verdict.seen:
                self.editing.sign()
            else:
                raise ConflictError("The case has just changed, so it was not marked done. Look at it again.")

    def signature(self) -> dict[str, str] | None:
        return signature_for_page(Signature.of(self.editing.out))

    def message(self, error: Exception) -> str:
        return with_short_paths(page_message(error, self.editing.now.record), self.editing.out)

    def accepted_orders(self) -> list[str]:
        """The ids of those that are saved, or whose tracking has begun."""
        tracking = self._tracking
        return [*self.saved, *([tracking["id"]] if tracking else [])]

    def write_tables(self) -> None:
        """After the reply. If this fails they are missing, and the report or an export says why."""
        with self._lock, suppress(InputError, OSError):
            self.editing.refresh()
            self.editing.write_tables()

    def wait_for_edit(self) -> None:
        """Until any tab's edit is finished, with its tracking."""
        with self._lock:
            self.editing.refresh()

    def is_busy(self) -> bool:
        return self._lock.locked()

    def cancel(self, order_id: str) -> None:
        self._cancelled = order_id

    def close(self) -> None:
        self._closing = True

    def status(self) -> dict[str, Any]:
        self._refresh_if_idle()
        tracking, now = self._tracking, self.editing.now
        is_unfinished = not self.is_busy() and any(
            OUTDATED in of.values() for of in now.record.flags.values()
        )
        notice = self._notices.get(now.record.kind) or (UNFINISHED if is_unfinished else None)
        return {"revision": now.number, "tracking": tracking, "notice": notice, "done": self.signature()}

    def state(self, since: int) -> dict[str, Any]:
        self._refresh_if_idle()
        now, sent = self.editing.now, self._sent
        self._sent = dict([*sent.items(), (now.number, now.record)][-REMEMBERED:])
        return self._state_of(now, sent.get(since))

    def _state_of(self, revision: Revision, earlier: Record | None) -> dict[str, Any]:
        return state(self.editing, revision, earlier)

    def _refresh_if_idle(self) -> None:
        if self._lock.acquire(blocking=False):
            try:
                self.editing.refresh()
            finally:
                self._lock.release()

    def _refuse_if_unseen(self, order: Order) -> None:
        self.editing.refresh()
        other_tab = any(tab != order.tab and last > order.seen for tab, last in self._last_change.items())
        if other_tab or self.editing.taken_up > order.seen:
            who = "Another tab" if other_tab else "Another program"
            raise ConflictError(f"{who} has changed the result, and its version is now shown.")
