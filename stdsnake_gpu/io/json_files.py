"""JSON files, and a result as `contours.json`. Writing one needs orjson, and reading one pydantic."""

import json
import operator
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import MISSING, Field, fields, is_dataclass, replace
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..core.errors import InputError
from ..core.file_system import patiently
from ..engine.job import Catheter
from ..geometry.arcs import Arc
from ..kinds import KINDS
from ..models.model import Model
from ..models.predictions import Predictions
from ..results.record import BY_FRAME, Record, Source
from ..results.upgrading import Calcium, with_calcium, with_causes

RESULT, MODEL = "contours.json", "model.npz"  # the second holds a lab's model, or its predictions
FORMAT = 3  # it has added optional keys, and holds calcium among the `arcs`
MAX_BYTES = 1 << 30
# These keys are always written. Every other one is left out while it has its default.
ALWAYS_WRITTEN = frozenset({
    "tracings", "clicks", "replaced", "decisions", "flags", "confidence", "contours", "origin", "reader",
    "time", "exclusions", "segments", "landmarks", "point", "ends", "first", "last", "catheter",
    "random_seed", "calibration", "pixel_mm", "fps", "pullback_mm_s", "end_diastolic", "frames_per_beat",
})  # fmt: skip
FRAMES_PER_BLOCK = 64  # which are encoded in one call, and again if one of them changes
_LONG = "origins", "tracings", "replaced", "arcs", *BY_FRAME  # the parts that grow with the run
_DECIMALS = {part.name: part.metadata.get("decimals") for part in fields(Record)}


class _Block(NamedTuple):
    """Neighbouring entries of a long part, and their JSON without the brackets."""

    values: tuple[Any, ...]
    text: bytes


EncodedBlocks: TypeAlias = dict[tuple[Any, ...], _Block]  # by the part, the structure and the frames
Pieces: TypeAlias = list[bytes]  # of JSON, which are joined only once, since they make many megabytes


def plain(value: Any) -> Any:
    """A part of a result in the types that orjson writes, with the keys that `contours.json` has."""
    if isinstance(value, Arc):
        return [value.start, value.width, *map(list, filter(None, (value.radii, value.back)))]
    if is_dataclass(value):
        return {part.name: plain(getattr(value, part.name)) for part in _written_fields(value)}
    if isinstance(value, Catheter):
        return value._asdict()
    if isinstance(value, dict):
        return {key: plain(entry) for key, entry in value.items()}
    if isinstance(value, list) and value and (is_dataclass(value[0]) or isinstance(value[0], Arc)):
        return [plain(entry) for entry in value]
    return value


def json_bytes(document: Any) -> bytes:
    import orjson

    options = orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_UTC_Z
    return orjson.dumps(document, option=options)


def result_bytes(result: Record, blocks: EncodedBlocks | None = None) -> bytes:
    """`blocks` keeps what was encoded from one call to the next, which makes saving an edit quick.

    Edits share what they leave alone, so a block of the same objects has the same text.
    """
    blocks = {} if blocks is None else blocks
    known = blocks.copy()
    blocks.clear()

    def entries(part: str, name: str, by_number: dict[int, Any], is_list: bool = False) -> Iterator[Pieces]:
        for _, group in groupby(by_number, lambda number: number // FRAMES_PER_BLOCK):
            numbers = tuple(group)
            key, values = (part, name, numbers), tuple(map(by_number.get, numbers))
            block = known.get(key)
            if not (block and all(map(operator.is_, block.values, values))):
                stored = [_stored(value, _DECIMALS.get(part)) for value in values]
                text = json_bytes(stored if is_list else dict(zip(numbers, stored, strict=True)))
                block = _Block(values, text[1:-1])
            blocks[key] = block
            yield [block.text]

    def encoded(part: str, value: Any) -> Pieces:
        if part not in _LONG:
            return [json_bytes(_stored(value))]
        if part == "replaced":
            return _enclosed(b"[", entries(part, "", dict(enumerate(value)), is_list=True), b"]")
        return _object({name: _enclosed(b"{", entries(part, name, of), b"}") for name, of in value.items()})

    parts = {"format": FORMAT, "origins": {name: result.origins(name) for name in result.contours}}
    parts |= {part.name: getattr(result, part.name) for part in _written_fields(result)}
    in_order = sorted(parts, key=_LONG.__contains__)  # the short ones first, for someone who opens the file
    return b"".join([*_object({part: encoded(part, parts[part]) for part in in_order}), b"\n"])


def _object(members: dict[str, Pieces]) -> Pieces:
    return _enclosed(b"{", ([json_bytes(key), b":", *value] for key, value in members.items()), b"}")


def _enclosed(opening: bytes, items: Iterable[Pieces], closing: bytes) -> Pieces:
    return [opening, *[piece for item in items for piece in (b",", *item)][1:], closing]


def _stored(value: Any, decimals: int | None = None) -> Any:
    """A value as `plain` gives it, but rounded."""
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return round(value, decimals) if decimals else value
    if isinstance(value, np.ndarray):
        return np.ascontiguousarray(value).round(decimals)  # type: ignore[arg-type]
    if isinstance(value, list | tuple) and not isinstance(value, Arc):
        return [_stored(entry, decimals) for entry in value]
    if isinstance(value, dict):
        return {key: _stored(entry, decimals) for key, entry in value.items()}
    return plain(value)


def _written_fields(instance: Any) -> list[Field]:
    def is_unstated(part: Field) -> bool:
        value = getattr(instance, part.name)
        if isinstance(value, dict):
            return all(entry == {} for entry in value.values())
        return value == (part.default if part.default_factory is MISSING else part.default_factory())

    stored = (part for part in fields(instance) if "in_memory" not in part.metadata)
    return [part for part in stored if part.name in ALWAYS_WRITTEN or not is_unstated(part)]


def read_result(path: Path, source: Source | None = None) -> Record:
    """A stored result. Given a `source`, one that was made from another input is refused."""
    return as_record(path, parsed(path), source)


def parsed(path: Path) -> Any:
    def without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(mapping := dict(pairs)) < len(pairs):
            raise ValueError(
                f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} appears twice"
            )
        return mapping

    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES >> 30} GB")
        return json.loads(patiently(path.read_bytes), object_pairs_hook=without_duplicates)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as JSON: {error}.") from None


def is_result(document: Any) -> bool:
    return isinstance(document, dict) and "format" in document and not isinstance(document["format"], dict)


def as_record(path: Path, document: Any, source: Source | None) -> Record:
    if not is_result(document):
        raise InputError(f"{path} is not a result of stdsnake: it has no format number.")
    if (number := document.pop("format")) not in range(1, FORMAT + 1):
        raise InputError(
            f"{path} has format {number!r}, but this version reads formats up to {FORMAT}. Upgrade stdsnake."
        )
    origins = validated(dict[str, dict[int, str]], document.pop("origins", {}), f"{path}, in `origins`,")
    calcium = validated(Calcium | None, document.pop("calcium", None), f"{path}, in `calcium`,")
    result: Record = validated(Record, document, str(path))
    result = with_calcium(result, calcium) if calcium else result
    if number < 3:
        result = replace(result, decisions=with_causes(result.decisions, KINDS[result.kind].has_phases))
    if (KINDS[result.kind].has_phases) != bool(slices := result.settings.slices) or result.source.frames % (
        slices or 1
    ):
        raise InputError(f"{path} is damaged: its kind, its slices and its frames disagree.")
    for name, contours in result.contours.items():
        if contours.keys() - result.confidence.get(name, {}).keys():
            raise InputError(f"{path} is damaged: a contour of {name!r} has no confidence.")
    for name, by_frame in origins.items():
        for frame, origin in by_frame.items():
            if origin != "tracked" and frame not in result.tracings.get(name, {}):
                raise InputError(
                    f"{path} marks frame {frame} of {name!r} as {origin}, but has no entry for it in "
                    "`tracings`."
                )
    if source and result.source != source:
        raise InputError(
            f"{path} was made from another input ({result.source}), not from this one ({source})."
        )
    if (used := result.settings.model) and not used.built_in and path.with_name(MODEL).exists():
        if used.external:
            predictions = Predictions.load(path.with_name(MODEL))
            return replace(result, predictions=predictions if predictions.hash == used.hash else None)
        model = Model.load(path.with_name(MODEL))
        return replace(result, model=model if model.hash == used.hash else None)
    return result


def validated(kind: Any, document: Any, label: str) -> Any:
    """Parsed JSON as an instance of a dataclass, or an error that says where it is damaged."""
    from pydantic import ValidationError

    try:
        return _adapter(kind).validate_python(document)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "its top level"
        reason = str(first.get("ctx", {}).get("error", first["msg"])).rstrip(".")
        if first["type"] == "unexpected_keyword_argument":
            reason = "this version knows no such key"
        raise InputError(f"{label} is damaged at {place}: {reason}.") from None


@cache
def _adapter(kind: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)
