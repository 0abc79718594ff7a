"""The rules agree with their page, their cases and the comments that cite them."""

import ast
import io
import re
import runpy
import textwrap
import tokenize
from pathlib import Path

from teachgrad.debugger.rules import RULES

ROOT = Path(__file__).parents[2]
# Lower-case words joined by hyphens. A one-word id, such as `handles`, looks like any other name.
CITATION = re.compile(r"`([a-z]{2,}(?:-[a-z]+)+)`")
PLACEHOLDER = "rule-id"  # where the engine explains how it cites


def cited_in(source: str) -> set[str]:
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    comments = [token.string for token in tokens if token.type == tokenize.COMMENT]
    docstrings = [
        ast.get_docstring(node) or ""
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
    ]
    return set(CITATION.findall("\n".join(comments + docstrings))) - {PLACEHOLDER}


def test_the_page_is_up_to_date():
    maker = runpy.run_path(str(ROOT / "docs/make_rules.py"))
    assert maker["PAGE"].read_text("utf-8") == maker["page"](), "run: python docs/make_rules.py"


def test_every_rule_names_cases_that_exist():
    cases = ROOT / "tests/conformance/cases"
    assert all(rule.cases for rule in RULES.values())
    named = [case for rule in RULES.values() for case in rule.cases]
    assert [case for case in named if not (cases / f"{case}.py").is_file()] == []


def test_every_text_fits_the_pane():
    assert [rule.id for rule in RULES.values() if len(textwrap.wrap(rule.text, 45)) > 5] == []


def test_citations_are_found_in_comments_and_docstrings_only():
    source = '"""See `first-rule`."""\nname = "`not-this`"  # `second-rule`, `a-b`, `grad`\n'
    assert cited_in(source) == {"first-rule", "second-rule"}


def test_every_cited_rule_exists():
    citations = [
        (str(path.relative_to(ROOT)), name)
        for path in sorted((ROOT / "teachgrad").rglob("*.py"))
        for name in cited_in(path.read_text("utf-8"))
    ]
    assert citations
    assert [(path, name) for path, name in citations if name not in RULES] == []
