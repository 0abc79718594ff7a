"""docs/supported.md against the code."""

import re

import pytest

from docs.make_supported import PAGE, find, page
from tests.oracle import pytorch

TEXT = PAGE.read_text("utf-8")


def test_every_name_that_is_listed_exists():
    sections = re.findall(r"(?s)### `([\w.]+)`\s+```text(.*?)```", TEXT)
    missing = [(p, n) for p, names in sections for n in names.split() if not hasattr(find(p), n)]
    assert len(sections) > 10 and missing == []


@pytest.mark.parametrize("name", re.findall(r"`(torch\.[\w.]+)`", TEXT.split("## ")[1]))
def test_what_is_called_unsupported_is_absent(name):
    with pytest.raises((AttributeError, ImportError)):
        find(name)


@pytest.mark.pytorch
def test_the_list_is_complete():
    pytorch()
    assert page() == TEXT, "run docs/make_supported.py"
