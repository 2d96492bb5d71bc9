"""The engine's messages in the page's terms, which has outlines and dialogs where the command has options."""

import re

REWORDINGS = {
    r"^Seed (?=['\"])": "The outline of ",
    r"\bseed (?=['\"])": "",
    r"^Seeds must hold": "There can be",
    r"List its points in order round the border\.": "Move or remove a point there.",
    r" Points are in pixels\.": "",
    r"\bUse --to ": "Export as ",
    r" --to ": " ",
    r"with --(?:pixel-mm|fps)\b": "under Calibration",
    r"--fps gives the true one": "Enter the true one under Calibration",
}


def reworded(message: str) -> str:
    for pattern, words in REWORDINGS.items():
        message = re.sub(pattern, words, message)
    return message
