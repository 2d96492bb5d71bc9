"""`stdsnake batch` on real Dask clusters, whose workers and clients get killed."""

import csv
import multiprocessing
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from unittest import mock

import pytest

pytest.importorskip("cryptography")
pytest.importorskip("distributed")
pytest.importorskip("jinja2")
pytest.importorskip("orjson")
pytest.importorskip("pydantic")

import psutil

from stdsnake_gpu import InputError
from stdsnake_gpu.cohort import Case, run_cohort
from stdsnake_gpu.cohort.cluster import connected, worker_environments
from stdsnake_gpu.io.json_files import read_result
from stdsnake_gpu.study import Options

from .study_files import write_frames, write_seeds

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, str(ROOT / "stdsnake.py"), "batch", "data/cases.csv", "--out", "out"]
FILES = {"contours.json", "frames.csv", "summary.json", "report.html"}
GB = 1 << 30


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    write_frames(Path("data/Smith"))
    write_seeds(Path("data/seeds.json"), [2])


def write_manifest(count, *more):
    rows = [f"p{number},Smith,seeds.json,volume" for number in range(count)]
    Path("data/cases.csv").write_text("\n".join(["id,input,seeds,kind", *more, *rows]))


def batch(*args):
    return subprocess.run([*COMMAND, *args], capture_output=True, text=True)


def statuses():
    return {
        row["id"]: row["status"] for row in csv.DictReader(Path("out/cohort.csv").read_text().splitlines())
    }


def whole_cases():
    """The time of each case's result, having checked that none is half-written."""
    folders = list(Path("out").glob("p*"))
    for folder in folders:
        assert {file.name for file in folder.iterdir()} >= FILES
        assert len(read_result(folder / "contours.json").contours["lumen"]) == 8
    return {folder.name: (folder / "contours.json").stat().st_mtime_ns for folder in folders}


def wait_for(condition, running=None):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        assert not running or running.poll() is None
        time.sleep(0.002)


def is_saving_a_later_case():
    return any(Path("out").glob("p*")) and any(Path("out").glob(".p*.new"))


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_local_cluster_is_private_and_dies_with_its_client_and_a_second_run_does_the_rest():
    write_manifest(24, "bad,Jones,seeds.json,")
    with subprocess.Popen(COMMAND, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as client:
        try:
            wait_for(lambda: any(Path("out").glob("p*")), client)
            family = [psutil.Process(client.pid), *psutil.Process(client.pid).children(recursive=True)]
            sockets = [socket for process in family for socket in process.net_connections()]
            wait_for(is_saving_a_later_case, client)
        finally:
            client.kill()
    wait_for(lambda: all(map(has_ended, family)))
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
    before = whole_cases()
    assert 0 < len(before) < 24

    done = batch()
    assert done.returncode == 1
    assert "bad: failed. The input" in done.stdout
    assert f"Finished earlier: {len(before)}." in done.stdout
    reasons = Path("out/failures.private.txt")
    assert done.stderr == f"Error: 1 of 25 cases failed. The reasons are in {reasons}\n"
    assert statuses() == {"bad": "failed"} | {f"p{number}": "ok" for number in range(24)}
    assert whole_cases().items() >= before.items()
    assert not any(name in Path("out/cohort.csv").read_text() for name in ("Smith", "Jones"))
    assert not [*Path("out").glob(".*")]

    write_manifest(24)
    assert "Cases tracked: 0. Finished earlier: 24." in batch().stdout
    assert not reasons.exists()


@pytest.fixture(scope="module")
def existing():
    """A client of a cluster on 127.0.0.1 with one worker, which is restarted when it dies."""
    from distributed import Client, LocalCluster

    with (
        mock.patch.dict(os.environ),  # a nanny sets variables
        LocalCluster(n_workers=1, threads_per_worker=1, dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_a_killed_worker_loses_no_case_and_mixed_versions_are_named(existing):
    write_manifest(12)
    (worker,) = existing.run(os.getpid).values()
    command = [*COMMAND, "--scheduler", existing.scheduler.address]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as client:
        wait_for(is_saving_a_later_case, client)
        psutil.Process(worker).kill()
        before = whole_cases()
    assert client.returncode == 0
    assert list(statuses().values()) == ["ok"] * 12
    assert whole_cases().items() >= before.items()

    result = Path("out/p3/contours.json")
    result.write_text(result.read_text().replace(f'"{read_result(result).version}"', '"0.0.1"'))
    assert "mixes versions: 1 by 0.0.1, 11 by" in batch(*command[-2:]).stdout


class Fatal(Options):
    """Ends the worker that uses it, as running out of memory would."""

    def __getattribute__(self, name):
        if name == "series" and multiprocessing.parent_process():
            os._exit(1)
        return super().__getattribute__(name)


def test_a_case_that_kills_its_workers_fails_alone(existing):
    existing.run_on_scheduler(lambda dask_scheduler: setattr(dask_scheduler, "allowed_failures", 0))
    data, out = Path("data").absolute(), Path("out").absolute()
    options = {"p0": Fatal(), "p1": Options(kind="volume"), "p2": Options(kind="volume")}
    cases = {
        name: Case(data / "Smith", data / "seeds.json", out / name, stated)
        for name, stated in options.items()
    }
    outcomes = run_cohort(cases, out, scheduler=existing.scheduler.address)
    assert [outcome.status for outcome in outcomes] == ["failed", "ok", "ok"]
    assert "Every worker that took it died" in outcomes[0].messages[0]


def test_a_bad_manifest_is_refused_before_any_work():
    write_manifest(2, "P1,Smith,seeds.json,")
    done = batch()
    assert (done.returncode, done.stdout) == (1, "")
    assert "'p1' is a duplicate" in done.stderr
    assert not Path("out").exists()


def test_a_bad_address_is_one_message():
    with pytest.raises(InputError, match="No Dask scheduler could be reached"), connected("nonsense://", 1):
        pass


@pytest.mark.parametrize(
    ("cases", "cores", "memory", "threads"),
    [
        (20, 4, 64 * GB, [1, 1, 1, 1]),
        (3, 8, 64 * GB, [2, 3, 3]),
        (20, 8, 2 * GB, [4, 4]),
        (9, 2, GB // 2, [2]),
    ],
)
def test_workers_share_the_cores(cases, cores, memory, threads):
    assert [
        int(worker["NUMBA_NUM_THREADS"]) for worker in worker_environments(cases, cores, memory, [])
    ] == threads


def test_each_card_gets_one_worker():
    workers = worker_environments(20, 16, 64 * GB, ["2", "5"])
    assert [(worker["CUDA_VISIBLE_DEVICES"], worker["NUMBA_NUM_THREADS"]) for worker in workers] == [
        ("2", "8"),
        ("5", "8"),
    ]
