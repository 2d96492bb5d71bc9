"""VTK's PolyData files, through VTK itself."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.errors import InputError

RADIUS_NAMES = "MaximumInscribedSphereRadius", "Radius"  # VMTK's, and that of its module in 3D Slicer
SPACE = "SPACE"  # the field from which 3D Slicer takes a mesh's axes; without it, they are LPS


class Line(NamedTuple):
    points: np.ndarray  # (n, 3)
    radii: np.ndarray | None = None  # (n,) of the vessel round it
    space: str | None = None  # "LPS" or "RAS"

    def reversed(self) -> "Line":
        return Line(self.points[::-1], None if self.radii is None else self.radii[::-1], self.space)


def read_lines(path: Path) -> list[Line]:
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkCommonCore import vtkObject
    from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

    reader, errors, was_shown = vtkXMLPolyDataReader(), [], vtkObject.GetGlobalWarningDisplay()
    reader.AddObserver("ErrorEvent", lambda *_: errors.append(True))
    reader.SetFileName(str(path))
    vtkObject.GlobalWarningDisplayOff()
    try:
        reader.Update()
    finally:
        vtkObject.SetGlobalWarningDisplay(was_shown)
    if errors or not (data := reader.GetOutput()).GetNumberOfPoints():
        raise InputError("It is not VTK's PolyData, or is damaged.")
    points, lines = vtk_to_numpy(data.GetPoints().GetData()).astype(float), data.GetLines()
    indices, offsets = vtk_to_numpy(lines.GetConnectivityArray()), vtk_to_numpy(lines.GetOffsetsArray())
    if len(indices) and not 0 <= indices.min() <= indices.max() < len(points):
        raise InputError("Its lines name points that it lacks.")
    named = (data.GetPointData().GetArray(name) for name in RADIUS_NAMES)
    radii = next((vtk_to_numpy(one) for one in named if one and one.GetNumberOfComponents() == 1), None)
    stated = data.GetFieldData().GetAbstractArray(SPACE)
    space = stated.GetVariantValue(0).ToString() if stated and stated.GetNumberOfValues() else None
    return [
        Line(points[line], None if radii is None else radii[line], space)
        for line in np.split(indices, offsets[1:-1])
        if len(line)
    ]


def write_polydata(
    path: Path, points: np.ndarray, on_points: Mapping[str, np.ndarray], faces: np.ndarray | None = None,
    on_faces: Mapping[str, np.ndarray] | None = None, *, space: str | None = None,
) -> None:  # fmt: skip
    """A surface of `faces` (m, 3), or without any, one line through the points. Arrays go by their names."""
    from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray
    from vtkmodules.vtkCommonCore import vtkPoints, vtkStringArray
    from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
    from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

    data, places, cells = vtkPolyData(), vtkPoints(), vtkCellArray()
    places.SetData(numpy_to_vtk(points, deep=True))
    data.SetPoints(places)
    indices = np.arange(len(points))[None] if faces is None else faces
    cells.SetData(indices.shape[1], numpy_to_vtkIdTypeArray(indices.astype(np.int64).ravel(), deep=True))
    (data.SetLines if faces is None else data.SetPolys)(cells)
    for attributes, arrays in (data.GetPointData(), on_points), (data.GetCellData(), on_faces or {}):
        for name, values in arrays.items():
            array = numpy_to_vtk(values, deep=True)
            array.SetName(name)
            attributes.AddArray(array)
    if space in ("LPS", "RAS"):
        field = vtkStringArray()
        field.SetName(SPACE)
        field.InsertNextValue(space)
        data.GetFieldData().AddArray(field)
    writer = vtkXMLPolyDataWriter()
    writer.SetInputData(data)
    writer.SetDataModeToBinary()
    writer.WriteToOutputStringOn()  # so that a full disk raises, as it does for any other file
    writer.Write()
    path.write_text(writer.GetOutputString(), "ascii")
