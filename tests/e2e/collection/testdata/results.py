"""A stdout callback that prints each result as one line of JSON, for the tests to read."""

from __future__ import annotations

import json
from typing import Any

from ansible.module_utils.common.json import AnsibleJSONEncoder
from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "results"

    def _print(self, result: Any, **added: bool) -> None:
        line = {"task": result.task_name, "result": dict(result._result, **added)}
        self._display.display("RESULT " + json.dumps(line, cls=AnsibleJSONEncoder))

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        """Ansible hides `failed` from callbacks, from 2.21 on also in the items of a loop."""
        self._print(result, failed=True)

    v2_runner_on_ok = v2_runner_on_unreachable = _print
