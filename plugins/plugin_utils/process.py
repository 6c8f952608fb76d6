"""Runs the executable as a child of this process, and never leaves it behind."""

from __future__ import annotations

import contextlib
import json
import os
import selectors
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator
from typing import Any

from .installation import UnavailableError

_PROGRESS = b"virtgo-progress: "
_SECONDS_TO_STOP = 3
# Ansible acts on these keys of a result. No module of ours returns them, and a remote host must not steer the play.
_ORDERS_TO_ANSIBLE = ("_ansible_", "add_group", "add_host", "ansible_facts", "ansible_stats")

# Children that wait for their args, by the id of their parent: a fork must not use another process's pipes.
_started_ahead: dict[int, subprocess.Popen[bytes]] = {}


def start_ahead(path: str) -> None:
    """Starts the executable for a run that is likely to follow. It does nothing until it has its args."""
    if os.getpid() not in _started_ahead:
        with contextlib.suppress(UnavailableError):
            _started_ahead[os.getpid()] = _start(path, None)


def dismiss() -> None:
    """Ends a child that was started ahead in vain. If this is never called, the child ends when its parent does."""
    if child := _started_ahead.pop(os.getpid(), None):
        with child:
            child.kill()


def run(
    path: str,
    args: Callable[[], bytes],
    environment: dict[str, str] | None = None,
    on_progress: Callable[[str], None] = lambda line: None,
) -> dict[str, Any]:
    """Gives the executable its JSON args on standard input, and returns its result.

    args is called once the executable has been started, so that both work at the same time.
    """
    waiting = _started_ahead.get(os.getpid())
    fits = waiting is not None and waiting.args == [path, "-"] and not environment
    child = _started_ahead.pop(os.getpid()) if fits else _start(path, environment)
    with child, _stopped_if_interrupted(child):
        dismiss()
        stdout, stderr = _exchange(child, args(), on_progress)
        status = child.wait()
    return parse_result(status, stdout.decode(errors="replace"), stderr.decode(errors="replace"))


def parse_result(status: int, stdout: str, stderr: str) -> dict[str, Any]:
    """The result among the lines of stdout, to which a login script may have added."""
    for line in reversed(stdout.split("\n")):
        if line.startswith("{"):
            with contextlib.suppress(ValueError):
                result = json.loads(line)
                return {key: value for key, value in result.items() if not key.startswith(_ORDERS_TO_ANSIBLE)}
    ending = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
    return {
        "failed": True,
        "msg": f"The module {ending} and gave no result, so what it changed is unknown. See module_stderr.",
        "module_stdout": stdout,
        "module_stderr": stderr,
        "rc": status,
    }


def _start(path: str, environment: dict[str, str] | None) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            [path, "-"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, **environment} if environment else None,
            # A group of its own, so that a credential plugin that it started is stopped with it.
            start_new_session=True,
        )
    except OSError as error:
        raise UnavailableError(f"Cannot start {path}: {error}") from None


def _exchange(child: subprocess.Popen[bytes], args: bytes, on_progress: Callable[[str], None]) -> tuple[bytes, bytes]:
    if not (child.stdin and child.stdout and child.stderr):
        raise ValueError("the child needs three pipes")
    # The executable reads all of its input before it writes, or refuses it and says why.
    with contextlib.suppress(BrokenPipeError), child.stdin:
        child.stdin.write(args)

    stdout, stderr, unfinished_line = bytearray(), bytearray(), b""
    with selectors.DefaultSelector() as selector:
        selector.register(child.stdout, selectors.EVENT_READ)
        selector.register(child.stderr, selectors.EVENT_READ)
        # A credential plugin's own children can hold stderr open for ever, so only stdout is waited for.
        while ready := selector.select(None if child.stdout in selector.get_map() else 0):
            for key, _ in ready:
                chunk = os.read(key.fd, 1 << 16)
                if not chunk:
                    selector.unregister(key.fileobj)
                elif key.fileobj is child.stdout:
                    stdout += chunk
                else:
                    *lines, unfinished_line = (unfinished_line + chunk).split(b"\n")
                    for line in lines:
                        if line.startswith(_PROGRESS):
                            on_progress(line[len(_PROGRESS) :].decode(errors="replace"))
                        else:
                            stderr += line + b"\n"
    return bytes(stdout), bytes(stderr + unfinished_line)


@contextlib.contextmanager
def _stopped_if_interrupted(child: subprocess.Popen[bytes]) -> Iterator[None]:
    """A task's `timeout` arrives as an exception, but a signal ends Ansible's worker without raising one."""
    handlers: dict[int, Any] = {}

    def stop_and_pass_on(number: int, _frame: object) -> None:
        _stop(child)
        signal.signal(number, handlers[number])
        signal.raise_signal(number)

    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                handlers[number] = signal.signal(number, stop_and_pass_on)
    try:
        yield
    except BaseException:
        _stop(child)
        raise
    finally:
        for caught, handler in handlers.items():
            signal.signal(caught, handler)


def _stop(child: subprocess.Popen[bytes]) -> None:
    if child.returncode is not None:
        return
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(_SECONDS_TO_STOP)
        os.killpg(child.pid, signal.SIGKILL)
