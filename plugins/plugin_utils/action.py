"""The action plugin of every module: runs the collection's executable where the task runs."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

# Ansible keeps no bytecode of a collection, so what a local task does not need is imported later.
from . import executable, installation, internals, process


class ActionModule(ActionBase):
    """Runs the executable in place when it can, and through the task's connection otherwise."""

    @classmethod
    def get_finalize_task_args_context(cls, *args: Any, **kwargs: Any) -> Any:
        """Lets the executable start up while Ansible still templates the task and loads its connection.

        ansible-core calls this from 2.19 on. It may change or drop the hook, so nothing but speed depends on it.
        """
        process.start_ahead(executable.shipped())
        return super().get_finalize_task_args_context(*args, **kwargs)

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        # ActionBase.__init__ resets this on older versions of ansible-core.
        self._supports_async = True
        super().run(tmp, task_vars)
        task_vars = task_vars or {}
        task = internals.Task(self, task_vars)

        def args() -> dict[str, Any]:
            module = task.module()
            return {**self._prepare(module, task.args(), task_vars), "_virtgo_module": module}

        # No result needs marking against templating: Ansible marks all that an action returns as
        # unsafe before 2.19, and from 2.19 on trusts only text that came from a playbook.
        try:
            if task.is_local and not task.becomes and not task.is_async:
                path = executable.find()
                if os.access(path, os.X_OK):
                    return _run_in_place(task, path, args)
            process.dismiss()
            from . import remote

            return remote.run(task, args())
        except installation.UnavailableError as error:
            raise AnsibleActionFail(str(error)) from None

    def _prepare(self, module: str, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        """Applies prepare(action, args, task_vars) of plugin_utils/prepare_<module>.py, if there is one.

        That is the place for work that only the controller can do, such as rendering a template.
        """
        name = f"prepare_{module}"
        if not os.path.exists(os.path.join(os.path.dirname(executable.__file__), f"{name}.py")):
            return args
        preparer = importlib.import_module(f"{executable.__package__}.{name}")
        return dict(preparer.prepare(self, args, task_vars))


def _run_in_place(task: internals.Task, path: str, args: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    display = Display()

    def show(line: str) -> None:
        # On stdout it would corrupt the output of JSON callbacks.
        display.display(f"[{task.host}] {line}", stderr=True)

    def encoded() -> bytes:
        return task.encode({**args(), "_virtgo_progress": not task.no_log, "_virtgo_directory": task.basedir})

    display.vvv(f"EXEC {path} -", host=task.host)
    return process.run(path, encoded, environment=task.environment(), on_progress=show)
