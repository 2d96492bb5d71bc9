import re
import shutil
import sys
from contextlib import suppress
from importlib.metadata import distributions
from importlib.util import find_spec

import pytest

import stdsnake_gpu
from stdsnake_gpu import backends

from .emulator import emulated_backend

with suppress(ImportError):  # the property tests then skip
    from hypothesis import settings

    settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
    settings.load_profile("seeded")

needs_card = pytest.mark.skipif(stdsnake_gpu.backend.name != "cuda", reason="no CUDA card is in use")

IS_BARE_CHECKOUT = not any(distributions(name="stdsnake-gpu"))


def skipped_if_a_library_is_missing(report):
    """A GPU host may have few libraries. Where the package is installed, a missing one is a failure."""
    if report.failed and IS_BARE_CHECKOUT:
        for library in re.findall(r"No module named '(\w+)'", report.longreprtext):
            if not find_spec(library):
                report.outcome, report.longrepr = "skipped", (report.fspath, 0, f"{library} is not installed")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return skipped_if_a_library_is_missing((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return skipped_if_a_library_is_missing((yield))


@pytest.fixture
def emulated():
    if sys.platform != "linux" or not shutil.which("g++"):  # Apple's linker refuses the options
        pytest.skip("the CUDA emulator needs g++ on Linux")
    with emulated_backend() as chosen:
        yield chosen


@pytest.fixture
def cpu():
    return backends.select("cpu")


@pytest.fixture
def cuda():
    return stdsnake_gpu.backend


@pytest.fixture(params=["cpu", "emulated", pytest.param("cuda", marks=needs_card)])
def backend(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def trial_scans(tmp_path_factory):
    """The inputs of a small trial, with the cohort's folder that `batch` made of them."""
    from .cohorts import write_trial

    write_trial((folder := tmp_path_factory.mktemp("scans")) / "results", folder)
    return folder


@pytest.fixture
def trial(trial_scans, tmp_path):
    """A copy of that cohort's folder."""
    return shutil.copytree(trial_scans / "results", tmp_path / "results")
