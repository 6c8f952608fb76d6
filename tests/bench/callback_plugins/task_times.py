"""Records when each task starts and ends, as ansible-playbook's main process sees it."""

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
        self._marks: list[tuple[str, float]] = []

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        self._marks.append((task.get_name(), time.time()))

    def v2_playbook_on_stats(self, stats: Any) -> None:
        # A task lasts until the next one starts, so the controller's own work on its result counts.
        ends = [start for _, start in self._marks[1:]] + [time.time()]
        spans = [{"name": name, "start": start, "end": ends[i]} for i, (name, start) in enumerate(self._marks)]
        with open(os.environ["TASK_TIMES"], "w", encoding="utf-8") as file:
            json.dump(spans, file)
