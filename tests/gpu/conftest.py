import pytest

import teachgrad
from tests.gpu import hardware
from tests.gpu.standin import machine


@pytest.fixture(scope="module")
def cuda():
    """The last GPU. Where there are several it is not the current one, which is the harder case."""
    with hardware.cupy_replaced({} if teachgrad.cuda.is_available() else hardware.STANDIN):
        yield teachgrad.device("cuda", teachgrad.cuda.device_count() - 1)


@pytest.fixture
def traffic():
    """The stand-in, whatever this machine has, and its count of transfers and synchronisations."""
    with hardware.cupy_replaced(hardware.STANDIN):
        machine.traffic.clear()
        yield machine.traffic


def pytest_terminal_summary(terminalreporter):
    reports = [report for each in terminalreporter.stats.values() for report in each]
    if any("gpu" in getattr(report, "keywords", ()) for report in reports):
        terminalreporter.write_line(f"The tests marked `gpu` ran on {hardware.description()}.")
