"""Our JSON: the plain mapping of seeds, and `contours.json`."""

import json
from collections import Counter
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import orjson
from pydantic import ValidationError

from ..errors import InputError
from ..results.result import FORMAT, Result, Source, Tracing, Work

RESULT = "contours.json"
MAX_BYTES = 1 << 30
Texts: TypeAlias = dict[int, tuple[object, orjson.Fragment]]  # by id, which holding the object keeps unique


def read_result(path: Path, source: Source | None = None) -> Result:
    """A stored result. Given a `source`, one that was made from another input is refused."""
    return as_result(path, parsed(path), source)


def result_bytes(result: Result, texts: Texts | None = None) -> bytes:
    """`texts` keeps each outline's JSON from one call to the next, which makes saving an edit quick."""
    texts = {} if texts is None else texts
    known = texts.copy()
    texts.clear()

    def text(outline: np.ndarray | Tracing) -> orjson.Fragment:
        texts[id(outline)] = entry = known.get(id(outline)) or (outline, _outline_text(outline))
        return entry[1]

    def each(part: dict[str, dict[int, Any]]) -> dict[str, dict[int, orjson.Fragment]]:
        return {name: {frame: text(outline) for frame, outline in own.items()} for name, own in part.items()}

    parts = {"version", "backend", "source", "settings", "calibration"}
    described = result.model_dump(
        mode="json", include=parts | {part for part in ("flags", "gating") if getattr(result, part)}
    )
    document = {
        "format": FORMAT,
        **described,
        "tracings": each(result.tracings),
        "replaced": [text(own) for own in result.replaced],
        **result.model_dump(mode="json", include=Work.model_fields.keys() - {"tracings", "replaced"}),
        "origins": {name: {f: result.origin(name, f) for f in own} for name, own in result.contours.items()},
        "confidence": {
            name: {f: round(c, 3) for f, c in own.items()} for name, own in result.confidence.items()
        },
        "contours": each(result.contours),
    }
    return orjson.dumps(document, option=orjson.OPT_NON_STR_KEYS | orjson.OPT_APPEND_NEWLINE)


def _outline_text(outline: np.ndarray | Tracing) -> orjson.Fragment:
    plain = (
        outline.model_dump(mode="json")
        if isinstance(outline, Tracing)
        else np.ascontiguousarray(outline).round(2)
    )
    text = orjson.dumps(plain, option=orjson.OPT_SERIALIZE_NUMPY)
    return orjson.Fragment(bytes(memoryview(text)))  # a copy, without the room that orjson left for more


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
        return json.loads(path.read_bytes(), object_pairs_hook=without_duplicates)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as JSON: {error}.") from None


def is_result(document: Any) -> bool:
    return isinstance(document, dict) and "format" in document and not isinstance(document["format"], dict)


def as_result(path: Path, document: Any, source: Source | None) -> Result:
    if not is_result(document):
        raise InputError(f"{path} is not a result of stdsnake: it has no format number.")
    if (number := document.pop("format")) != FORMAT:
        raise InputError(
            f"{path} has format {number!r}, but this version reads format {FORMAT}. Upgrade stdsnake."
        )
    origins = document.pop("origins", {})
    try:
        result = Result.model_validate(document)
        for own in result.contours.values():
            own.update({frame: np.array(points, float).reshape(-1, 2) for frame, points in own.items()})
        untraced = [
            f"frame {frame} of {name!r} as {origin}"
            for name, own in origins.items()
            for frame, origin in own.items()
            if origin != "tracked" and int(frame) not in result.tracings.get(name, {})
        ]
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"{path} is damaged at {'.'.join(map(str, first['loc'])) or 'its top level'}: {first['msg']}."
        ) from None
    except (AttributeError, TypeError, ValueError):
        raise InputError(f"{path} is damaged: its contours or origins have the wrong shape.") from None
    if untraced:
        raise InputError(f"{path} marks {untraced[0]}, but has no entry for it in `tracings`.")
    if source and result.source != source:
        raise InputError(
            f"{path} was made from another input ({result.source}), not from this one ({source})."
        )
    return result
