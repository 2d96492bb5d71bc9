"""Streams, events and memory. Work is done at once, but counts as unfinished until something waits for it.

Each stream has a *clock*: how many operations of each stream are sure to precede its next one. The host has
one too. Two streams may touch an array only in an order that the clocks prove.
"""

import ctypes
import weakref
from collections import Counter

import numpy as np

counts = Counter()  # launches, CuPy's own array operations, uploads, downloads, their bytes, and waits
host_clock = Counter()
_unfinished_copies = []  # stream, tick, the pinned bytes, and what they held when the copy was queued
_pinned = {}  # memory by its address


class Card:
    """An H100 with a CUDA 13 driver. Tests may change it, or let another process hold it exclusively."""

    def __init__(self):
        self.properties = {"name": b"an emulated card", "major": 9, "minor": 0}
        self.driver_version, self.has_context, self.is_taken = 13000, False, False

    def open_context(self):
        """As the driver does on the first call that needs memory, a stream or a module."""
        if self.is_taken:
            raise RuntimeError(
                "cudaErrorDevicesUnavailable: CUDA-capable device(s) is/are busy or unavailable"
            )
        self.has_context = True


card = Card()


class Race(Exception):
    """A buffer was used again before its copy or kernel was sure to have finished."""


def _host_waits_for(clock):
    host_clock.update(clock - host_clock)
    copies, _unfinished_copies[:] = _unfinished_copies[:], []
    for stream, tick, source, content in copies:
        if not np.array_equal(source, content):
            raise Race("pinned memory was overwritten or freed while it was being copied")
        if tick > host_clock[stream]:
            _unfinished_copies.append((stream, tick, source, content))


class Event:
    def __init__(self, *, disable_timing):
        self.clock = Counter()

    def synchronize(self):
        counts["waits for an event"] += 1
        _host_waits_for(self.clock)


class Stream:
    def __init__(self, *, non_blocking):
        assert non_blocking, "any other stream would wait for the default one"
        card.open_context()
        self.clock = Counter()

    def record(self, event):
        event.clock = self.clock | host_clock
        return event

    def wait_event(self, event):
        self.clock |= event.clock

    def synchronize(self):
        counts["waits for a stream"] += 1
        _host_waits_for(self.clock)

    def queue(self, *arrays):
        """An operation on these arrays of device memory."""
        self.clock |= host_clock
        self.clock[self] += 1
        for array in arrays:
            stream, tick = pool.last_use.get(_root_id(array), (self, 0))
            if tick > self.clock[stream]:
                raise Race("two streams use an array, and neither waits for the other")
            pool.last_use[_root_id(array)] = self, self.clock[self]

    def upload(self, source, target):
        self.queue(target)
        target[...] = source
        counts.update({"uploads": 1, "bytes up": target.nbytes})
        for address, memory in list(_pinned.items()):
            if 0 <= (start := source.ctypes.data - address) < len(memory):
                part = memory[start : start + source.nbytes]
                _unfinished_copies.append((self, self.clock[self], part, part.copy()))
                counts["pinned bytes up"] += source.nbytes


def alloc_pinned_memory(size):
    card.open_context()
    memory = np.empty(size, np.uint8)
    _pinned[memory.ctypes.data] = memory
    lent = (ctypes.c_ubyte * size).from_buffer(memory)
    weakref.finalize(
        lent, lambda: np.invert(_pinned.pop(memory.ctypes.data), out=memory)
    )  # as a next user may
    return lent


def _root(array):
    return _root(array.base) if isinstance(array.base, np.ndarray) else array


def _root_id(array):
    return id(_root(array))


class Pool:
    """The card's memory. Tests may set its `capacity` and CuPy's `limit`."""

    def __init__(self):
        self.capacity, self.limit, self.used, self.last_use = 8 << 30, 0, 0, {}

    def admit(self, array):
        """Fresh memory may be what kernels on the default stream have not yet finished with."""
        card.open_context()
        if id(root := _root(array)) not in self.last_use:
            if self.used + root.nbytes > min(self.capacity, self.limit or self.capacity):
                raise MemoryError(f"Out of memory allocating {root.nbytes:,} bytes")
            self.used += root.nbytes
            default_stream.queue(root)
            weakref.finalize(root, self._release, id(root), root.nbytes)

    def _release(self, root_id, size):
        del self.last_use[root_id]
        self.used -= size

    def free_bytes(self):
        return 0

    def used_bytes(self):
        return self.used

    def get_limit(self):
        return self.limit


pool, default_stream = Pool(), Stream(non_blocking=True)
