"""Work done while the user looks, so that what they do next is quick."""

import gc
import threading
import time
from collections import deque
from contextlib import suppress

from ..core.errors import InputError
from ..quantities.thumbnails import Overview
from ..study import Editing
from ..study.editing import Revision
from ..study.edits import Trace
from .tabs import Order, StoppingError, Tabs

FIRST_FRAME_S = 1.0  # the page has the processor to itself for this long
GIVE_WAY_S, SLOW_STEP_S = 0.3, 0.05  # for so long after each move, the overview gains a frame only so often
QUIET_S = 10.0  # without a move or an edit, after which the report is written again
LOOK_S = 0.2  # between looks at whether the result has changed


class Background(threading.Thread):
    """Fills the overview and loads the kernels. Then it decodes what a correction here would need.

    When the user rests, it writes the report that their edits removed.
    """

    def __init__(self, editing: Editing) -> None:
        super().__init__(daemon=True)
        self._editing, self.overview = editing, Overview.whole(editing.sequence.frames)
        self._wanted: deque[int] = deque()
        self._slow_until = self._busy_until = 0.0
        self._reported: Revision | None = None  # a killed server may have left no report
        self._paused_on = 0
        self._woken, self._closed = threading.Event(), threading.Event()

    def give_way(self) -> None:
        """The user is moving through the frames."""
        self._slow_until = time.monotonic() + GIVE_WAY_S
        self._busy_until = time.monotonic() + QUIET_S
        self._wanted = deque()

    def expect_edit(self) -> None:
        self._busy_until = time.monotonic() + QUIET_S
        self._wanted = deque()  # the edit decodes what it still lacks

    def pause_on(self, frame: int) -> None:
        self._paused_on, self._wanted = frame, deque(self._editing.frames_round(frame))
        self._woken.set()

    def close(self) -> None:
        self._closed.set()
        self._woken.set()

    def run(self) -> None:
        self._closed.wait(FIRST_FRAME_S)
        for frame in self.overview.unfilled():
            if self._closed.wait(SLOW_STEP_S if time.monotonic() < self._slow_until else 0):
                return
            with suppress(InputError, OSError):  # the page is told why when it asks for that frame
                self.overview.fill(frame)
        self._editing.warm_up()
        for message in Order, Trace:  # pydantic would build these at the first correction
            message.model_rebuild()
        gc.freeze()  # or each full collection would walk numba's objects, and stall an edit
        while not self._closed.is_set():
            if not self._woken.wait(QUIET_S / 5):
                self._report()
                continue
            self._woken.clear()
            while (wanted := self._wanted) and not self._closed.is_set():
                with suppress(InputError, OSError):
                    self._editing.sequence.frames[wanted.popleft()]

    def _report(self) -> None:
        if (now := self._editing.now) is not self._reported and time.monotonic() > self._busy_until:
            self._reported = now
            with suppress(InputError, OSError):  # opening the report says why
                self._editing.offer_report()
            self.pause_on(self._paused_on)  # the report's frames have displaced those that were decoded


class ModelKeeper(threading.Thread):
    """Tracks a pullback as it opens. From then on it keeps what the model reads at hand, for corrections."""

    def __init__(self, tabs: Tabs) -> None:
        super().__init__(daemon=True)
        self._tabs, self._closed = tabs, threading.Event()

    def close(self) -> None:
        self._closed.set()

    def run(self) -> None:
        self._tabs.open()
        editing, ready = self._tabs.editing, None
        while not self._closed.wait(LOOK_S):
            if (now := editing.now) is not ready and not self._tabs.is_busy():
                ready = now
                with suppress(InputError, OSError, StoppingError):  # a correction says why
                    editing.learnt_for(now.record, self._stop_if_closed)

    def _stop_if_closed(self, share: float) -> None:
        if self._closed.is_set():
            raise StoppingError
