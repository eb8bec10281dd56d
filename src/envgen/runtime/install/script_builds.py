"""Lends a source build pip and urllib, on a machine that has no envgen."""

from __future__ import annotations

import base64
import shutil
import tempfile
from pathlib import Path
from typing import Callable
from urllib.parse import unquote_to_bytes

from ..base import urls
from ..building.builder import Toolbox, build_wheel
from ..model.plan import Build, Source
from .pip_program import Pip


def build_with_pip(build: Build, pip: Pip, prefix: Path | None, say: Callable[[str], None]) -> Path:
    shown = 0

    def advance(done: float, total: float, note: str) -> None:
        nonlocal shown
        tenth = int(10 * done / total) if total else 0
        if tenth != shown:
            shown = tenth
            say(f"  {tenth * 10}% {note}")

    toolbox = Toolbox(
        python=pip.python,
        prefix=prefix,
        install=lambda lines, target: pip.install(lines, "--target", str(target)),
        download=lambda source, into: _download(source, pip, into),
        say=say,
        advance=advance,
    )
    return build_wheel(build, pip.plan, pip.folder, toolbox)


def _download(source: Source, pip: Pip, into: Path) -> None:
    if source.url:
        _fetch(urls.expand(source.url), into)
        return
    with tempfile.TemporaryDirectory(prefix="envgen-") as scratch:
        pip.download_sdist(str(source.pypi), str(source.sha256), Path(scratch))
        shutil.copyfile(next(Path(scratch).iterdir()), into)


def _fetch(url: str, into: Path) -> None:
    from urllib.request import Request, urlopen

    request, login = Request(urls.with_userinfo(url, None)), urls.userinfo(url)
    if login:  # urllib would take it for a part of the host's name
        pair = unquote_to_bytes(login if ":" in login else f"{login}:")
        request.add_unredirected_header("Authorization", f"Basic {base64.b64encode(pair).decode()}")
    with urlopen(request, timeout=60) as remote, open(into, "wb") as file:
        shutil.copyfileobj(remote, file)
