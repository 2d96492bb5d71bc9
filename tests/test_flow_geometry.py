"""The surface for flow studies, read back with VTK and trimesh, against tubes of known geometry."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

pytest.importorskip("vtkmodules")
pytest.importorskip("trimesh")
pytest.importorskip("pydantic")

from trimesh import Trimesh
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

from stdsnake_gpu import Calibration, InputError
from stdsnake_gpu.export import FlowOptions, export
from stdsnake_gpu.io.centrelines import read_centreline
from stdsnake_gpu.io.json_files import result_bytes

from .examples import ROOT, run_command
from .results import result_of, tube
from .shapes import circle

REAL = ROOT.parent / "shared/data/formats/centrelines"
FRAMES, LENGTH_MM, RADIUS_MM = 21, 20, 1.5
EVERY_MM = Calibration(pixel_mm=0.02, frame_mm=1)
AREA_MM2 = np.pi * RADIUS_MM**2
LINE = np.array([[1.5, 2, 3], [2.5, -4.25, 5], [3, -9, 8.125]])


def store(lumens, calibration=EVERY_MM, gating=None, **contours):
    gating = gating or {"source": "images"}
    Path("case").mkdir(exist_ok=True)
    result = result_of({"lumen": lumens, **contours}, calibration, gating=gating)
    Path("case/contours.json").write_bytes(result_bytes(result))


@pytest.fixture(autouse=True)
def case(tmp_path, monkeypatch):
    """A round lumen, whose plaque is 1 mm thick at 3 o'clock, and 0.2 mm at 9."""
    monkeypatch.chdir(tmp_path)
    store(tube([AREA_MM2] * FRAMES), eem=[circle(220, 200, 105, 128)] * FRAMES)


def read(name):
    reader = vtkXMLPolyDataReader()
    reader.SetFileName(f"case/export/vtp/{name}.vtp")
    reader.Update()
    data = reader.GetOutput()
    parts = data.GetPointData(), data.GetCellData()
    arrays = {
        p.GetArrayName(i): vtk_to_numpy(p.GetArray(i)) for p in parts for i in range(p.GetNumberOfArrays())
    }
    points, faces = (
        vtk_to_numpy(data.GetPoints().GetData()),
        vtk_to_numpy(data.GetPolys().GetConnectivityArray()),
    )
    space = data.GetFieldData().GetAbstractArray("SPACE")
    arrays["space"] = space and space.GetValue(0)
    return SimpleNamespace(points=points, mesh=Trimesh(points, faces.reshape(-1, 3)), **arrays)


def exported(points=None, **options):
    if points is not None:
        np.savetxt("line.csv", points, delimiter=",")
        options["centreline"] = "line.csv"
    export("case", "vtp", flow=FlowOptions(**options))
    return read("lumen"), read("centreline")


def helix(radius, pitch=0.0, length=30):
    turn = np.linspace(0, length, 120) / np.hypot(radius, pitch)
    return np.stack([radius * np.cos(turn), radius * np.sin(turn), pitch * turn], axis=1)


def test_a_straight_tube_is_closed_labelled_and_of_its_true_size():
    lumen, line = exported()
    assert lumen.mesh.is_volume
    assert lumen.mesh.volume == pytest.approx(AREA_MM2 * LENGTH_MM, rel=0.002)
    areas = np.bincount(lumen.CellEntityIds, lumen.mesh.area_faces)[1:]
    assert_allclose(areas, [2 * np.pi * RADIUS_MM * LENGTH_MM, AREA_MM2, AREA_MM2], rtol=0.002)
    inlet = lumen.mesh.faces[lumen.CellEntityIds == 2]
    assert set(lumen.frame[inlet].ravel()) == {FRAMES - 1}  # a pullback ends proximally
    assert_allclose([line.equivalent_radius_mm, line.MaximumInscribedSphereRadius], RADIUS_MM, rtol=0.002)
    thickness = lumen.plaque_thickness_mm
    assert (thickness.min(), thickness.max()) == pytest.approx((0.2, 1.0), abs=0.01)


def test_it_is_gated_and_keeps_a_stenosis():
    along = np.arange(201) / 10
    radii = 1.5 - 0.75 * np.exp(-0.5 * ((along - 10) / 2) ** 2) + 0.2 * np.sin(np.pi * along) ** 2
    gating = {"source": "images", "end_diastolic": list(range(0, 201, 10)), "frames_per_beat": 10}
    store(tube(np.pi * radii**2), Calibration(pixel_mm=0.02, frame_mm=0.1), gating)
    radii = exported()[1].equivalent_radius_mm
    assert (radii.min(), radii.max()) == pytest.approx((0.75, 1.5), abs=0.01)


def test_extensions_end_in_circles_of_the_same_area():
    store([(circle(0, 0, 75, 128) * (1.25, 0.8)) + 200] * FRAMES)
    lumen, _ = exported(extension=5)
    assert lumen.mesh.is_volume
    assert lumen.mesh.volume == pytest.approx(AREA_MM2 * (LENGTH_MM + 2 * 5 * 3), rel=0.003)
    outlet = lumen.points[lumen.mesh.faces[lumen.CellEntityIds == 3].ravel()]
    assert_allclose(np.hypot(*outlet[:, :2].T), RADIUS_MM, rtol=0.003)


def test_on_a_helix_it_keeps_its_volume_and_does_not_twist():
    radius, pitch = 8, 4
    lumen, line = exported(helix(radius, pitch), at=(FRAMES - 1, 5.0))
    assert lumen.mesh.volume == pytest.approx(AREA_MM2 * LENGTH_MM, rel=0.003)  # by Pappus's theorem
    assert_allclose(np.hypot(*line.points[:, :2].T), radius, atol=0.005)
    spokes = lumen.points.reshape(len(line.points), -1, 3)[:, 0] - line.points
    inwards = -line.points * (1, 1, 0) / radius
    binormals = np.cross(np.gradient(line.points, np.linspace(0, 20, len(spokes)), axis=0), inwards)
    angles = np.unwrap(np.arctan2((spokes * binormals).sum(axis=1), (spokes * inwards).sum(axis=1)))
    torsion = pitch / (radius**2 + pitch**2)  # at which Frenet's frame twists
    assert angles[-1] - angles[0] == pytest.approx(-torsion * LENGTH_MM, abs=0.01)


def test_landmarks_place_and_turn_it_and_it_is_not_mirrored():
    Path("line.csv").write_text("x,y,z\n40,0,0\n0,0,0\n")
    run_command(
        "stdsnake export case --to vtp --centreline line.csv --reverse --at 15:12,1,0 --towards 15:0:12,0,9"
    )
    lumen, line = read("lumen"), read("centreline")
    assert_allclose(line.points[[0, -1]], [[7, 0, 0], [27, 0, 0]], atol=0.03)
    # To someone who looks along +x, with +z at 12 o'clock, 3 o'clock is -y.
    assert_allclose(lumen.points[lumen.plaque_thickness_mm.argmax(), 1:], [-RADIUS_MM, 0], atol=0.08)


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        (helix(1.2, 0.3), {}, "Sections would cross"),
        (helix(3, 0.1), {}, "Sections would cross"),  # its second turn runs into its first
        (helix(8, length=15), {}, "which is 15.0 mm long"),
        (helix(8), {"at": (3, (0, 0, 40))}, "from the centreline"),
        (helix(8), {"at": (30, 5.0)}, "frames 0 to 20"),
        (helix(8), {"towards": (20, 0, (8, 0, 0))}, "gives no turn"),
        (helix(8) + 100, {"towards": (20, 0, (-108, -103, 100))}, "From RAS to LPS"),
        (helix(8) / 1000, {}, "in millimetres"),
        (np.vstack([helix(8), helix(9)]), {}, "Keep one branch"),
    ],
)
def test_what_cannot_be_placed_is_refused(points, options, message):
    with pytest.raises(InputError, match=message):
        exported(points, **options)
    assert not Path("case/export/vtp").exists()


def test_a_lines_radii_show_its_direction_its_unit_and_the_aorta():
    along = np.arange(100.0)
    table = np.c_[along, 0 * along, 0 * along, np.where(along < 30, 14, 2.2 - along / 70)]

    def placed(table, **options):
        np.savetxt("line.dat", table, header="X Y Z MaximumInscribedSphereRadius", comments="")
        return exported(centreline="line.dat", **options)[1].points[0, 0]

    assert placed(table[::-1], reverse=True, at=(FRAMES - 1, 40.0)) == pytest.approx(40)
    with pytest.raises(InputError, match=r"radius of 14\.0 mm .* the pullback's is 1\.5"):
        placed(table)
    with pytest.raises(InputError, match="from distal to proximal"):
        placed(table[::-1], at=(FRAMES - 1, 40.0))
    with pytest.raises(InputError, match=r"radius of 0\.1 mm"):
        placed(table[30:] * (0.4, 1, 1, 0.1))  # 28 cm long


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("old.fcsv", "# CoordinateSystem = 0\n# columns = id,x,y,z\na,0,0,0\nb,30,0,0"),
        ("table.csv", "label,r,a,s\na,0,0,0\nb,30,0,0"),
        (
            "curve.mrk.json",
            '{"markups": [{"coordinateSystem": "RAS", "controlPoints": '
            '[{"position": [0, 0, 0]}, {"position": [30, 0, 0]}]}]}',
        ),
    ],
)
def test_a_surface_says_that_it_is_in_ras(name, text):
    Path(name).write_text(text)
    assert [part.space for part in exported(centreline=name)] == ["RAS", "RAS"]
    assert read_centreline(Path("case/export/vtp/centreline.vtp")).space == "RAS"


def test_no_plaque_is_made_up_across_a_gap():
    lumens = dict(enumerate(tube([AREA_MM2] * FRAMES)))
    store({f: lumen for f, lumen in lumens.items() if not 5 <= f <= 14}, eem=tube([12] * FRAMES))
    lumen, _ = exported()
    along = LENGTH_MM - lumen.points[:, 2]
    assert np.isnan(lumen.plaque_thickness_mm[(along > 5.1) & (along < 13.9)]).all()
    assert np.isfinite(lumen.plaque_thickness_mm[(along < 4) | (along > 15)]).all()


def test_a_pullback_without_a_scale_is_refused():
    store(tube([AREA_MM2] * FRAMES), Calibration())
    with pytest.raises(InputError, match="needs the pixel size"):
        exported()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("bare.txt", "1.5 2 3\n2.5 -4.25 5\n\n3 -9 8.125\n"),
        ("excel.csv", "LAD\r\nZ (mm);Radius;X (mm);Y (mm)\r\n3;1;1,5;2\r\n5;1;2,5;-4,25\r\n8,125;1;3;-9\r\n"),
        (
            "slicer.fcsv",
            "# CoordinateSystem = LPS\n# columns = id,x,y,z\na,1.5,2,3\nb,2.5,-4.25,5\nc,3,-9,8.125",
        ),
        ("curve.mrk.json", json.dumps({"markups": [{"controlPoints": [{"position": [*p]} for p in LINE]}]})),
    ],
)
def test_each_format_gives_the_same_points(name, text):
    Path(name).write_bytes(text.encode())
    assert_allclose(read_centreline(Path(name)).points, LINE)


def test_a_damaged_vtp_is_refused():
    Path("line.vtp").write_text("<VTKFile")
    with pytest.raises(InputError, match="is damaged"):
        read_centreline(Path("line.vtp"))


@pytest.mark.skipif(not REAL.is_dir(), reason="The real centrelines are not at hand.")
def test_real_centrelines_carry_a_closed_surface():
    with pytest.raises(InputError, match=r"--branch: 0 is .* 4 is"):
        exported(centreline=REAL / "lca_cl.vtp")
    with pytest.raises(InputError, match="start in the aorta"):
        exported(centreline=REAL / "lca_cl.vtp", branch=1)
    for name, branch in ("lca_cl.vtp", 1), ("centerline_raw.csv", None):
        lumen, _ = exported(centreline=REAL / name, branch=branch, at=(FRAMES - 1, 60.0))
        assert lumen.mesh.is_volume
        assert lumen.mesh.volume == pytest.approx(AREA_MM2 * LENGTH_MM, rel=0.005)
