"""Outlines from other tools: CSV, ImageJ, echoPlaque and HolOrama."""

import json
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from .exchange_files import FRAMES, ORGAN, SAMPLES, VESSEL, assert_outlines, needs_samples, write_result

# isort: split
from stdsnake_gpu import InputError, Sequence, read
from stdsnake_gpu.geometry import polygons
from stdsnake_gpu.geometry.shape import Shape
from stdsnake_gpu.io.tracings import read_seeds, read_tracings
from stdsnake_gpu.results import Exclusion, Source

from .shapes import circle

CLEAN = "structure,frame,x,y\nlumen,2,10.5,10\nlumen,2,30,10.25\nlumen,2,20,30\n"
TRIANGLE = [[10.5, 10], [30, 10.25], [20, 30]]
PLAIN = Sequence(FRAMES)


def seeds_in(path, sequence=PLAIN, **options):
    return read_seeds(path, sequence, Source.of(sequence.frames), **options)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="tracings.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("10.5", '"10,5"').replace("10.25", '"10,25"'),
        ("Gefäß 3,,,\n,,,\n" + CLEAN.replace("\nlumen", "\n,,,\nlumen")).encode("cp1252"),
        ",Y (px), X (px),Frame ,STRUCTURE,z\n0,10,10.5,2.0,lumen,a\n1,10.25,30,2,Lumen \n2,30,20,2,lumen,\n",
        "structure,frame,x,y\nlumen,2,10.5,10\n,,30,10.25\nstructure,frame,x,y\n,,20,30\n",
        CLEAN + "lumen,2,10.5,10\n",
    ],
    ids=[
        "clean",
        "bom",
        "cr",
        "unicode-text",
        "semicolons",
        "quoted-commas",
        "title",
        "columns",
        "merged-cells",
        "closed",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved, content):
    contours = read_tracings(saved(content)).contours
    assert {name: {f: outlines[f].tolist() for f in outlines} for name, outlines in contours.items()} == {
        "lumen": {2: TRIANGLE}
    }


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "No header"),
        ("structure,frame,x,y\n", "no outline"),
        (CLEAN.replace("x,y", "x (mm),y (mm)"), "points in pixels"),
        (CLEAN.replace("10.5", "10,5"), "Line 2 has more cells"),
        (CLEAN.replace("30,", '"1,030",'), "line 3, ',' may mark decimals or thousands"),
        (CLEAN.replace(",2,", ",1.000,"), "'1.000' on line 2 is ambiguous"),
        (CLEAN.replace(",2,", ",2.5,"), "whole number"),
        (CLEAN.replace("20,30", "20,"), "On line 4"),
        (CLEAN.replace("20,30", "20,nan"), "line 4.*'nan'"),
        (CLEAN.replace(",2,", ",5,"), "frames 0 to 4"),
        (bytes(range(1, 9)) + bytes(9), "must be JSON, CSV"),
    ],
)
def test_an_unclear_table_is_refused_with_its_cause(saved, content, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read_tracings(saved(content), PLAIN)
    assert "tracings.csv" in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_an_accented_name_reads_as_each_of_excel_s_formats_saves_it(saved, encoding):
    name = "Gefäß\xa02"
    assert list(read_tracings(saved(CLEAN.replace("lumen", name).encode(encoding))).contours) == [name]


@pytest.mark.parametrize("cell", ['"1,030.5"', '"1.030,5"', "1 030.5", "1'030.5"])
def test_a_thousands_separator_is_understood_where_it_is_clear(saved, cell):
    assert read_tracings(saved(CLEAN.replace("30,", f"{cell},"))).contours["lumen"][2][1, 0] == 1030.5


@pytest.mark.parametrize(
    "points",
    [sorted(circle(20, 20, 9, 12).round(2).tolist()), circle(20, 20, 9, 12).round(2).tolist() * 2],
    ids=["sorted by x", "pasted twice"],
)
def test_rows_that_are_no_outline_are_refused_before_they_are_compared(saved, points):
    with pytest.raises(InputError, match="'lumen' on frame 0 crosses itself"):
        read_tracings(saved("structure,frame,x,y\n" + "".join(f"lumen,0,{x},{y}\n" for x, y in points)))


def test_seeds_keep_who_made_them_and_a_single_point_is_a_click(saved):
    work = seeds_in(saved(CLEAN + "'=1+1,0,7,8\n"), reader="R1")
    assert work.clicks == {"=1+1": {0: (7, 8)}}
    assert (work.tracings["lumen"][2].origin, work.tracings["lumen"][2].reader) == ("imported", "R1")
    work = seeds_in(saved(json.dumps({"a": {"2": TRIANGLE, "3": [[7, 8]]}}), "seeds.json"))
    assert (work.tracings["a"][2].origin, work.clicks) == ("traced", {"a": {3: (7, 8)}})


def test_structures_are_picked_renamed_and_limited_to_frames(saved):
    path = saved(
        json.dumps({name: dict.fromkeys(range(4), TRIANGLE) for name in ("=1+1", "b", "c")}), "s.json"
    )
    contours = read_tracings(path, structures=["=1+1=sum", "B@0,2-3", "other=c"]).contours
    assert {name: list(outlines) for name, outlines in contours.items()} == {
        "sum": [0, 1, 2, 3], "b": [0, 2, 3], "c": [0, 1, 2, 3],
    }  # fmt: skip
    with pytest.raises(InputError, match=r"no structure 'd'. It has '=1\+1', 'b', 'c'"):
        read_tracings(path, structures=["d"])


def test_a_result_is_read_from_its_folder_and_renamed_with_its_exclusions(tmp_path):
    np.save(tmp_path / "in.npy", FRAMES)
    shadow = Exclusion(structure="eem", first=1, last=2, reason="shadow")
    write_result(tmp_path / "out", tmp_path / "in.npy", VESSEL, "ivus", exclusions=[shadow])
    found = read_tracings(tmp_path / "out", structures=["eem=wall"])
    assert_outlines(found.contours, {"wall": VESSEL["eem"]}, 0.01)
    assert [exclusion.structure for exclusion in found.result.decisions.exclusions] == ["wall"]


@pytest.fixture
def roifile():
    return pytest.importorskip("roifile")


def test_rois_lose_imagej_s_half_pixel_and_its_count_from_one(tmp_path, roifile):
    make = roifile.ImagejRoi.frompoints
    rois = [
        make(VESSEL["lumen"][0] + 0.5, name="lumen", position=0),
        make(VESSEL["lumen"][1] + 0.5, name="Lumen-1", z=1, t=0),
        make(VESSEL["lumen"][2] + 0.5, name="lumen_003", z=0, t=2),
        make(VESSEL["eem"][3] + 0.5, name="0004-0020-0027"),
    ]
    assert rois[0].position == 1
    roifile.roiwrite(tmp_path / "RoiSet.zip", rois)
    with zipfile.ZipFile(tmp_path / "RoiSet.zip", "a") as archive:
        archive.writestr("__MACOSX/._lumen.roi", b"not a ROI")
    expected = {"lumen": {f: VESSEL["lumen"][f] for f in range(3)}, "roi": {3: VESSEL["eem"][3]}}
    assert_outlines(read_tracings(tmp_path / "RoiSet.zip", PLAIN).contours, expected, 1e-4)


def test_rois_on_a_dicom_series_are_in_the_order_of_its_instance_numbers(tmp_path, roifile):
    from .dicom_files import write_ct

    sequence = read(write_ct(tmp_path / "ct", FRAMES))  # numbered against their order in space
    roifile.ImagejRoi.frompoints(ORGAN["aorta"][1] + 0.5, name="aorta", position=3).tofile(tmp_path / "a.roi")
    assert_outlines(
        read_tracings(tmp_path / "a.roi", sequence).contours, {"aorta": {1: ORGAN["aorta"][1]}}, 1e-4
    )


@pytest.mark.parametrize(
    ("stem", "structures", "name"),
    [
        ("Zzyzx_Jane", [], "roi"),
        ("Zzyzx left kidney", [], "left_kidney"),
        ("Lumen", [], "Lumen"),
        ("graft", ["graft"], "graft"),
    ],
)
def test_a_roi_that_imagej_named_after_its_file_names_no_patient(tmp_path, roifile, stem, structures, name):
    roifile.ImagejRoi.frompoints(ORGAN["aorta"][1], name=stem, position=2).tofile(tmp_path / f"{stem}.roi")
    assert list(read_tracings(tmp_path / f"{stem}.roi", structures=structures).contours) == [name]


def test_an_oval_with_no_slice_needs_its_frame_stated(tmp_path, roifile):
    oval = roifile.ImagejRoi(roitype=roifile.ROI_TYPE.OVAL, left=10, top=5, right=30, bottom=25)
    oval.tofile(tmp_path / "Zzyzx.roi")
    with pytest.raises(InputError, match=r'does not say which frame.*--structure "roi@2"'):
        read_tracings(tmp_path / "Zzyzx.roi", PLAIN)
    found = read_tracings(tmp_path / "Zzyzx.roi", PLAIN, structures=["roi=aorta@3"])
    assert_outlines(found.contours, {"aorta": {3: circle(19.5, 14.5, 10, 256)}}, 0.01)


def test_a_composite_roi_keeps_its_hole_and_a_rectangle_its_round_corners(tmp_path, roifile):
    path = np.array([0, 1, 1, 1, 9, 1, 1, 5, 9, 4, 0, 4, 2, 1, 6, 2, 1, 5, 4, 4], np.float32)
    ring = roifile.ImagejRoi(roitype=roifile.ROI_TYPE.RECT, multi_coordinates=path, shape_roi_size=len(path))
    rounded = roifile.ImagejRoi(roitype=roifile.ROI_TYPE.RECT, right=30, bottom=20, rounded_rect_arc_size=10)
    for roi, area in (ring, 32 - 2), (rounded, 600 - 100 + 25 * np.pi):
        (tmp_path / "a.roi").write_bytes(roi.tobytes())
        assert Shape.of(read_tracings(tmp_path / "a.roi").contours["roi"][0]).area == pytest.approx(
            area, 1e-3
        )


def test_rois_of_one_name_on_one_slice_are_pieces_unless_they_overlap(tmp_path, roifile):
    def saved(x):
        rois = [roifile.ImagejRoi.frompoints(circle(at, 20, 8), name=f"a-{at}", position=0) for at in (10, x)]
        roifile.roiwrite(tmp_path / f"{x}.zip", rois)
        return tmp_path / f"{x}.zip"

    assert len(read_tracings(saved(40)).contours["a"][0].pieces) == 2
    with pytest.raises(InputError, match="two rival outlines of 'a' on frame 0"):
        read_tracings(saved(11))


def test_a_table_s_ring_column_gives_holes(saved):
    rows = "a,0,1,0,0\n,,,9,0\n,,,0,9\n,,2,1,1\n,,,3,1\n,,,1,3\n"
    assert read_tracings(saved("structure,frame,Ring,x,y\n" + rows)).contours["a"][0].area == 40.5 - 2


def test_a_line_or_a_damaged_roi_is_refused(tmp_path, roifile):
    line = roifile.ImagejRoi.frompoints(TRIANGLE, name="spline", position=0)
    line.roitype = roifile.ROI_TYPE.POLYLINE
    for data, cause in (
        (line.tobytes(), "is a line"),
        (b"Iout12", "a.roi cannot be read"),
    ):
        (tmp_path / "a.roi").write_bytes(data)
        with pytest.raises(InputError, match=cause):
            read_tracings(tmp_path / "a.roi")


def test_imagej_s_spline_spaces_its_knots_by_the_root_of_their_distance(tmp_path, roifile):
    from scipy.interpolate import splev, splprep

    angles = np.radians([0, 20, 95, 120, 185, 200, 280, 300, 360])
    knots = np.c_[30 + 24 * np.cos(angles), 22 + 16 * np.sin(angles)].round(6)
    roi = roifile.ImagejRoi.frompoints(knots[:-1] + 0.5, name="spline", position=0)
    roi.roitype, roi.options = roifile.ROI_TYPE.POLYGON, roi.options | roifile.ROI_OPTIONS.SPLINE_FIT
    roi.tofile(tmp_path / "a.roi")
    along = np.r_[0, np.sqrt(np.hypot(*np.diff(knots, axis=0).T)).cumsum()]
    expected = np.transpose(
        splev(np.arange(900) / 900, splprep(knots.T, u=along / along[-1], s=0, per=True)[0])
    )
    assert_outlines(read_tracings(tmp_path / "a.roi").contours, {"spline": {0: expected}}, 0.02)


def test_holorama_s_older_layout_gives_every_border_without_its_closing_knot(saved):
    radii = {"lumen": 8, "eem": 14, "calcium": 3}
    document = {
        name: [[[], [*values, values[0] + 0.01]] for values in circle(25, 20, radius, 9).T.tolist()]
        for name, radius in radii.items()
    }
    path = saved(json.dumps(document | {"measure_lengths": [[float("nan")] * 2] * 2}), "a_contours.json")
    expected = {name: {1: circle(25, 20, radius, 512)} for name, radius in radii.items()}
    assert_outlines(read_tracings(path, structures=radii).contours, expected, 0.03)
    assert list(read_tracings(path).contours) == ["lumen", "eem"]


def test_holorama_s_knots_are_joined_by_a_spline_in_both_layouts(saved):
    knots = circle(25, 20, 12, 9).T.tolist()
    border = {"contours": [knots], "closed": [], "measurements": {"area": np.pi * 144 * 0.02**2}}
    frames = {"0": {"lumen": {"contours": []}}, "1": {"lumen": border, "branch": border}, "gating_signal": {}}
    legacy = {"lumen": [[[], values + values[:1]] for values in knots], "phases": ["-", "D"]}
    for document in legacy, frames:
        found = read_tracings(saved(json.dumps(document), "a_contours.json"))
        assert_outlines(found.contours, {"lumen": {1: circle(25, 20, 12, 512)}}, 0.03)
    assert_allclose(found.calibration.pixel_mm, 0.02, rtol=1e-3)
    assert "branch" in found.notes[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<svg/>", "root 'svg'"),
        ("<AnalysisState><FrameState><Fm>", "cannot be read"),
        (
            "<AnalysisState><ImageState><Xdim>500</Xdim><Ydim>400</Ydim></ImageState></AnalysisState>",
            "500 × 400",
        ),
        (
            "<a><Fm><Num>3</Num><Ctr><Npts>9</Npts><Type>L</Type><p>1,2</p></Ctr></Fm></a>",
            "frame 3.*states 9",
        ),
    ],
)
def test_unusable_xml_is_refused(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        read_tracings(saved(content, "a.xml"), PLAIN)


@needs_samples
def test_the_echoplaque_sample():
    sequence = read(SAMPLES / "echoplaque")
    found = read_tracings(SAMPLES / "echoplaque/BL_data.xml", sequence)
    assert found.calibration.pixel_mm == (0.02, 0.02)
    areas = [polygons.area(found.contours[name][0]) * 0.02**2 for name in ("lumen", "eem")]
    assert_allclose(areas, [5.77, 14.58], atol=0.005)
    seeds = seeds_in(SAMPLES / "echoplaque/BL_data.xml", sequence).tracings
    assert list(seeds["lumen"]) == list(seeds["eem"]) == list(range(11))


@needs_samples
def test_the_holorama_sample():
    (path,) = (SAMPLES / "holorama").iterdir()
    found = read_tracings(path, structures=["lumen", "eem", "branch"])
    assert [len(outlines) for outlines in found.contours.values()] == [439, 72, 25]
    assert_allclose(found.calibration.pixel_mm, 0.017555, rtol=2e-4)
    assert polygons.area(found.contours["lumen"][0]) * 0.017555**2 == pytest.approx(8.382, abs=0.005)


@needs_samples
@pytest.mark.parametrize(
    ("name", "count", "first"), [("polygon", 11, (69, 93)), ("ellipse", 72, (11.40625, 4.9375))]
)
def test_the_imagej_samples(roifile, name, count, first):
    ((points,),) = (
        outlines.values() for outlines in read_tracings(SAMPLES / f"imagej/{name}.roi").contours.values()
    )
    assert len(points) == count
    assert_array_equal(points[0] + 0.5, first)


@needs_samples
def test_the_multimodars_samples_are_told_what_they_are():
    for path in (SAMPLES / "multimodars").iterdir():
        with pytest.raises(
            InputError, match="of measurements" if "combined" in path.name else "multimodars file"
        ):
            read_tracings(path)
