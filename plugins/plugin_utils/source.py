"""Builds the executable from the Go source that the collection carries."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from ansible.utils.display import Display

from .installation import COLLECTION, NAME, UnavailableError

_SOURCES = ("go.mod", "go.sum", "collection", "internal", "modules")


def build_once(platform: str) -> str:
    """The path of this source's build for a platform, in the user's cache: the collection may be read-only."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    built = cache / "virtgo.kubevirt" / "built" / f"{platform.replace('/', '_')}-{_digest()}" / NAME
    if built.is_file():
        return str(built)

    go = shutil.which("go")
    if go is None:
        raise UnavailableError(
            f"This copy of virtgo.kubevirt has no executable for {platform}. Either install Go on the controller "
            "(https://go.dev/dl/) and run the task again, which builds one, or install a tarball of the collection "
            f"that has one: a release, or the one that `make dist PLATFORMS={platform}` writes."
        )
    try:
        built.parents[2].mkdir(mode=0o700, parents=True, exist_ok=True)
        built.parent.mkdir(parents=True, exist_ok=True)
        with open(built.with_name("lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not built.is_file():
                _build(go, platform, built)
    except OSError as error:
        raise UnavailableError(
            f"Cannot build the executable of virtgo.kubevirt for {platform}: {error}. "
            "Set XDG_CACHE_HOME on the controller to a folder that can be written."
        ) from None
    return str(built)


def _digest() -> str:
    digest = hashlib.sha256()
    for source in _SOURCES:
        top = Path(COLLECTION, source)
        for path in [top, *sorted(top.rglob("*"))]:
            if path.is_file():
                content = path.read_bytes()
                digest.update(f"{path.relative_to(COLLECTION)}\0{len(content)}\0".encode() + content)
    return digest.hexdigest()[:32]


def _build(go: str, platform: str, built: Path) -> None:
    Display().display(
        f"Building the executable of virtgo.kubevirt for {platform} into {built.parent}. "
        "This happens once and can take a few minutes.",
        stderr=True,
    )
    system, _, architecture = platform.partition("/")
    unfinished = built.with_name("unfinished")
    ran = subprocess.run(
        [go, "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", unfinished, f"./collection/cmd/{NAME}"],
        cwd=COLLECTION,
        env={**os.environ, "CGO_ENABLED": "0", "GOOS": system, "GOARCH": architecture, "GOWORK": "off"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if ran.returncode != 0:
        said = "\n".join(line for line in ran.stdout.splitlines() if not line.startswith("go: downloading "))
        raise UnavailableError(f"Cannot build the executable of virtgo.kubevirt for {platform}. Go said:\n{said}")
    unfinished.replace(built)
