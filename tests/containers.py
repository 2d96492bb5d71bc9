"""The images, as a user with no name and no home on a read-only root. `containers.sh` builds them first."""

import json
import os
import shlex
import subprocess

import av
import numpy as np
import pytest
from llvmlite.binding import get_host_cpu_features
from scipy import ndimage

import stdsnake_gpu
from stdsnake_gpu import phantoms
from stdsnake_gpu.backends.caches import LEVELS
from stdsnake_gpu.backends.cuda import has_card
from stdsnake_gpu.geometry import polygons

from .cohorts import table
from .dicom_files import write_ivus
from .examples import ROOT

USER = 4242  # whom the images do not know
# `buildah run` cannot make a root read-only. Usage: ROOT FOLDER COMMAND, in a mount namespace of its own
ON_READ_ONLY_ROOT = f"""
root=$0 folder=$1; shift
mount --bind -o ro "$root" "$root"
for place in dev proc; do mount --rbind "/$place" "$root/$place"; done
for place in data tmp; do mount --bind "$folder/$place" "$root/$place"; done
exec chroot --userspec={USER}:{USER} --groups= "$root" "$@"
"""


def buildah(*words):
    return subprocess.check_output(["buildah", *words], text=True).strip()


class Container:
    """Runs commands as `docker run --read-only --user USER`, with two of our folders as /data and /tmp."""

    def __init__(self, image, folder):
        self.name = buildah("from", "--pull-never", image)
        self.root = buildah("mount", self.name)
        self.settings = json.loads(buildah("inspect", "--type=image", image))["OCIv1"]["config"]
        self.data, self.tmp = folder / "data", folder / "tmp"
        for mounted in self.data, self.tmp:
            mounted.mkdir()
            os.chown(mounted, USER, USER)

    def run(self, *command, status=0, **environment):
        variables = ["HOME=/", *self.settings["Env"], *map("=".join, environment.items())]
        inside = [
            "env",
            "--ignore-environment",
            f"--chdir={self.settings['WorkingDir']}",
            *variables,
            *command,
        ]
        done = subprocess.run(
            ["unshare", "--mount", "sh", "-ec", ON_READ_ONLY_ROOT, self.root, self.data.parent, *inside],
            capture_output=True, text=True,
        )  # fmt: skip
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def stdsnake(self, arguments, **options):
        return self.run(*self.settings["Entrypoint"], *shlex.split(arguments), **options)

    def compiled_kernels(self):
        return sorted(file.name for file in self.tmp.rglob("*.nbc"))


def container_of(image):
    @pytest.fixture(scope="module")
    def container(tmp_path_factory):
        started = Container(f"stdsnake:{image}", tmp_path_factory.mktemp(image))
        yield started
        buildah("rm", started.name)

    return container


cpu_image, cuda_image = container_of("cpu"), container_of("cuda")


def write_video(path, frames):
    with av.open(path, "w") as video:
        stream = video.add_stream("ffv1", 30, width=frames.shape[2], height=frames.shape[1], pix_fmt="gray")
        for frame in frames:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        video.mux(stream.encode())


def a_lines(frames):
    """From the middle outwards, and clockwise from straight up."""
    half, angles = frames.shape[1] // 2, np.linspace(0, 2 * np.pi, 512, endpoint=False)[:, None]
    places = half - 0.5 + np.arange(half) * np.array([-np.cos(angles), np.sin(angles)])
    return np.array([ndimage.map_coordinates(frame, places, order=1) for frame in frames])


def write_cohort(folder):
    """A case of each kind and of each method, in DICOM, video and arrays. Returns the phantoms."""
    cases = {
        "baseline": phantoms.visit(360, 256),
        "follow-up": phantoms.visit(360, 256, seed=1, start_mm=1, turn_deg=(70, 70), burden_change=-2),
        "video": phantoms.pullback(30, 256),
        "oct": phantoms.random_pullback(12, 320, kind="oct", seed=2),
        "heart": phantoms.heart(10),
        "stack": phantoms.stack(12),
        "loop": phantoms.cine(),
    }
    rows = ["id,input,kind,pixel_mm,seeds,method,frame_mm,series,patient,visit"]

    def add(name, file, kind, rest):
        rows.append(f"{name},{file},{kind},{cases[name].calibration.pixel_mm[0]},{rest}")

    for name in "baseline", "follow-up":
        header = {"pixel_mm": cases[name].calibration.pixel_mm, "FrameTime": 66.6667}
        write_ivus(folder / f"{name}.dcm", cases[name].frames[:], compressed=True, **header)
        add(name, f"{name}.dcm", "ivus", f",,,,p1,{name}")
    write_video(folder / "video.mkv", cases["video"].frames[:])
    add("video", "video.mkv", "ivus", ",,0.5")
    np.save(folder / "oct.npy", a_lines(cases["oct"].frames[:]))
    add("oct", "oct.npy", "oct", ",,0.2,polar")
    np.save(folder / "heart.npy", np.asarray(cases["heart"].frames))
    add("heart", "heart.npy", "heart", ",,10")
    for name in "stack", "loop":
        np.save(folder / f"{name}.npy", cases[name].frames[:])
        (folder / f"{name}.json").write_text(json.dumps(cases[name].seeds([0]), default=np.ndarray.tolist))
    add("stack", "stack.npy", "volume", "stack.json,,2")
    add("loop", "loop.npy", "cine", "loop.json")
    for method in "pardo2003", "rueckert1995", "kass1988":
        cases[method] = cases["loop"]
        add(method, "loop.npy", "cine", f"loop.json,{method}")
    (folder / "cases.csv").write_text("\n".join(rows))
    return cases


@pytest.fixture(scope="module")
def cohort(cpu_image):
    cases = write_cohort(cpu_image.data)
    cpu_image.stdsnake("batch cases.csv --out results")
    return cases


def test_the_user_has_no_name_and_the_root_is_read_only(cpu_image):
    assert "cannot find name for user ID 4242" in cpu_image.run("id", "--user", "--name", status=1)
    assert "Read-only file system" in cpu_image.run("touch", "/var/tmp/file", status=1)  # open to all users


@pytest.mark.parametrize("image", ["cpu_image", "cuda_image"])
def test_an_image_runs_as_its_own_user_by_default(request, image):
    name = request.getfixturevalue(image).name
    assert buildah("run", name, "sh", "-c", "test -w . && echo $(id --user) $PWD") == "10001 /data"


def test_a_cohorts_borders_and_areas_are_true(cpu_image, cohort):
    rows = table(cpu_image.data / "results/cohort.csv")
    for name in cohort.keys() - {"heart"}:
        phantom, folder = cohort[name], cpu_image.data / "results" / name
        assert phantom.error_px(stdsnake_gpu.load(folder).contours) < 3, name
        assert (folder / "report.html").stat().st_uid == USER
    for name in "baseline", "follow-up", "video", "oct":
        areas = [polygons.area(lumen) for lumen in cohort[name].truth["lumen"]]
        true_mm2 = np.mean(areas) * cohort[name].calibration.pixel_mm[0] ** 2
        assert float(rows[name]["lumen_mean_area_mm2"]) == pytest.approx(true_mm2, rel=0.05), name


def test_a_hearts_volume_and_the_change_between_two_visits_are_true(cpu_image, cohort):
    heart, cavity = table(cpu_image.data / "results/cohort.csv")["heart"], cohort["heart"].volumes_ml("endo")
    assert float(heart["endo_end_diastolic_volume_ml"]) == pytest.approx(cavity.max(), rel=0.1)
    ejected = 100 * (1 - cavity.min() / cavity.max())
    assert float(heart["endo_ejection_fraction_pct"]) == pytest.approx(ejected, abs=4)
    pair = table(cpu_image.data / "results/pairs.csv")["p1"]
    assert float(pair["change_percent_atheroma_volume"]) == pytest.approx(-2, abs=1)


@pytest.mark.parametrize(
    "command",
    [
        "export results/baseline --to vtp",
        "export results/baseline --to dicom-seg",
        "export results/stack --to stl",
        "export results/heart --to nifti",
        "compare results/loop results/kass1988 results/pardo2003 --out agreement",
        "sign results/video --reader AB",
        "audit results",
        "check",
    ],
)
def test_the_other_commands_run_and_nothing_is_compiled(cpu_image, cohort, command):
    cpu_image.stdsnake(command)
    assert cpu_image.compiled_kernels() == []


@pytest.mark.parametrize("level", LEVELS)
def test_the_kernels_of_each_level_give_true_borders(cpu_image, cohort, level):
    if not all(map(get_host_cpu_features().get, LEVELS[level])):
        pytest.skip(f"this processor is below {level}")
    (cpu_image.data / level).mkdir()
    (cpu_image.data / level / level).symlink_to(f"/opt/stdsnake/kernels/{level}")
    cpu_image.stdsnake(f"track video.mkv --kind ivus --out on-{level}", STDSNAKE_KERNELS=f"/data/{level}")
    assert cohort["video"].error_px(stdsnake_gpu.load(cpu_image.data / f"on-{level}").contours) < 3
    assert cpu_image.compiled_kernels() == []


def test_without_the_images_kernels_they_are_compiled(tmp_path):
    container = Container("stdsnake:cpu", tmp_path)
    circle = "[(np.cos(a), np.sin(a)) for a in range(6)]"
    code = f"import numpy as np; from stdsnake_gpu.measure.agreement import *; mean_contour([{circle}])"
    container.run("python", "-c", code, STDSNAKE_KERNELS="")
    buildah("rm", container.name)
    assert container.compiled_kernels()


@pytest.mark.skipif(has_card(), reason="this machine has a card")
def test_the_cuda_image_stops_without_a_card_unless_the_cpu_is_named(cuda_image):
    phantom = phantoms.pullback(30, 256)
    np.save(cuda_image.data / "run.npy", phantom.frames[:])
    command = "track run.npy --kind ivus --out result"
    said = " ".join(cuda_image.stdsnake(command, status=1).split())
    assert "no NVIDIA driver was found" in said
    assert "STDSNAKE_BACKEND=cpu" in said
    assert not (cuda_image.data / "result").exists()
    cuda_image.stdsnake(command, STDSNAKE_BACKEND="cpu")
    assert phantom.error_px(stdsnake_gpu.load(cuda_image.data / "result").contours) < 3
    assert cuda_image.compiled_kernels() == []


COMPILE_FOR_A_CARD = """
from stdsnake_gpu.backends.caches import writable_cupy_cache
from stdsnake_gpu.backends.cuda.loader import kernel_folder, source_of
with writable_cupy_cache():
    import cupy
assert cupy.cuda.cufft
for file in kernel_folder().iterdir():
    if file.name.endswith(".cu"):
        program = cupy.cuda.nvrtc.createProgram(source_of(file.stem), file.name, (), ())
        cupy.cuda.nvrtc.compileProgram(program, ["--gpu-architecture=sm_80", "--std=c++17"])
        print(file.name)
"""


def test_the_cuda_image_loads_cupy_and_compiles_every_kernel(cuda_image):
    compiled = cuda_image.run("python", "-c", COMPILE_FOR_A_CARD).split()
    assert sorted(compiled) == sorted(file.name for file in (ROOT / "kernels").glob("*.cu"))
