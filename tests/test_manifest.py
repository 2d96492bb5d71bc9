"""A cohort's manifest, as people type it and spreadsheets save it."""

from pathlib import Path

import pytest

pytest.importorskip("jinja2")
pytest.importorskip("orjson")
pytest.importorskip("pydantic")

from stdsnake_gpu import InputError
from stdsnake_gpu.cli.batch import RowParser
from stdsnake_gpu.cli.track import request
from stdsnake_gpu.cohort import read_manifest

from .systems import not_on_windows

CLEAN = "id,input,seeds,pixel_mm,random_seed\né 1,scans/a.dcm,a.json,0.02,5\n007,b,b.json,,\n"


@pytest.fixture
def cases(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "cases.csv").write_bytes(text.encode(encoding))
        parser = RowParser(tmp_path / "out")
        rows, _ = read_manifest(tmp_path / "cases.csv", tmp_path / "out", parser.options)
        return {row.id: parser.case(row) for row in rows}

    return read


def test_paths_are_relative_to_the_manifest(cases, tmp_path):
    first, second = cases(CLEAN).values()
    assert (first.input_path, first.seeds_path) == (tmp_path / "scans/a.dcm", tmp_path / "a.json")
    assert (first.folder, second.folder) == (tmp_path / "out/é 1", tmp_path / "out/007")
    assert (first.options.calibration.pixel_mm, first.options.random_seed) == ((0.02, 0.02), 5)
    assert second.options.calibration.pixel_mm is None


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace("\n", "\r"), "cp1252"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        ("sep=;\n" + CLEAN.replace(",", ";").replace("0.02", "0,02"), "utf-8"),
        ("Our trial,,,,\n\n" + CLEAN + ",,,,\n\n", "utf-8"),
        (CLEAN.replace("id,input,seeds,pixel_mm,random_", 'ID, Input,"Seeds",Pixel mm,--random-'), "utf-8"),
        (CLEAN.replace("scans/", "scans\\").replace(",5", ",5.0").replace("é", "e\u0301"), "utf-8"),
        (CLEAN.replace("_seed\n", "_seed,arm\n").replace(",5\n", ",5,statin\n"), "utf-8"),
        (CLEAN + CLEAN.splitlines()[0], "utf-8"),
    ],
)  # fmt: skip
def test_it_reads_the_same_however_it_was_saved(cases, text, encoding):
    assert cases(text, encoding) == cases(CLEAN)


def test_every_option_of_track_is_a_column():
    options = set(request.__annotations__) - {"input_path", "seeds", "out", "return", "measured"}
    assert set(RowParser(Path("out")).options) == options | {"range"}


def test_flags_and_repeated_options(cases):
    text = "id,input,seeds,pictures,exclude,exclude2\na,-b,c,No,eem:1-2:branch; eem:4:wire,lumen:7:blood\n"
    decisions = cases(text)["a"].options.decisions
    assert decisions.analysis.pictures is False
    assert [(run.first, run.reason) for run in decisions.exclusions] == [
        (1, "branch"),
        (4, "wire"),
        (7, "blood"),
    ]


def test_a_no_break_space_is_a_space(cases):
    case = cases("id,input,seeds,exclude\na,b,c,eem:1-2:side\xa0branch\n")["a"]
    assert case.options.decisions.exclusions[0].reason == "side branch"


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("in,s,fast,,,", "--fps must be positive"),
        ("in,s,,maybe,,", "pictures must be yes or no"),
        ("in,s,,,ivus,cine", "2 different values for kind"),
        ("in,s,,,--help,", "--kind must be one of"),
    ],
)
def test_a_bad_row_is_one_bad_case(cases, cells, cause):
    found = cases(f"id,input,seeds,fps,pictures,kind,kind\nbad,{cells}\ngood,in,s,30,,,\n")
    assert cause in str(found["bad"])
    assert found["good"].options.calibration.fps == 30


@pytest.mark.parametrize(
    "name", ["..", "../up", "/top", "a/b", "a\\b", "C:x", ".drafts", "Cohort.csv", "x" * 300]
)
def test_an_id_stays_inside_the_output_folder(cases, name):
    with pytest.raises(InputError, match="on line 2 cannot name a folder"):
        cases(f"id,input,seeds\n{name},in,s\n")


def test_an_id_that_names_a_device_is_refused_on_windows(cases, monkeypatch):
    monkeypatch.setattr("stdsnake_gpu.cohort.manifest.IS_WINDOWS", True)
    with pytest.raises(InputError, match="'Con' on line 3 names a device"):
        cases("id,input,seeds\nCon-1,in,s\nCon,in,s\n")


@not_on_windows("making a link needs a privilege on Windows")
def test_an_id_may_not_name_a_link(cases, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a").symlink_to(tmp_path)
    with pytest.raises(InputError, match="would leave"):
        cases("id,input,seeds\na,in,s\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,input,seeds\np1,a,b\n\nP1,c,d\n", "'P1' is a duplicate: it is on lines 2 and 4"),
        ("id,input,seeds\n,a,b\n", "Line 2 has no id"),
        ("id,seeds\na,b\n", "columns id and input"),
        ("id,input,seed\na,b,c\n", "the option seeds"),
        ("id,input,seeds\n", "lists no cases"),
        ("id,input,seeds,pixelmm\na,b,c,1\n", "the option pixel_mm"),
        ("id,input,seeds,pixel_mm\na,b,c,0,02\n", "Line 2 has more cells"),
        ('id,input,seeds\na,"b,c\nd,e,f\n', "quote left open"),
        ("id,input,seeds,ID\na,b,c,d\n", "the column id twice"),
    ],
)
def test_a_manifest_that_cannot_be_used_names_the_cause(cases, text, cause):
    with pytest.raises(InputError, match=cause):
        cases(text)
