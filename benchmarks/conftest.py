import pytest

import stdsnake_gpu


def pytest_benchmark_update_machine_info(machine_info):
    machine_info["stdsnake_gpu"] = repr(stdsnake_gpu.backend)


def pytest_report_header():
    return repr(stdsnake_gpu.backend)


@pytest.fixture
def finished():
    """Waits for a device array, so that its time is counted."""
    backend = stdsnake_gpu.backend
    return lambda array: backend.to_numpy(array.reshape(-1)[:1])


NOTES = pytest.StashKey[list[str]]()


@pytest.fixture
def note(benchmark, request):
    """Records figures beside a time, and prints them under the tables."""

    def record(**figures):
        benchmark.extra_info.update(figures)
        text = ", ".join(f"{name} {value:.4g}" for name, value in figures.items())
        request.config.stash.setdefault(NOTES, []).append(f"{request.node.name}: {text}")

    return record


def pytest_terminal_summary(terminalreporter, config):
    for line in config.stash.get(NOTES, []):
        terminalreporter.write_line(line)
