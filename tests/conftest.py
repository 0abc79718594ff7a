import pytest


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail where a tool is missing")


def pytest_ignore_collect(collection_path, config):
    """A machine with a GPU may lack what the other tests import."""
    if config.getoption("markexpr") == "gpu" and collection_path.name.startswith("test_"):
        return collection_path.parent.name != "gpu" or None
    return None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    lacks_tool = any(tool in str(report.longrepr) for tool in ("torch", "Chromium", "Graphviz"))
    if report.skipped and item.config.getoption("--no-skips") and lacks_tool:
        report.outcome = "failed"
    return report
