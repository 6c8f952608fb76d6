"""Records when each task starts and ends, and what it did, as ansible-playbook's main process sees it."""

import json
import os
import time
from typing import Any

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "task_times"

    def __init__(self) -> None:
        super().__init__()
        self._spans: list[dict[str, Any]] = []

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        self._end_last()
        self._spans.append({"name": task.get_name(), "start": time.time()})

    def v2_runner_on_ok(self, result: Any) -> None:
        self._spans[-1].update(changed=result.is_changed(), found=len(result.result.get("resources", [])))

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self._end_last()
        with open(os.environ["TASK_TIMES"], "w", encoding="utf-8") as file:
            json.dump(self._spans, file)

    def _end_last(self) -> None:
        # A task lasts until the next one starts, so the controller's own work on its result counts.
        if self._spans:
            self._spans[-1]["end"] = time.time()
