"""Binary STL."""

import numpy as np
from trimesh.triangles import cross
from trimesh.util import unitize

from .job import Job
from .meshes import meshes

HEADER_BYTES, COUNT_BYTES = 80, 4
FACES_AT_ONCE = 1 << 16  # trimesh's own writer takes 400 bytes for each face, and all faces at once
_FACE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("unused", "<u2")])


def write(job: Job) -> None:
    for path, mesh, remark in meshes(job, ".stl"):
        with path.open("wb") as file:
            file.write(remark.ljust(HEADER_BYTES) + len(mesh.faces).to_bytes(COUNT_BYTES, "little"))
            for first in range(0, len(mesh.faces), FACES_AT_ONCE):
                corners = np.asarray(mesh.vertices)[mesh.faces[first : first + FACES_AT_ONCE]]
                faces = np.zeros(len(corners), _FACE)
                faces["normal"], faces["corners"] = unitize(cross(corners)), corners
                file.write(faces.data)
