"""The private APIs of Ansible that differ between versions, so that a new ansible-core is met in one file."""

from __future__ import annotations

import copy
import json
import multiprocessing
import os
from typing import Any

from ansible import constants
from ansible.module_utils.common import json as ansible_json

# Finding the encoder imports modules. Here that happens once, and not in every task's worker.
_ENCODING: dict[str, Any]
if hasattr(ansible_json, "get_module_encoder"):  # 2.19 and newer
    _ENCODING = {"cls": ansible_json.get_module_encoder("legacy", ansible_json.Direction.CONTROLLER_TO_MODULE)}
else:
    _ENCODING = {"cls": ansible_json.AnsibleJSONEncoder, "vault_to_text": True}


def encode(args: dict[str, Any]) -> bytes:
    """Encodes as Ansible does for its own modules: plain JSON has no dates or vaulted values."""
    return json.dumps(args, **_ENCODING).encode()


def inventory_hosts(variables: Any) -> Any:
    """The inventory's Host objects by name. There are none while a value of hostvars is templated."""
    inventory = getattr(variables.get("hostvars"), "_inventory", None)
    return {} if inventory is None else inventory.hosts


def hidden_variable(variables: Any, host: Any, name: str) -> Any:
    """What one of inventory_hosts would have for a variable if no inventory source had set it on that host."""
    bare = copy.copy(host)
    bare.vars = {key: value for key, value in host.vars.items() if key != name}
    return variables["hostvars"]._variable_manager.get_vars(host=bare, include_hostvars=False).get(name)


class Task:
    """One run of a task, and the host that it runs on."""

    def __init__(self, action: Any, task_vars: dict[str, Any]) -> None:
        self._action = action
        self._vars = task_vars
        self.host: str = task_vars.get("inventory_hostname", "localhost")
        self.basedir: str = action._loader.get_basedir()
        self.no_log = bool(action._task.no_log)
        self.is_async = bool(action._task.async_val)
        self.is_local: bool = action._connection.transport == "local"
        self.becomes = bool(action._connection.become)
        self.takes_stdin = bool(action._connection.has_pipelining)
        self.is_windows = bool(getattr(action._connection._shell, "_IS_WINDOWS", False))

    def module(self) -> str:
        """The module's own short name, whatever the task called it."""
        # task.resolved_action would do, but local_action leaves it unset on 2.14.
        task = self._action._task
        loader = self._action._shared_loader_obj.module_loader
        found = loader.find_plugin_with_context(task.action, collection_list=task.collections)
        return str(found.resolved_fqcn or task.action).rpartition(".")[2]

    def args(self) -> dict[str, Any]:
        """A copy of the task's options: the original serves again for each retry."""
        return dict(self._action._task.args)

    def encode(self, args: dict[str, Any]) -> bytes:
        """The module's whole input: args, and Ansible's own keys such as check mode."""
        args = dict(args)
        if self.is_local and not self.becomes and not self.is_async:
            # The keeper of the connection ends with Ansible's main process, of which tasks are forks.
            main = multiprocessing.parent_process() or multiprocessing.current_process()
            args.update(_virtgo_run_folder=str(constants.DEFAULT_LOCAL_TMP), _virtgo_run_process=main.pid)
        self._action._update_module_args(self._action._task.action, args, self._vars)
        return encode(args)

    def environment(self) -> dict[str, str]:
        """What the task's `environment` keyword adds."""
        added: dict[str, Any] = {}
        self._action._compute_environment_string(added)
        return {str(name): str(value) for name, value in added.items()}

    def shell(self, command: str, stdin: bytes | None = None) -> tuple[int, str, str]:
        """Runs a simple command on the host with the task's `environment` and `become`."""
        prefix = self._action._compute_environment_string()
        ran = self._action._low_level_execute_command(f"{prefix} {command}".lstrip(), in_data=stdin)
        return ran["rc"], ran["stdout"], ran["stderr"]

    def upload(self, path: str) -> str:
        """Copies a file into the task's temporary folder on the host, readable by the `become` user."""
        shell = self._action._connection._shell
        folder = shell.tmpdir or self._action._make_tmp_path()
        uploaded: str = shell.join_path(folder, os.path.basename(path))
        self._action._transfer_file(path, uploaded)
        self._action._fixup_perms2([folder, uploaded])
        return uploaded

    def discard_uploads(self) -> None:
        """Removes the temporary folder, which an unprivileged `become` user may own by now."""
        self._action._remove_tmp_path(None)

    def execute(self, script: str, args: dict[str, Any], environment: dict[str, str]) -> dict[str, Any]:
        """Runs a script as an ordinary module, with an args file, and in the background under `async`."""
        action, task = self._action, self._action._task
        action._shared_loader_obj.module_loader.add_directory(os.path.dirname(script))
        own_environment = task.environment
        task.environment = [*(own_environment or []), environment]
        try:
            return dict(
                action._execute_module(
                    module_name="ansible.legacy." + os.path.splitext(os.path.basename(script))[0],
                    # Older versions write an args file with the plain JSON encoder.
                    module_args=json.loads(encode(args)),
                    task_vars=self._vars,
                    wrap_async=self.is_async,
                )
            )
        finally:
            task.environment = own_environment
