"""The order of files that are numbered in their names."""

import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

from ...errors import InputError
from ...sequence import PrivateNote


def name_parts(file: Path) -> list[str | int]:
    """Text and numbers in turn, so that frame9 comes before frame10."""
    return [
        int(part) if place % 2 else part
        for place, part in enumerate(re.split(r"(\d+)", file.stem.casefold()))
    ]


def check_order(files: list[Path]) -> tuple[str, ...]:
    """Refuse sorted files whose order is unclear, and return notes on which file is which frame.

    A stray picture or a second series would shift frames from their tracings.
    """
    names = [name_parts(file) for file in files]
    for (one, name), (other, next_name) in pairwise(zip(files, names, strict=True)):
        if name == next_name:
            raise InputError(f"{one.name} and {other.name} have the same place in the sequence. Remove one.")
    patterns = [tuple(name[::2]) for name in names]
    usual, count = Counter(patterns).most_common(1)[0]
    if 1 < count < len(files):
        stray = next(file for file, pattern in zip(files, patterns, strict=True) if pattern != usual)
        raise InputError(
            f"{stray.name} is not named like {files[patterns.index(usual)].name} and the other frames, "
            "so its place in the sequence is unclear. Move it out of the folder, or rename it."
        )
    notes: list[str] = [
        PrivateNote(f"Frame 0 is {files[0].name}, and frame {len(files) - 1} is {files[-1].name}.")
    ]
    if count > 1:
        columns = zip(*(map(int, name[1::2]) for name in names), strict=True)
        steps = ([after - before for before, after in pairwise(column)] for column in columns)
        if (running := next((column for column in steps if min(column) > 0), None)) is None:
            raise InputError(
                f"No one number runs through the names {files[0].name} to {files[-1].name}, so they may mix "
                "series or channels. Keep one series in the folder, numbered with whole numbers."
            )
        if max(running) > min(running):
            gap = next(place for place, step in enumerate(running) if step > min(running))
            notes.append(jump_note(gap))
    return tuple(notes)


def jump_note(frame: int) -> str:
    return f"The files' numbers jump after frame {frame}. Frames are counted as if none were missing."
