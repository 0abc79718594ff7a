"""A file server for trying the site on one's own machine."""

from __future__ import annotations

import functools
import sys
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from teachgrad.debugger.site.packages import SiteError

DEFAULT_PORT = 8000
# A browser insists on these, and what the system knows of them varies.
TYPES = {".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm"}


class _Handler(SimpleHTTPRequestHandler):
    extensions_map = SimpleHTTPRequestHandler.extensions_map | TYPES

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-cache")  # a new build shows on reloading
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass


class _Server(ThreadingHTTPServer):
    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a tab was closed or reloaded
            super().handle_error(request, client_address)


def server_for(folder: Path, port: int | None) -> ThreadingHTTPServer:
    """Only this machine can reach it. Without a port, it takes 8000 or else any that is free."""
    handler = functools.partial(_Handler, directory=str(folder))
    try:
        return _Server(("127.0.0.1", DEFAULT_PORT if port is None else port), handler)
    except (OSError, OverflowError) as error:
        if port is None:
            return server_for(folder, 0)
        raise SiteError(f"cannot serve on port {port}: {error}") from None
