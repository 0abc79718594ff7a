"""How a command says that it cannot go on."""


class Problem(Exception):
    """A wrong call or unreadable input. It becomes one line on stderr, and exit status 2."""
