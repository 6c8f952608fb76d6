"""Finds the collection's executable on the controller."""

from __future__ import annotations

import os

from . import source
from .installation import COLLECTION, NAME

_GO_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "i386": "386", "i686": "386", "armv7l": "arm"}


def platform_of(system: str, machine: str) -> str:
    """Go's name for the platform that `uname -s` and `uname -m` describe, such as linux/amd64."""
    return f"{system.lower()}/{_GO_ARCHITECTURES.get(machine, machine)}"


def shipped(platform: str | None = None) -> str:
    """Where the collection holds the executable for a platform, by default the controller's, if it has one."""
    return os.path.join(COLLECTION, "libexec", (platform or _controller()).replace("/", "_"), NAME)


def find(platform: str | None = None) -> str:
    """The path of the executable for a platform, by default the controller's.

    One that the collection does not hold is built from the bundled source.
    """
    path = shipped(platform)
    return path if os.path.isfile(path) else source.build_once(platform or _controller())


def _controller() -> str:
    uname = os.uname()
    return platform_of(uname.sysname, uname.machine)
