"""Which structures to take from a file, on which frames, and what to call them."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

from ...core.errors import InputError
from ...core.structures import plain_name
from ...results import Record
from ...results.changes import BY_STRUCTURE

_FRAMES = re.compile(r"(.+)@\s*(\d{1,9}(?:-\d{1,9})?(?:\s*,\s*\d{1,9}(?:-\d{1,9})?)*)\s*")
_NAMES_SHOWN = 40
Entry = TypeVar("Entry")
ByStructure: TypeAlias = dict[str, dict[int, Entry]]  # and then by frame


class MissingStructure(InputError):
    """A file lacks what was asked for, which another file of its folder may have."""


@dataclass(frozen=True)
class Selection:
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
            hint=f'State it, counted from 0, as in --structure "{self.parts[0]}@{count // 2}".',
        )


def choose(
    texts: Iterable[str], names: Iterable[str], aliases: dict[str, str] | None = None
) -> list[Selection]:
    """Each text is OLD[+OLD][=NEW][@FRAMES], where OLD is one of the names or aliases. None takes all."""
    names = list(names)
    known = (aliases or {}) | {plain_name(name): name for name in names}
    selections = [_parse(text, known, names) for text in texts] or [Selection((old,), old) for old in names]
    for name, count in Counter(selection.name for selection in selections).items():
        if count > 1:
            raise InputError(f"Two structures would be called {name!r}. Rename one with OLD=NEW.")
    return selections


def is_typed(name: str, texts: Iterable[str]) -> bool:
    """Whether one of the texts asks for a structure by this name."""
    return any(re.match(rf"{re.escape(name)}\s*($|[=@+])", text, re.IGNORECASE) for text in texts)


def split_phase(texts: list[str], n_phases: int) -> tuple[list[str], int | None]:
    """For a heart, @N names the phase of all structures, and may stand alone. Returns the rest, and N."""
    parts = [text.rpartition("@") if "@" in text else (text, "", "") for text in texts]
    named = {phase.strip() for _, at, phase in parts if at}
    if len(named) > 1 or not all(
        phase.isdecimal() and len(phase) < 10 and int(phase) < n_phases for phase in named
    ):
        raise InputError(
            f"For a heart, @ names one phase from 0 to {n_phases - 1}, got {', '.join(sorted(named))}."
        )
    return [text for text, *_ in parts if text.strip()], int(named.pop()) if named else None


def selected(entries: ByStructure[Entry], selections: list[Selection]) -> ByStructure[Entry]:
    """What the selections take, under their names."""
    return {
        selection.name: {frame: entry for frame, entry in entries[old].items() if frame in selection}
        for selection in selections
        if (old := single_part(selection)) in entries
    }


def selected_result(result: Record, selections: list[Selection]) -> Record:
    names = {plain_name(single_part(selection)): selection.name for selection in selections}
    stated = result.decisions
    exclusions = [
        replace(exclusion, structure=new)
        for exclusion in stated.exclusions
        if (new := names.get(plain_name(exclusion.structure)))
    ]
    ends = {new: ends for old, ends in stated.ends.items() if (new := names.get(plain_name(old)))}
    roles = {new: role for old, role in stated.roles.items() if (new := names.get(plain_name(old)))}
    parts: dict[str, Any] = {part: selected(getattr(result, part), selections) for part in BY_STRUCTURE}
    return replace(result, **parts, decisions=replace(stated, exclusions=exclusions, ends=ends, roles=roles))


def single_part(selection: Selection) -> str:
    if len(selection.parts) > 1:
        raise InputError("It holds outlines, and only the labels of a mask can be joined with +.")
    return selection.parts[0]


def _parse(text: str, known: dict[str, str], names: list[str]) -> Selection:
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
            return Selection(found, text[end + 1 :].strip() or "+".join(found), frames)
    if (new := plain_name(text.partition("=")[2])) in map(plain_name, names):  # it has the new name already
        return Selection((known[new],), text.partition("=")[2].strip(), frames)
    shown = ", ".join(map(repr, names[:_NAMES_SHOWN])) + (" and more" if len(names) > _NAMES_SHOWN else "")
    raise MissingStructure(f"It has no structure {text!r}. It has {shown}.")
