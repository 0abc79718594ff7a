import pytest


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if PyTorch's tests are skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips") and "torch" in str(report.longrepr):
        report.outcome = "failed"
    return report
