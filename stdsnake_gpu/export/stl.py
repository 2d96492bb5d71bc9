"""Binary STL."""

from trimesh import Trimesh
from trimesh.exchange.stl import export_stl

from .job import Job
from .meshes import meshes

HEADER_BYTES, COUNT_BYTES = 80, 4
FACES_AT_ONCE = 1 << 16  # trimesh takes 400 bytes for each while it writes


def write(job: Job) -> None:
    for path, mesh, remark in meshes(job, ".stl"):
        with path.open("wb") as file:
            file.write(remark.ljust(HEADER_BYTES) + len(mesh.faces).to_bytes(COUNT_BYTES, "little"))
            for first in range(0, len(mesh.faces), FACES_AT_ONCE):
                part = Trimesh(mesh.vertices, mesh.faces[first : first + FACES_AT_ONCE], process=False)
                file.write(export_stl(part)[HEADER_BYTES + COUNT_BYTES :])
