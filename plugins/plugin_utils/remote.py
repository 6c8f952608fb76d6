"""Runs the executable through the task's connection: on another host, under `become` or under `async`."""

from __future__ import annotations

import hashlib
import shlex
from pathlib import Path
from typing import Any

from . import executable, installation, process
from .internals import Task

_SCRIPTS = Path(__file__).with_name("shell")
# Sets an answer of our shell scripts apart from what login scripts and `become` print.
_ANSWER = "virtgo-answer:"


def run(task: Task, args: dict[str, Any]) -> dict[str, Any]:
    """Runs the module on the task's host, after sending the executable if the host lacks it."""
    path = _provide(task)
    # Under `become`, standard input may be needed for the password.
    if task.takes_stdin and not task.becomes and not task.is_async:
        return process.parse_result(*task.shell(f"{shlex.quote(path)} -", stdin=task.encode(args)))
    return task.execute(str(_SCRIPTS / "virtgo_kubevirt_launcher.sh"), args, {"VIRTGO_KUBEVIRT_EXECUTABLE": path})


def _provide(task: Task) -> str:
    """The path of an executable on the host that the task's user can run."""
    if task.is_windows:
        raise installation.UnavailableError(
            f"The modules of virtgo.kubevirt do not run on Windows, and need not run on {task.host}: "
            "they only talk to the cluster's API. Add `delegate_to: localhost` to the task."
        )
    if task.is_local:
        path = executable.find()
        if _ask(task, f'[ -x "$1" ]; echo {_ANSWER}$?', path) == "0":
            return path
    else:
        system, _, machine = _ask(task, f'name=$(uname -sm) && echo "{_ANSWER}$name"').partition(" ")
        path = executable.find(executable.platform_of(system, machine))

    lines = (line.strip() for line in (_SCRIPTS / "cache.sh").read_text().splitlines())
    cache = " ".join(line for line in lines if line and not line.startswith("#"))
    digest = hashlib.sha256(Path(path).read_bytes()).hexdigest()
    cached = _ask(task, cache, "find", digest)
    if cached:
        return cached
    try:
        return _ask(task, cache, "store", digest, task.upload(path))
    finally:
        task.discard_uploads()


def _ask(task: Task, script: str, *words: str) -> str:
    status, stdout, stderr = task.shell(shlex.join(["/bin/sh", "-c", script, "sh", *words]))
    for line in stdout.splitlines():
        if _ANSWER in line:
            return line.partition(_ANSWER)[2]
    said = f"{stdout.strip()} {stderr.strip()}".strip() or f"the shell ended with status {status}"
    raise installation.UnavailableError(f"Cannot put the executable of virtgo.kubevirt on the task's host: {said}")
