"""A model: what has been learnt of a kind of pullback, and its file.

The file is a NumPy archive of plain arrays, so opening one runs no code. It states its own
architecture, so it outlives any change to the built-in design.
"""

import hashlib
import io
import json
import os
import re
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path
from typing import IO, TypeAlias

import numpy as np

from ..backends import Backend, CpuBackend
from ..core.errors import InputError
from ..core.sequence import KindName
from ..core.structures import HEART, VESSEL
from . import hearts
from .architecture import Architecture, Weights
from .network import Network
from .onnx_graph import onnx_bytes
from .quantisation import Ranges, check_ranges
from .range_finding import calibrate
from .unet import FORMAT_1

FORMAT = 2
BUILT_IN = "built-in"
KINDS: tuple[KindName, ...] = "ivus", "oct"  # of pullback
# Of the built-in models. Every edition stays, so that a trial can finish on the one that it began with.
EDITIONS = {"ivus": 2, "oct": 2, "heart": 1}
STRUCTURES = VESSEL  # that a model finds on every frame, and that a lab can teach it
ALWAYS_SHOWN = {"ivus": VESSEL, "oct": ("lumen",)}  # light reaches the EEM only where the wall is thin
# A file holds no other name, since one that a user chose may identify someone.
BORDERS = *STRUCTURES, "stent", "calcium", "calcium's back", "cap"
MAX_BYTES = 16 << 20


@dataclass(frozen=True, eq=False)
class Model:
    """What the borders of a kind of pullback, or of a heart, look like. `stdsnake_gpu.learn` makes one.

    Attributes
    ----------
    kind : str
        "ivus", "oct" or "heart".
    borders : tuple of str
        What the network scores, in order. A pullback's first is the catheter's edge.
    structures : tuple of str
        The borders that it has learnt, which are those that `track` returns.
    held_out_error_px : {structure: float}
        The mean distance from the tracings of cases that were left out of learning. Empty if none was.
    scales : {structure: float}
        A factor on each border's distance from the catheter. Only a follow-up's model has them.
    baseline_hash : str
        That of the model which read a follow-up's baseline, and which the scales make it agree with.
    ranges : {layer: array}, optional
        The greatest activation of each channel. A model that has them runs in 8-bit integers.
    """

    kind: KindName
    borders: tuple[str, ...]
    structures: tuple[str, ...]
    architecture: Architecture = field(repr=False)
    weights: Weights = field(repr=False)
    held_out_error_px: dict[str, float] = field(default_factory=dict)
    scales: dict[str, float] = field(default_factory=dict)
    ranges: Ranges | None = field(default=None, repr=False)
    baseline_hash: str = field(default="", repr=False)

    @classmethod
    def of(
        cls,
        kind: KindName,
        borders: Iterable[str],
        structures: Iterable[str],
        architecture: Architecture,
        weights: Weights,
        ranges: Ranges | None = None,
    ) -> "Model":
        """With the weights rounded as a file holds them, so that saving changes no contour."""
        rounded = {
            name: weights[name].astype(np.float16).astype(np.float32) for name, *_ in architecture.layers
        }
        return cls(kind, tuple(borders), tuple(structures), architecture, rounded, ranges=ranges)

    def quantised(self, batches: list[np.ndarray]) -> "Model":
        """The same model in 8 bits, from batches of `Network.inputs`: hundreds of frames of all sorts."""
        net = Network(CpuBackend("quantising"), self.architecture, self.weights)
        made = self.of(self.kind, self.borders, self.structures, self.architecture, *calibrate(net, batches))
        return replace(self, weights=made.weights, ranges=made.ranges)

    def network(self, backend: Backend, *, is_negative: bool = False) -> Network:
        return Network(backend, self.architecture, self.weights, self.ranges, is_negative=is_negative)

    @property
    def other_borders(self) -> tuple[str, ...]:
        """Those that only some frames and rays have. They come last."""
        whole = *self.structures, *ALWAYS_SHOWN[self.kind]
        return tuple(name for name in self.borders[1:] if name not in whole)

    @property
    def whole_rows(self) -> range:
        """Of the borders between the catheter and the other borders, which every frame has all round."""
        return range(1, len(self.borders) - len(self.other_borders))

    @cached_property
    def hash(self) -> str:
        """The SHA-256 of all that decides its contours. A result records it."""
        digest = hashlib.sha256(repr((self.kind, self.borders, self.structures)).encode())
        if self.architecture != FORMAT_1:  # results record the hashes of files that state none
            digest.update(self.architecture.to_json().encode())
        for layer in self.architecture.layers:
            digest.update(self.weights[layer.name].astype("<f4").tobytes())
        for _, values in sorted((self.ranges or {}).items()):
            digest.update(values.astype("<f4").tobytes())
        for name in sorted(self.scales):
            digest.update(repr((name, self.scales[name])).encode())
        return digest.hexdigest()

    def to_bytes(self) -> bytes:
        """The contents of its file."""
        archive = io.BytesIO()
        errors = [self.held_out_error_px.get(name, np.nan) for name in self.structures]
        described = {
            "format": FORMAT,
            "kind": self.kind,
            "borders": self.borders,
            "structures": self.structures,
            "architecture": self.architecture.to_json(),
            "scales": [self.scales.get(name, np.nan) for name in self.structures],
            "baseline_hash": self.baseline_hash,
        }
        arrays = {name: np.array(value) for name, value in described.items()} | {"held_out": np.array(errors)}
        arrays |= {f"layer_{name}": weights.astype("<f2") for name, weights in self.weights.items()}
        arrays |= {f"range_{name}": values.astype("<f4") for name, values in (self.ranges or {}).items()}
        np.savez(archive, **arrays)  # type: ignore[arg-type]
        return archive.getvalue()

    def to_onnx(self) -> bytes:
        """The contents of an ONNX file of its network, in floats. It needs the `onnx` extra."""
        notes = {"kind": self.kind, "borders": json.dumps(self.borders), "hash": self.hash}
        notes["architecture"] = self.architecture.to_json()
        return onnx_bytes(self.architecture, self.weights, len(self.borders), notes)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model's file, whole or not at all."""
        path = Path(path)
        draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
        try:
            draft.write_bytes(self.to_bytes())
            draft.replace(path)
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}.") from None
        finally:
            if draft.exists():
                draft.unlink()

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        """Open a model's file."""
        try:
            with Path(path).open("rb") as file:
                return _read(file)
        except OSError as error:
            raise InputError(f"The model {path} cannot be read: {error.strerror or error}.") from None
        except _NewerFormat as number:
            raise InputError(
                f"The model {path} has format {number}, but this version reads up to format {FORMAT}. "
                "Upgrade stdsnake."
            ) from None
        except (zipfile.BadZipFile, EOFError, LookupError, RecursionError, TypeError, ValueError):
            raise InputError(f"{path} is not a model of stdsnake, or is damaged.") from None


ModelLike: TypeAlias = Model | str | os.PathLike[str]


def built_in(kind: str, edition: int | None = None) -> Model:
    """By default, the newest."""
    return _shipped(f"{kind}-{edition or EDITIONS[kind]}.npz")


def edition_with(model_hash: str, kind: str) -> int | None:
    """The edition that has a hash, or the start of one, if there is such an edition."""
    editions = range(EDITIONS.get(kind, 0), 0, -1) if model_hash else ()
    return next((number for number in editions if built_in(kind, number).hash.startswith(model_hash)), None)


def names_built_in(model: object) -> bool:
    """Whether this is "built-in" or an edition's name, such as "built-in-1", and so no path."""
    return isinstance(model, str) and bool(re.fullmatch(rf"{BUILT_IN}(-[0-9]{{1,6}})?", model, re.IGNORECASE))


def edition_named(model: object) -> int | None:
    number = str(model)[len(BUILT_IN) + 1 :] if names_built_in(model) else ""
    return int(number) if number else None


@cache
def _shipped(name: str) -> Model:
    with (files(__package__) / name).open("rb") as file:
        return _read(file)


def resolve(model: ModelLike, kind: str, edition_in_use: int | None = None) -> Model:
    """The model that a user names, for a kind of sequence: a Model, an edition's name or a file's path.

    Plain "built-in" is the edition in use, so that no upgrade changes it, or else the newest.
    """
    if kind not in EDITIONS:
        raise InputError(f"Models are for pullbacks and hearts, but the kind is {kind}.")
    if not isinstance(model, Model | str | os.PathLike):
        raise InputError(f"The model must be a Model, {BUILT_IN!r} or a path, got a {type(model).__name__}.")
    if names_built_in(model):
        if (edition := edition_named(model)) is not None and not 1 <= edition <= EDITIONS[kind]:
            known = ", ".join(f"{BUILT_IN}-{number}" for number in range(1, EDITIONS[kind] + 1))
            raise InputError(f"This version has no {model} for {kind}. It has: {known}.", setting="model")
        model = built_in(kind, edition or edition_in_use)
    elif not isinstance(model, Model):
        model = Model.load(model)
    if model.kind != kind:
        cases = f"{model.kind} pullbacks" if model.kind in KINDS else "hearts"
        raise InputError(f"The model is for {cases}, but the kind is {kind}.", setting="kind")
    return model


class _NewerFormat(Exception):
    pass


def _read(file: IO[bytes]) -> Model:
    if sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > MAX_BYTES:
        raise ValueError("too large")
    file.seek(0)
    with np.load(file, allow_pickle=False) as arrays:
        if (number := int(arrays["format"])) not in (1, FORMAT):
            raise _NewerFormat(number)
        architecture = FORMAT_1 if number == 1 else Architecture.from_json(str(arrays["architecture"]))
        kind, borders, structures = (arrays[name].tolist() for name in ("kind", "borders", "structures"))
        stored = {layer.name: arrays[f"layer_{layer.name}"] for layer in architecture.layers}
        ranges = {
            name.removeprefix("range_"): arrays[name].astype(np.float32)
            for name in arrays
            if name.startswith("range_")
        }
        if ranges:
            check_ranges(architecture, ranges)
        model = Model.of(kind, borders, structures, architecture, stored, ranges or None)
        model = replace(model, baseline_hash=str(arrays.get("baseline_hash", "")))
        errors = dict(zip(structures, arrays["held_out"].astype(float).tolist(), strict=True))
        scales = arrays["scales"].astype(float).tolist() if "scales" in arrays else []
    model.scales.update({name: s for name, s in zip(structures, scales, strict=False) if 0 < s < np.inf})
    model.held_out_error_px.update({name: error for name, error in errors.items() if np.isfinite(error)})
    of_hearts = model.borders, model.structures, architecture.findings, architecture.grid.n_frames
    is_of_hearts = kind == "heart" and of_hearts == (hearts.BORDERS, HEART, hearts.FINDINGS, 1)
    is_of_pullbacks = kind in KINDS and structures and set(structures) <= set(borders[1:]) <= set(BORDERS)
    if not (is_of_hearts or is_of_pullbacks):
        raise ValueError("unknown kind or structures")
    for layer, weights in zip(architecture.layers, model.weights.values(), strict=True):
        if weights.shape != architecture.weight_shape(layer, len(borders)) or not np.isfinite(weights).all():
            raise ValueError(f"layer {layer.name}")
    return model
