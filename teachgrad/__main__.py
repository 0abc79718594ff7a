"""`python -m teachgrad` is the `teachgrad` command."""

from teachgrad.debugger.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
