"""Tests and times the CUDA back end on this machine's card, and writes the figures to a page.

It runs from a bare checkout, on phantoms, and ends within ten minutes. Each section is a process with a
time limit, so a fault or a hang in one leaves the others' figures. The exit status is 1 if any failed.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
# The functions of sections.py in the page's order, with their limits in seconds, which add up to 590.
SECTIONS = {
    "machine": 20, "suite": 250, "check": 80, "pullback": 60, "profile": 30, "bank": 30, "snakes": 40,
    "agreement": 40, "training": 40,
}  # fmt: skip
INTRODUCTION = """# Figures on a card

`python -m benchmarks.card` wrote this page. It uses phantoms, and a time is the best of three runs with \
the kernels compiled. [Architecture](architecture.md#on-a-card) says how the back end works."""
EMULATED = "**These come from the emulator, on tiny inputs. Its times say nothing about a card.**"


def main(arguments=None):
    parser = argparse.ArgumentParser("python -m benchmarks.card", description=__doc__)
    parser.add_argument("--out", type=Path, help="the page; docs/card.md unless the card is emulated")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS, help="run these sections")
    parser.add_argument("--emulate", action="store_true", help="try the command itself, with no card")
    options = parser.parse_args(arguments)
    page = options.out or ROOT / (".benchmarks" if options.emulate else "docs") / "card.md"
    parts, failed, spare_s = [INTRODUCTION, *[EMULATED] * options.emulate], [], 0.0
    for name in (name for name in SECTIONS if name in options.only):
        began, limit_s = time.monotonic(), SECTIONS[name] + spare_s
        text, passed = run_section(name, limit_s, options.emulate)
        spare_s = limit_s - (time.monotonic() - began)
        print(text, end="\n\n", flush=True)
        if name == "machine" and not passed:
            return 1  # there is no card, so an earlier page stays
        parts.append(text)
        failed += [name] * (not passed)
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_text("\n\n".join(parts) + "\n", "utf-8")
    print(f"Wrote {page}." + f" Failed: {', '.join(failed)}." * bool(failed))
    return int(bool(failed))


def run_section(name, limit_s, emulate):
    """Its Markdown, and whether it passed."""
    command = [sys.executable, "-m", "benchmarks.card.sections", name, str(limit_s), *["emulate"] * emulate]
    settings = {
        "STDSNAKE_BACKEND": "cpu" if emulate else "cuda",
        "OPENBLAS_NUM_THREADS": "1",
        "PYTHONUTF8": "1",
    }
    try:
        done = subprocess.run(
            command,
            cwd=ROOT,
            env=os.environ | settings,
            capture_output=True,
            encoding="utf-8",
            timeout=limit_s,
        )
    except subprocess.TimeoutExpired:
        return f"## Failed: {name}\n\nIt did not end within {limit_s:.0f} s.", False
    if done.returncode:
        cause = "\n".join(done.stderr.splitlines()[-12:])
        return f"{done.stdout}\n## Failed: {name}\n\n```text\n{cause}\n```".strip(), False
    return done.stdout.strip(), True


if __name__ == "__main__":
    sys.exit(main())
