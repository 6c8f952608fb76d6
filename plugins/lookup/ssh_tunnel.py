"""Completes a host's SSH tunnel where and when the playbook runs."""

from __future__ import annotations

DOCUMENTATION = r"""
name: ssh_tunnel
short_description: SSH arguments that reach a guest through the API server
author:
  - The virtgo.kubevirt contributors (!UNKNOWN)
description:
  - With C(ssh_tunnel), the inventory plugin sets each host's C(ansible_ssh_args) to a call of this lookup.
  - It puts in the path of the collection's executable, so an exported inventory works wherever the collection
    is installed, and adds the C(ssh_args) that the host would have had without the tunnel.
options:
  _terms:
    description: The host's C(virtgo_ssh_tunnel) variable.
    required: true
"""

EXAMPLES = r"""
- name: Show the arguments with which Ansible's ssh reaches this host
  ansible.builtin.debug:
    msg: "{{ lookup('virtgo.kubevirt.ssh_tunnel', virtgo_ssh_tunnel) }}"
"""

RETURN = r"""
_raw:
  description: Arguments for ssh, scp and sftp, quoted as for a shell.
  type: list
  elements: str
"""

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from ..plugin_utils import executable, installation, ssh_tunnel


class LookupModule(LookupBase):
    def run(self, terms: list[Any], variables: Any = None, **kwargs: Any) -> list[str]:
        try:
            path = executable.find()
        except installation.UnavailableError as error:
            raise AnsibleLookupError(str(error)) from None
        variables, template = variables or {}, self._templar.template
        own = template(ssh_tunnel.own_args(variables)) or ""
        limits = {name: template(variables[name]) for name in ("ansible_ssh_timeout",) if name in variables}
        timeout = ssh_tunnel.setting("timeout", limits) or 0
        # Of two values for one option, ssh takes the first.
        return [f"{ssh_tunnel.complete(str(term), path, timeout)} {own}".rstrip() for term in terms]
