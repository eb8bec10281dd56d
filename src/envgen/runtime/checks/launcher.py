"""Runs `node` through the user's launcher (srun, mpirun, wine, qemu) and collects each task's answer."""

from __future__ import annotations

import base64
import json
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any, Mapping

from ..base import process
from ..base.child import ENTRY
from ..base.errors import InputError
from .node import node_name, run_node

# Launchers merge the tasks' output, label it and cut long lines. So a message travels in numbered
# pieces, each short enough to be written at once, and each found wherever it is in a line.
_PIECE = re.compile(r"<envgen (\w+) (start|result) (\d+)/(\d+) ([\w=-]+)>")
_PIECE_SIZE = 400


def _encode(value: object) -> str:
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode()


def _decode(text: str) -> Any:
    return json.loads(base64.urlsafe_b64decode(text))


def main(order: str) -> int:
    """One task. It exits 0 whatever the verdict, since launchers end the others when one fails."""
    task = os.urandom(6).hex()

    def send(subject: str, value: object) -> None:
        text = _encode(value)
        pieces = [text[start : start + _PIECE_SIZE] for start in range(0, len(text), _PIECE_SIZE)]
        for number, piece in enumerate(pieces):
            os.write(1, f"<envgen {task} {subject} {number}/{len(pieces)} {piece}>\n".encode())

    send("start", node_name())
    send("result", run_node(_decode(order)))
    return 0


def split_command(launcher: str) -> list[str]:
    try:
        words = shlex.split(launcher.replace("\\", "\\\\") if sys.platform == "win32" else launcher)
    except ValueError as error:
        raise InputError(f"--launcher: {str(error).lower()}") from None
    if not words:
        raise InputError("--launcher is empty", 'give a command, such as "srun --gres=gpu:1"')
    return words


def launch(
    launcher: str, python: Path, order: Mapping[str, Any], env: Mapping[str, str]
) -> tuple[list[dict[str, Any]], process.Result]:
    """Each task's result, or only its `name` if it died; and the launcher's own exit and output."""
    received: dict[tuple[str, str], dict[int, str]] = {}
    messages: dict[tuple[str, str], Any] = {}

    def collect(line: str) -> None:
        for task, subject, number, count, piece in _PIECE.findall(line):
            pieces = received.setdefault((task, subject), {})
            pieces[int(number)] = piece
            if len(pieces) == int(count):
                messages[task, subject] = _decode("".join(pieces[n] for n in sorted(pieces)))
        # What a scheduler says while the job waits is the user's only sign of life.
        if not received and re.search(r"queued|waiting|allocated", line, re.I):
            print(line, file=sys.stderr, flush=True)

    command = [*split_command(launcher), str(python), str(ENTRY), "checks.launcher", _encode(order)]
    try:
        # No time limit: the queue may be long, and each task limits its own checks.
        result = process.run(command, env=env, on_line=collect)
    except process.CannotStart as error:
        raise InputError(f"--launcher: {error.message}") from None
    nodes = [
        messages.get((task, "result")) or {"name": messages.get((task, "start"), "unknown")}
        for task in dict.fromkeys(task for task, _ in received)
    ]
    said = "\n".join(line for line in result.output.splitlines() if not _PIECE.search(line))
    nodes.sort(key=lambda node: str(node["name"]))
    names = [node["name"] for node in nodes]
    for position, node in enumerate(nodes):
        if names.count(node["name"]) > 1:  # several tasks on one node
            node["name"] += f"/{position - names.index(node['name'])}"
    return nodes, result._replace(output=said)
