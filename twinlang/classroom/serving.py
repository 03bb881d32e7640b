"""Serves the page on the loopback address until the user stops it."""

from __future__ import annotations

import os
import socket
import warnings
import webbrowser
from pathlib import Path

import numpy as np
import uvicorn

from twinlang.classroom.guard import OwnPageOnly
from twinlang.classroom.lessons import Lesson
from twinlang.classroom.page import make_app
from twinlang.errors import TwinlangError, TwinlangWarning
from twinlang.language import library
from twinlang.language.load import load_spec
from twinlang.language.model_files import read_model_text

_LOOPBACK = "127.0.0.1"


def serve(model: str | None, port: int, open_browser: bool) -> None:
    """`model` is a file, which may have errors, or a library name. Port 0 is any that is free."""
    own, folder = {}, Path.cwd()
    if model is not None and os.path.isfile(model):
        own, folder = {Path(model).name: Lesson(read_model_text(Path(model)))}, Path(model).absolute().parent
    elif model is not None:
        own = {model: Lesson(library.text(load_spec(model).name))}
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise TwinlangError(f"Port {port} cannot be used: {error}. Name another, or leave out --port.") from None
    port = listener.getsockname()[1]
    app, address = OwnPageOnly(make_app(own, folder), port), f"http://{_LOOPBACK}:{port}/"
    print(f"The page is at {address}. It saves nothing. Press Ctrl-C to stop.", flush=True)
    if open_browser:
        webbrowser.open(address)
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=TwinlangWarning):
        uvicorn.Server(uvicorn.Config(app, log_level="warning", proxy_headers=False)).run([listener])
