import signal

import pytest


def pytest_addoption(parser, pluginmanager):
    parser.addoption("--no-skips", action="store_true", help="fail where a tool is missing")
    if not pluginmanager.hasplugin("timeout"):  # a machine with a GPU may have only pytest
        parser.addini("timeout", "has no effect without pytest-timeout")


def pytest_configure():
    """A shell's background job starts with SIGINT ignored, and its children would inherit that."""
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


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
