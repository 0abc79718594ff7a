import pytest


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if PyTorch's tests are skipped")


def pytest_ignore_collect(collection_path, config):
    """A machine with a GPU may lack what the other tests import."""
    if config.getoption("markexpr") == "gpu" and collection_path.name.startswith("test_"):
        return collection_path.parent.name != "gpu" or None
    return None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips") and "torch" in str(report.longrepr):
        report.outcome = "failed"
    return report
