"""Where the collection is installed, and what its executable is called."""

from __future__ import annotations

import os

NAME = "virtgo_kubevirt"
COLLECTION = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))


class UnavailableError(Exception):
    """The executable cannot be had or started. The message is for the playbook's author."""
