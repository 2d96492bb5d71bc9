"""Binary PLY."""

from trimesh.exchange.ply import export_ply

from .job import Job
from .meshes import meshes


def write(job: Job) -> None:
    for path, mesh, remark in meshes(job, ".ply"):
        path.write_bytes(export_ply(mesh).replace(b"element ", b"comment " + remark + b"\nelement ", 1))
