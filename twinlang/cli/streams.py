"""Standard output and error that never interrupt a command, so that it still writes its files."""

import errno
import io
import os
import sys
from typing import Any, TextIO


class Outlet(io.RawIOBase):
    """Passes bytes on until the first failure, and remembers it."""

    def __init__(self, descriptor: int | None) -> None:
        self._descriptor = descriptor
        self._error: OSError | None = None

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        if self._descriptor is None:
            raise io.UnsupportedOperation("the stream is closed")
        return self._descriptor

    def write(self, data: Any) -> int:
        if self._error is None:
            try:
                return os.write(-1 if self._descriptor is None else self._descriptor, data)
            except OSError as error:
                self._error = error
        return len(data)

    @property
    def failure(self) -> str | None:
        """A reader that has seen enough, as `head` has, is no failure."""
        if self._error is None or isinstance(self._error, BrokenPipeError):
            return None
        return "it is closed" if self._error.errno == errno.EBADF else self._error.strerror


def guard_streams() -> Outlet:
    """Makes both streams UTF-8, and returns standard output's outlet."""
    sys.stdout, outlet = _guarded(sys.stdout)
    sys.stderr, _ = _guarded(sys.stderr)
    return outlet


def _guarded(stream: TextIO | None) -> tuple[TextIO, Outlet]:
    outlet = Outlet(None if stream is None else stream.fileno())
    if isinstance(stream, io.TextIOWrapper) and stream.isatty():
        stream.reconfigure(encoding="utf-8", errors="replace")
        return stream, outlet
    return io.TextIOWrapper(io.BufferedWriter(outlet), "utf-8", "replace", line_buffering=True), outlet
