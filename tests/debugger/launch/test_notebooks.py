"""A notebook as SOURCE, and the places in one that is running."""

import json

import pytest

from teachgrad.debugger.launch.notebook import without_magics

SETUP = "%matplotlib inline\nimport torch\nx = torch.ones(2, requires_grad=True)"


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("%load_ext autoreload\nx = 1", 1),
        ("!echo it's (odd \\\n  and long\nx = 1", 1),
        ("if True:\n    !pip install it\nx = 1", 1),
        ("files = !ls\nlen?\n??len\npip install it\nx = 1", 1),
        ("%%time\nx = 1", 1),
        ("%time x = 1", 1),
        ("x = %time 1", 1),
        ("%timeit x = 1", None),
        ("%%bash\nx=1", None),
        ("  x = 1\n  x += 1", 2),
        ("%env A=1\nx = (7\n% 4\n!= 3)", False),
        ("x = '''\n%a\n!b'''\n!ls", "\n%a\n!b"),
    ],
)
def test_magics_are_skipped_and_python_is_not(cell, expected):
    code, names = without_magics(cell), {}
    exec(code, names)
    assert names.get("x") == expected and code.count("\n") == cell.count("\n")


def test_a_failing_cell_is_reported_and_the_next_one_runs(run, write, engine):
    cells = SETUP, "", "y = x * 2\nx.add_(1)\nprint('not run')", "\ndef (", "y.sum().backward()"
    book = write("a.ipynb", *cells, "print(x.grad)")
    status, out, err = run("record", book, "-o", "t", *engine)
    assert (status, out) == (1, "tensor([2., 2.])\n") and "    x.add_(1)\n" in err
    assert "teachgrad: cell 2, line 2 raised RuntimeError" in err
    assert "teachgrad: cell 3, line 2 raised SyntaxError" in err
    assert "cell 4, line 1" in run("show", "t")[1]
    status, out, _ = run("why", "t")
    assert status == 1 and "--> cell 2, line 2" in out and "--> cell 3, line 2" in out
    assert "2 faults" in out


def test_the_engines_errors_name_the_cell(run, write):
    book = write("a.ipynb", SETUP, "y = x.exp()\ny.add_(1)", "y.sum().backward()")
    err = run("record", book, "-o", "t")[2]
    assert "overwritten at cell 2, line 2: y.add_(1)" in err and "at cell 3, line 1: y.sum" in err


def test_a_notebook_runs_in_its_own_folder_as_in_jupyter(run, write):
    write("course/names.txt", "emma")
    write("course/helper.py", "word = 'near'")
    book = write(
        "course/a.ipynb",
        "from __future__ import annotations\nimport asyncio, helper",
        "def f(x: Undefined): ...\nawait asyncio.sleep(0)",
        "display(open('names.txt').read(), helper.word)",
    )
    assert run("record", book, "-o", "t") == (0, "'emma'\n'near'\n", "")
    status, text = run("why", "t")[:2]
    assert status == 0 and text.endswith("\nNo faults.\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not a Jupyter notebook"),
        ('{"worksheets": []}', "format 4"),
        ('{"cells": [{"cell_type": "code", "source": 3}]}', "cells[0].source"),
        ('{"cells": [], "metadata": {"kernelspec": {"language": "julia"}}}', "written in julia"),
    ],
)
def test_what_is_no_python_notebook_gets_one_message(run, tmp_path, content, message):
    (tmp_path / "a.ipynb").write_text(content)
    status, _, err = run("show", "a.ipynb")
    assert (status, err.count("\n")) == (2, 1) and message in err


@pytest.mark.slow
def test_places_in_a_running_notebook_have_the_cells_number():
    import nbclient
    import nbformat

    cells = [
        "import teachgrad as torch\nx = torch.ones(2, requires_grad=True)",
        "def square(x):\n    return x * x",
        "with torch.record() as trace:\n    square(x).sum().backward()\nprint(trace)",
        "try:\n    x.add_(1)\nexcept RuntimeError as error:\n    print(error)",
    ]
    book = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    nbclient.execute(book)
    timeline, error = (json.dumps(cell.outputs) for cell in book.cells[2:])
    assert "cell 2, line 2" in timeline and "cell 3, line 2" in timeline
    assert "at cell 4, line 2: x.add_(1)" in error


def test_what_follows_from_a_limit_of_the_engine_is_no_fault_either(run, write):
    status, out, err = run("why", write("a.ipynb", "import torch\ny = torch.not_written", "y + 1"))
    assert status == 2 and "fault:" not in out and "teachgrad why a.ipynb --engine torch" in err
