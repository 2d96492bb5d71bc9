"""`python -m benchmarks.card`, with the emulator for a card."""

import re

import pytest

from benchmarks.card import __main__ as command
from benchmarks.card import sections


def test_the_limits_add_up_to_less_than_ten_minutes():
    assert sum(command.SECTIONS.values()) < 600
    assert all(callable(getattr(sections, name)) for name in command.SECTIONS)


@pytest.mark.parametrize(
    ("section", "row"),
    [
        ("pullback", "Built-in model, frames on the card"), ("profile", "`run_network`"),
        ("bank", "cupyx.scipy.ndimage"), ("snakes", "One tracing"), ("agreement", "`pardo2003`"),
        ("training", "On the card"),
    ],
)  # fmt: skip
def test_each_section_prints_its_figures(emulated, capsys, section, row):
    getattr(sections, section)(sections.Trial.tiny(emulated))
    assert re.search(rf"^\| {row}( \| [\d,.]+)+ \|$", capsys.readouterr().out, re.MULTILINE)


@pytest.mark.usefixtures("emulated")
def test_the_page_names_the_card_and_keeps_its_figures_if_a_section_hangs(tmp_path, monkeypatch):
    run_section, page = command.run_section, tmp_path / "card.md"
    monkeypatch.setattr(
        command,
        "run_section",
        lambda name, _, emulate: run_section(name, 0.01 if name == "bank" else 300, emulate),
    )
    assert command.main(["--emulate", "--only", "bank", "machine", "--out", str(page)]) == 1
    assert re.search(
        "say nothing about a card.*an emulated card.*Failed: bank", page.read_text("utf-8"), re.DOTALL
    )


def test_without_a_card_it_says_why_and_writes_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert command.main(["--out", str(tmp_path / "card.md")]) == 1
    assert "STDSNAKE_BACKEND is cuda, but" in capsys.readouterr().out
    assert not list(tmp_path.iterdir())
