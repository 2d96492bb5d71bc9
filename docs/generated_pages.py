"""A MkDocs hook. It adds the pages that are not files in this folder, so that nothing is written twice."""

import re
from pathlib import Path

from mkdocs.structure.files import File
from typer.main import get_command
from typer.testing import CliRunner

from stdsnake_gpu.cli import app

ROOT = Path(__file__).parents[1]


def on_files(files, config):
    pages = {
        "index.md": from_the_root("README.md"),
        "changelog.md": from_the_root("CHANGELOG.md"),
        "commands.md": commands(),
    }
    for name, text in pages.items():
        files.append(File.generated(config, name, content=text))
    return files


def from_the_root(name: str) -> str:
    """A page from the repository's root, with its links made relative to this folder."""
    return re.sub(r"\]\(docs/", "](", (ROOT / name).read_text("utf-8")).replace(
        "CHANGELOG.md", "changelog.md"
    )


def commands() -> str:
    """The help text of every command."""
    page = "# Commands\n\nThis page is generated from what `stdsnake COMMAND --help` prints.\n"
    for name in get_command(app).commands:
        shown = CliRunner().invoke(app, [name, "--help"], prog_name="stdsnake", catch_exceptions=False)
        page += f"\n## `stdsnake {name}`\n\n```text\n{shown.output}```\n"
    return page
