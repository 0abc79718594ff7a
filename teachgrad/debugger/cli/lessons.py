"""Copy the course's index, notebooks and examples into a folder. No file there is overwritten.

example: teachgrad lessons my-course
"""

import argparse
import importlib.util
import shlex
from pathlib import Path

from teachgrad.debugger.cli.problem import Problem
from teachgrad.debugger.gallery import lessons_folder
from teachgrad.debugger.text import count, printable

PATTERNS = ("*.ipynb", "examples/*.py")


def add_options(parser: argparse.ArgumentParser) -> None:
    help = "made if it is not there (default: teachgrad-lessons)"
    parser.add_argument(
        "folder", metavar="DIR", type=Path, nargs="?", default=Path("teachgrad-lessons"), help=help
    )


def run(options: argparse.Namespace) -> int:
    if options.arguments:
        raise Problem("`lessons` runs no script, so it takes nothing after --.")
    from teachgrad.debugger.course.catalogue import INDEX

    course, folder = lessons_folder(), options.folder
    files = [path for pattern in PATTERNS for path in sorted(course.glob(pattern))]
    try:
        if folder.exists() and not folder.is_dir():
            raise Problem(f"{folder} is a file. Name a folder, which need not exist yet.")
        (folder / "examples").mkdir(parents=True, exist_ok=True)
        copied = sum(_copy(path, folder / path.relative_to(course)) for path in files)
    except OSError as error:
        raise Problem(f"cannot write {error.filename or folder}: {error.strerror}") from None
    kept = f" Kept {count(len(files) - copied, 'file')} already there." * (copied < len(files))
    print(printable(f"Copied {count(copied, 'file')} to {folder}.{kept}"))
    if not importlib.util.find_spec("jupyterlab"):
        print("The lessons need JupyterLab and matplotlib. In teachgrad's folder, run:")
        print("  pip install '.[lessons]'")
    print(printable(f"To begin: jupyter lab {shlex.quote(str(folder / INDEX))}"))
    return 0


def _copy(source: Path, target: Path) -> bool:
    """False if the name is taken."""
    content = source.read_bytes()
    try:
        file = target.open("xb")
    except FileExistsError:
        return False
    try:
        with file:
            file.write(content)
    except OSError:
        target.unlink()  # half a file would be kept by the next attempt
        raise
    return True
