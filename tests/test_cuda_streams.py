"""How a pullback streams to a card, on the emulator: what each chunk costs, races, and scarce memory."""

import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from stdsnake_gpu import InputError, track
from stdsnake_gpu.core.sequence import LazyFrames
from stdsnake_gpu.engine import frame_source
from stdsnake_gpu.engine.frame_source import FrameSource
from stdsnake_gpu.engine.job import Catheter
from stdsnake_gpu.methods.polar.fan import Fan
from stdsnake_gpu.methods.polar.reading import read_frames
from stdsnake_gpu.models.model import built_in
from stdsnake_gpu.models.network import Network

from .emulator import fake_cupy, streams
from .shapes import circle, discs

ARCHITECTURE = built_in("ivus").architecture
FRAMES = np.random.default_rng(0).integers(0, 256, (23, 40, 56), np.uint8)


def streamed(backend, frames, span, size):
    source, copy = (
        FrameSource(backend, frames, span),
        backend.xp.empty((len(span), *frames.shape[1:]), np.float32),
    )

    def keep(chunk, fetched):
        copy[chunk] = fetched[0].take(fetched[1], axis=0)

    source.stream(keep, [slice(first, min(first + size, len(span))) for first in range(0, len(span), size)])
    return backend.to_numpy(copy)


def scored(backend, count):
    """What it takes to read two borders on this many frames, with rays that need no lengthening."""
    net = Network(backend, ARCHITECTURE, built_in("ivus").weights, built_in("ivus").ranges)
    source = FrameSource(backend, FRAMES, range(count))
    streams.counts.clear()
    read_frames(source, Fan(Catheter(28, 20, 2), 36), net, 3, 2, n_frames=1000)
    return streams.counts.copy()


@pytest.fixture
def leave_free(emulated, monkeypatch):
    return lambda size, by="capacity": monkeypatch.setattr(streams.pool, by, streams.pool.used + int(size))


@pytest.mark.parametrize("size", [1, 6, 13, 30])
def test_every_frame_arrives_once_and_in_its_place(backend, size):
    lazy = LazyFrames(FRAMES.__getitem__, FRAMES.shape, np.uint8)
    for frames in FRAMES, np.asfortranarray(FRAMES, ">i4"), lazy, backend.asarray(FRAMES, np.float64):
        assert_array_equal(streamed(backend, frames, range(2, 22), size), FRAMES[2:22])


def test_only_the_rows_that_rays_reach_travel_to_the_card(emulated):
    frames, fan = np.random.default_rng(0).random((3, 100, 40), np.float32), Fan(Catheter(20, 50.5, 2), 10)
    net, options = built_in("ivus").network(emulated), {"n_borders": 3, "n_structures": 1, "n_frames": 1000}
    held = read_frames(FrameSource(emulated, emulated.asarray(frames), range(3)), fan, net, **options)
    streams.counts.clear()
    streamed = read_frames(FrameSource(emulated, frames, range(3)), fan, net, **options)
    assert streams.counts["pinned bytes up"] < frames.nbytes / 2
    assert_array_equal(streamed.borders.get(), held.borders.get())


def test_frames_that_were_decoded_ahead_are_not_decoded_again(backend, monkeypatch):
    def decode(number):
        decoded.append(number)
        if number == 9:
            enough.set()
        return FRAMES[number]

    def keep(chunk, fetched):
        copy[chunk] = backend.to_numpy(fetched[0])

    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    monkeypatch.setattr(frame_source, "AHEAD_BYTES", FRAMES[:8].nbytes)
    decoded, enough, copy = [], threading.Event(), np.zeros_like(FRAMES[2:14])
    source = FrameSource(backend, LazyFrames(decode, FRAMES.shape, np.uint8), range(2, 14))
    with source.reading_ahead():
        assert enough.wait(60)
    assert decoded == list(range(2, 10))
    source.stream(keep, [slice(first, first + 4) for first in (0, 4, 8)])
    assert sorted(decoded) == list(range(2, 14))
    assert_array_equal(copy, FRAMES[2:14])


def test_a_bad_frame_stops_the_stream_and_is_named(backend):
    frames = FRAMES.astype(np.float32)
    frames[17, 3, 4] = np.nan
    for given in frames, backend.asarray(frames):
        with pytest.raises(InputError, match="Frame 17 has pixels that are NaN"):
            streamed(backend, given, range(2, 22), 6)


def test_what_one_more_chunk_costs(emulated):
    """docs/architecture.md promises these counts."""
    emulated.chunk_frames = 2
    extra = scored(emulated, 6) - scored(emulated, 4)
    assert (
        extra
        == {
            "launches": 4,
            "array operations": 7,
            "uploads": 1,
            "bytes up": FRAMES[:2].nbytes + 2 * 3 * 4,  # and the rows of their neighbours
            "pinned bytes up": FRAMES[:2].nbytes,
            "waits for an event": 1,
            "bytes down": 2 * 4 * (len(ARCHITECTURE.findings) + 5),  # once, after the last chunk
        }
    )


def test_the_host_runs_ahead_of_copies_and_copies_of_kernels(emulated):
    """The clocks tell what is sure to have finished. The rest may still be under way."""
    kernels, worked, copied = streams.default_stream, [], []

    def decode(number):
        if number >= 2:
            copies = next(
                stream for stream in kernels.clock if stream is not kernels and stream not in earlier
            )
            copied.append(streams.host_clock[copies])
            assert copies.clock[kernels] < worked[number - 2]
        return FRAMES[number]

    def work(chunk, frames):
        frames[0].sum()
        worked.append(kernels.clock[kernels])

    earlier, source = (
        set(kernels.clock),
        FrameSource(emulated, LazyFrames(decode, FRAMES.shape, np.uint8), range(6)),
    )
    source.stream(work, [slice(first, first + 1) for first in range(6)])
    assert copied == [1, 2, 3, 4]  # as frame n is decoded, frame n − 1 has not been waited for


@pytest.mark.parametrize(
    ("owner", "wait", "fault"),
    [
        (streams.Event, "synchronize", "pinned memory was overwritten"),
        (streams.Stream, "wait_event", "neither waits for the other"),
    ],
)
def test_the_emulator_catches_a_stream_that_does_not_wait(emulated, monkeypatch, owner, wait, fault):
    monkeypatch.setattr(owner, wait, lambda *args: None)
    with pytest.raises(streams.Race, match=fault):
        streamed(emulated, FRAMES, range(9), 3)


def test_the_emulator_catches_pinned_memory_freed_too_soon():
    array = fake_cupy.empty(8, np.uint8)
    array.set(np.ndarray(8, np.uint8, streams.alloc_pinned_memory(8)))
    with pytest.raises(streams.Race, match="freed"):
        array.get()


@pytest.mark.parametrize("by", ["capacity", "limit"])
def test_chunks_shrink_to_the_free_memory(emulated, leave_free, by):
    assert scored(emulated, 6)["waits for an event"] == 1
    leave_free(4e6, by)  # the weights take 1 MB, and a frame's activations as much
    assert scored(emulated, 6)["waits for an event"] == 5 + 3  # two blocks, with their neighbours


def test_a_small_card_gives_the_same_contours(emulated, leave_free):
    frames, seeds = discs([(48, 36, 15)] * 8), {"disc": {2: circle(48, 36, 15)}}
    expected = track(frames, seeds, kind="ivus", catheter=(48, 36, 3), backend=emulated).contours
    leave_free(7e6)  # the activations of 8 frames take as much
    found = track(frames, seeds, kind="ivus", catheter=(48, 36, 3), backend=emulated).contours
    for name, rings in expected.items():
        assert_array_equal(list(found[name].values()), list(rings.values()))


def test_a_frame_that_cannot_fit_is_refused_with_the_sizes(emulated, leave_free):
    leave_free(1.5e6)
    with pytest.raises(
        InputError, match=r"needs 2\.0 MB, and an emulated card has 1\.5 MB free.*BACKEND=cpu"
    ):
        track(np.zeros((2, 1000, 1000), np.uint8), {"disc": {0: circle(28, 20, 9)}}, backend=emulated)
    with pytest.raises(InputError, match="Even one frame at a time needs"):
        scored(emulated, 3)
