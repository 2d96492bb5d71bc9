"""Runs a lab's own network, which is a Python function or an ONNX file, and outlines what it finds."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeAlias, TypeGuard

import numpy as np

from ..core.arrays import to_numpy
from ..core.errors import InputError
from ..core.structures import plain_name
from ..core.threads import thread_count
from ..geometry import masks
from ..geometry.shape import Contours
from .predictions import Predictions

Segmenter: TypeAlias = Callable[[np.ndarray], Mapping[str, Any]]

FUNCTION_PIXELS = 1 << 26  # in one call: a whole stack of usual size, and 256 MB for each structure's floats
ONNX_PIXELS = 1 << 19  # in one call; a U-Net's activations take hundreds of bytes for each
ROUNDING = 1e-3  # by which a probability in half precision may pass 0 or 1
LIKELY = 0.75  # confidence is the area with this probability, over the area with 1 less this
BACKGROUND = "background"  # an output of this name is no structure
_INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(double)": np.float64}


def is_onnx(model: Any) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(model, str | os.PathLike) and Path(model).suffix.lower() == ".onnx"


class OnnxSegmenter:
    """An ONNX file as a function. Only ONNX Runtime's own operators run, and no other file is read."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        try:
            contents = Path(path).read_bytes()
        except OSError as error:
            raise InputError(f"The model {path} cannot be read: {error.strerror}.") from None
        self.hash, self._session = hashlib.sha256(contents).hexdigest(), _session(path, contents)
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) not in (3, 4) or inputs[0].type not in _INPUT_TYPES:
            found = ", ".join(f"{one.name!r}, a {one.type} of the shape {one.shape}" for one in inputs)
            raise InputError(
                f"The model {path} must take one input of floats, as (n, 1, height, width), "
                f"but takes {found or 'none'}."
            )
        self._input = inputs[0]
        listed = self._session.get_modelmeta().custom_metadata_map.get("structures")
        self._channels = [name.strip() for name in listed.split(",")] if listed else None
        if self._channels and len(set(self._channels)) < len(self._channels):
            raise InputError(f"The model {path} gives two channels one name: {listed}.")

    def frames_at_once(self, size: tuple[int, int]) -> int:
        return _fixed(self._input.shape[0]) or max(1, ONNX_PIXELS // (size[0] * size[1]))

    def __call__(self, frames: np.ndarray) -> dict[str, np.ndarray]:
        name, wanted, count = self._input.name, self._input.shape, len(frames)
        if any(_fixed(n) not in (None, size) for n, size in zip(wanted[-2:], frames.shape[1:], strict=True)):
            raise InputError(
                f"The model's input {name!r} has the shape {wanted}, but the frames are "
                f"{frames.shape[1]} high and {frames.shape[2]} wide.",
                hint="Export it with a dynamic height and width, or resize within the network.",
            )
        batch = frames[np.arange(_fixed(wanted[0]) or count) % count].astype(_INPUT_TYPES[self._input.type])
        if len(wanted) == 4:
            if (channels := _fixed(wanted[1]) or 1) not in (1, 3):
                raise InputError(f"The model's input {name!r} must have 1 or 3 channels, but is {wanted}.")
            batch = batch[:, None].repeat(channels, axis=1)
        try:
            values = self._session.run(None, {name: batch})
        except Exception as error:  # ONNX Runtime's errors share no other class
            raise InputError(
                f"The model fails on its input {name!r} of {batch.shape}: {error}",
                hint="If it needs sizes that it can halve, as a U-Net does, pad and crop within the network.",
            ) from None
        outputs = dict(zip((output.name for output in self._session.get_outputs()), values, strict=True))
        return {name: planes[:count] for name, planes in self._by_structure(outputs).items()}

    def _by_structure(self, outputs: dict[str, Any]) -> dict[str, np.ndarray]:
        outputs = {name: np.atleast_1d(value) for name, value in outputs.items()}
        if self._channels:
            name, value = next(iter(outputs.items()))
            if value.ndim != 4 or value.shape[1] != len(self._channels):
                raise InputError(
                    f"The model's output {name!r} has the shape {value.shape}, but its metadata names "
                    f"{len(self._channels)} channels: {', '.join(self._channels)}."
                )
            return dict(zip(self._channels, value.swapaxes(0, 1), strict=True))
        for name, value in outputs.items():
            if value.ndim == 4 and value.shape[1] > 1:
                raise InputError(
                    f"The model's output {name!r} has {value.shape[1]} channels, and nothing names them.",
                    hint="Give each structure an output of its name, or add the metadata 'structures', "
                    "such as 'background,lumen,eem'.",
                )
        return {name: value[:, 0] if value.ndim == 4 else value for name, value in outputs.items()}


def _fixed(length: int | str | None) -> int | None:
    """The length of an axis, unless it is dynamic."""
    return length if isinstance(length, int) else None


def _session(path: str | os.PathLike[str], contents: bytes) -> Any:
    try:
        import onnxruntime
    except ImportError:
        raise InputError('An ONNX model needs ONNX Runtime: pip install "stdsnake-gpu[onnx]".') from None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = thread_count(), 4  # we report its errors
    with tempfile.TemporaryDirectory() as empty:  # the hash would miss weights from another file
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", empty)
        try:
            return onnxruntime.InferenceSession(contents, options, providers=["CPUExecutionProvider"])
        except Exception as error:
            raise InputError(
                f"ONNX Runtime cannot open {path}: {error}",
                hint="It must use standard operators and hold its own weights: in PyTorch, export it with "
                "external_data=False.",
            ) from None


def predict(segmenter: Segmenter, frames: Any, progress: Callable[[float], None] | None) -> Predictions:
    """Outline each structure where its probability crosses one half, on all frames (n, height, width)."""
    count, height, width = frames.shape
    onnx = segmenter if isinstance(segmenter, OnnxSegmenter) else None
    at_once = onnx.frames_at_once((height, width)) if onnx else max(1, FUNCTION_PIXELS // (height * width))
    outlines: Contours = {}
    confidence: dict[str, dict[int, float]] = {}
    for first in range(0, count, at_once):
        batch = np.array(to_numpy(frames[first : first + at_once]))  # a copy, which the function may change
        found = _checked(segmenter(batch), batch.shape)
        if first and (missing := sorted(found.keys() ^ outlines.keys())):
            raise InputError(f"The model gives the output {missing[0]!r} for only some of the frames.")
        for name, planes in found.items():
            shapes, sure = outlines.setdefault(name, {}), confidence.setdefault(name, {})
            for frame, plane in enumerate(planes, first):
                is_mask = plane.dtype.kind != "f" or not ((plane > 0) & (plane < 1)).any()
                if shape := masks.trace(plane > 0.5 if is_mask else plane.astype(float) - 0.5):
                    shapes[frame] = shape
                    sure[frame] = float((plane > LIKELY).sum() / (plane > 1 - LIKELY).sum())
        if progress:
            progress(min((first + at_once) / count, 1.0))
    return Predictions.of("onnx" if onnx else "function", outlines, confidence, onnx.hash if onnx else None)


def _checked(outputs: Any, shape: tuple[int, ...]) -> dict[str, np.ndarray]:
    if not isinstance(outputs, Mapping) or not outputs:
        raise InputError(
            "The model must return a dict from each structure's name, such as 'lumen', to its probabilities, "
            f"but returned {'an empty one' if isinstance(outputs, Mapping) else type(outputs).__name__}."
        )
    checked: dict[str, np.ndarray] = {}
    for name, value in outputs.items():
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            raise InputError(f"Each of the model's outputs needs a name in plain text, got {name!r}.")
        if plain_name(name) in map(plain_name, checked):
            raise InputError(f"The model has two outputs that are named {name!r}, but for their spelling.")
        if plain_name(name) == BACKGROUND:
            continue
        planes = checked[name] = np.asarray(to_numpy(value))
        if planes.shape != shape or planes.dtype.kind not in "buif":
            raise InputError(
                f"The model's output {name!r} must be numbers in the shape of the frames that it was given, "
                f"{shape}, but is {planes.dtype} in the shape {planes.shape}."
            )
        least, most = float(planes.min()), float(planes.max())
        if not -ROUNDING <= least <= most <= 1 + ROUNDING:
            raise InputError(
                f"The model's output {name!r} must be probabilities from 0 to 1, but runs from {least:g} "
                f"to {most:g}.", hint="If those are logits, end the network with a sigmoid or a softmax.",
            )  # fmt: skip
    return checked
