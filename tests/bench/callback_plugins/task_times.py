"""Records when each task starts and ends, and what it did, as ansible-playbook's main process sees it."""

import json
import os
import time
from typing import Any

from ansible.plugins.callback import default

DOCUMENTATION = """
name: task_times
type: stdout
short_description: Ansible's default output, with the tasks' times in a file
description: A second callback would get its own copy of each result, and that would be timed with the task.
extends_documentation_fragment: [default_callback, result_format_callback]
"""


class CallbackModule(default.CallbackModule):
    CALLBACK_NAME = "task_times"

    def __init__(self) -> None:
        super().__init__()
        self._spans: list[dict[str, Any]] = []

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        self._end_last()
        self._spans.append({"name": task.get_name(), "start": time.time()})
        super().v2_playbook_on_task_start(task, is_conditional)

    def v2_runner_on_ok(self, result: Any) -> None:
        self._spans[-1].update(changed=result.is_changed(), found=len(result.result.get("resources", [])))
        super().v2_runner_on_ok(result)

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self._end_last()
        with open(os.environ["TASK_TIMES"], "w", encoding="utf-8") as file:
            json.dump(self._spans, file)
        super().v2_playbook_on_stats(stats)

    def _end_last(self) -> None:
        # A task lasts until the next one starts, so the controller's own work on its result counts.
        if self._spans:
            self._spans[-1]["end"] = time.time()
