"""Which structures to take from a file, on which frames, and what to call them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

from ...errors import InputError
from ...results import Result
from ...results.changes import BY_STRUCTURE
from ...structures import plain_name

_FRAMES = re.compile(r"(.+)@\s*(\d{1,9}(?:-\d{1,9})?(?:\s*,\s*\d{1,9}(?:-\d{1,9})?)*)\s*")
_NAMES_SHOWN = 40
Entry = TypeVar("Entry")


class NotThere(InputError):
    """A file lacks what was asked for, which another file of its folder may have."""


@dataclass(frozen=True)
class Pick:
    parts: tuple[str, ...]  # the file's structures that make it up
    name: str
    frames: tuple[range, ...] = ()  # none means all

    def __contains__(self, frame: int) -> bool:
        return not self.frames or any(frame in run for run in self.frames)

    def only_frame(self, count: int | None) -> int:
        """Where a tracing goes that does not say, in an input of `count` frames."""
        if sum(map(len, self.frames)) == 1:
            return self.frames[0][0]
        if count in (None, 1):
            return 0
        raise InputError(
            f"It does not say which frame {self.parts[0]!r} is on.",
            hint=f"State it, counted from 0, as in --structure '{self.parts[0]}@{count // 2}'.",
        )


def choose(texts: Iterable[str], names: Iterable[str], aliases: dict[str, str] | None = None) -> list[Pick]:
    """Each text is OLD[+OLD][=NEW][@FRAMES], where OLD is one of the names or aliases. None takes all."""
    names = list(names)
    known = (aliases or {}) | {plain_name(name): name for name in names}
    picks = [_pick(text, known, names) for text in texts] or [Pick((name,), name) for name in names]
    taken: set[str] = set()
    for pick in picks:
        if pick.name in taken:
            raise InputError(f"Two structures would be called {pick.name!r}. Rename one with OLD=NEW.")
        taken.add(pick.name)
    return picks


def picked(entries: dict[str, dict[int, Entry]], picks: list[Pick]) -> dict[str, dict[int, Entry]]:
    """Of {structure: {frame: anything}}, what the picks take, under their names."""
    return {
        pick.name: {frame: entry for frame, entry in entries[pick.parts[0]].items() if frame in pick}
        for pick in picks
        if single_part(pick) in entries
    }


def picked_result(result: Result, picks: list[Pick]) -> Result:
    names = {plain_name(single_part(pick)): pick.name for pick in picks}
    exclusions = [
        replace(own, structure=names[plain_name(own.structure)])
        for own in result.decisions.exclusions
        if plain_name(own.structure) in names
    ]
    ends = {
        names[plain_name(name)]: own
        for name, own in result.decisions.ends.items()
        if plain_name(name) in names
    }
    roles = {
        pick.name: result.role(pick.parts[0]) for pick in picks if pick.parts[0] in result.decisions.roles
    }
    parts = {part: picked(getattr(result, part), picks) for part in BY_STRUCTURE}
    decisions = replace(result.decisions, exclusions=exclusions, ends=ends, roles=roles)
    return replace(result, **parts, decisions=decisions)


def single_part(pick: Pick) -> str:
    if len(pick.parts) > 1:
        raise InputError("It holds outlines, and only the labels of a mask can be joined with +.")
    return pick.parts[0]


def _pick(text: str, known: dict[str, str], names: list[str]) -> Pick:
    frames: tuple[range, ...] = ()
    if plain_name(text) not in known and (match := _FRAMES.fullmatch(text)):
        runs = [sorted(map(int, run.split("-"))) for run in match[2].split(",")]
        text, frames = match[1], tuple(range(run[0], run[-1] + 1) for run in runs)
    # A name may itself hold = or +, so the longest reading that fits is taken.
    for end in [len(text), *(place for place in reversed(range(len(text))) if text[place] == "=")]:
        old = plain_name(text[:end])
        parts = [old] if old in known else [part.strip() for part in old.split("+")]
        if all(part in known for part in parts):
            found = tuple(known[part] for part in parts)
            return Pick(found, text[end + 1 :].strip() or "+".join(found), frames)
    if (new := plain_name(text.partition("=")[2])) in map(plain_name, names):  # it has the new name already
        return Pick((known[new],), text.partition("=")[2].strip(), frames)
    shown = ", ".join(map(repr, names[:_NAMES_SHOWN])) + (" and more" if len(names) > _NAMES_SHOWN else "")
    raise NotThere(f"It has no structure {text!r}. It has {shown}.")
