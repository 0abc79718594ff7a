"""Relative links in the README and the docs lead to a file, and to a heading if they name one."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def without_code_blocks(page: Path) -> str:
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text("utf-8"))


def links_in(page: Path) -> list[str]:
    prose = re.sub(r"`[^`]*`", "", without_code_blocks(page))
    return re.findall(r"\]\(([^)\s]+)", prose) + re.findall(r"(?m)^\[[^\]^]+\]: (\S+)", prose)


def anchors_in(page: Path) -> set[str]:
    headings = re.findall(r"(?m)^#+ (.*)", without_code_blocks(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> list[str]:
    def resolves(link: str) -> bool:
        url = urlsplit(link)
        if url.scheme or url.netloc:
            return True
        target = page.parent / unquote(url.path) if url.path else page
        if url.fragment and target.suffix == ".md" and target.exists():
            return url.fragment in anchors_in(target)
        return target.exists()

    return [link for link in links_in(page) if not resolves(link)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    assert broken_links(page) == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `grad()` call\n"
        "[a](#the-grad-call) [b](page.md) [c](https://example.org) `hooks[0](grad)`\n"
        "[d](gone.md) [e](page.md#gone)\n"
    )
    assert broken_links(page) == ["gone.md", "page.md#gone"]
