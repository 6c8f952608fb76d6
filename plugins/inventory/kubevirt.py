"""The inventory plugin. The collection's executable fetches and decides; this feeds Ansible."""

from __future__ import annotations

DOCUMENTATION = r"""
name: kubevirt
short_description: KubeVirt virtual machines as hosts
author:
  - The virtgo.kubevirt contributors (!UNKNOWN)
description:
  - Makes a host of each VirtualMachine, and of each VirtualMachineInstance that has none.
  - Gives the hosts, groups and variables of C(kubevirt.core.kubevirt), from the same options.
  - The inventory file's name must end in C(kubevirt.yml) or C(kubevirt.yaml).
extends_documentation_fragment:
  - virtgo.kubevirt.inventory
  - virtgo.kubevirt.connection
  - inventory_cache
  - constructed
options:
  plugin:
    description: Marks the file as this plugin's. The names in other collections work where their shims are installed.
    required: true
    choices: [virtgo.kubevirt.kubevirt, kubevirt, kubevirt.core.kubevirt, redhat.openshift_virtualization.kubevirt]
"""

EXAMPLES = r"""
# kubevirt.yml: the web servers of two namespaces, reached through the API server.
plugin: virtgo.kubevirt.kubevirt
namespaces: [staging, production]
label_selector: app=web
ssh_tunnel: true
keyed_groups:
  - key: vmi_node_name
    prefix: node
"""

import functools
import os
import tempfile
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable, Constructable

from ..plugin_utils import executable, installation, internals, process, ssh_tunnel, trust


class InventoryModule(BaseInventoryPlugin, Constructable, Cacheable):
    NAME = "virtgo.kubevirt.kubevirt"

    def verify_file(self, path: str) -> bool:
        return bool(super().verify_file(path)) and path.endswith(("kubevirt.yml", "kubevirt.yaml"))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        request = {
            "_virtgo_module": "_inventory",
            "config": self._read_config_data(path),
            "connections": {
                name: host.vars["ansible_connection"]
                for name, host in inventory.hosts.items()
                if host.vars.get("ansible_connection")
            },
        }
        if self.get_option("cache"):
            self._populate(self._ask_with_cache(path, request, may_read=cache))
        else:
            self._populate(self._ask(path, request))

    def _ask(self, path: str, request: dict[str, Any]) -> dict[str, Any]:
        try:
            reply = process.run(executable.find(), lambda: internals.encode(request))
        except installation.UnavailableError as error:
            raise AnsibleParserError(str(error)) from None
        for warning in reply.get("warnings", []):
            self.display.warning(f"{os.path.basename(path)}: {warning}")
        if "rc" in reply:
            raise AnsibleParserError(f"{installation.NAME} ended with status {reply['rc']}: {reply['module_stderr']}")
        if reply.get("failed"):
            raise AnsibleParserError(reply["msg"])
        return reply

    def _ask_with_cache(self, path: str, request: dict[str, Any], may_read: bool) -> dict[str, Any]:
        """The snapshot is JSON text that only the executable reads, and replaces if it does not fit."""
        key = self.get_cache_key(path)
        cached = self._cache.get(key) if may_read else None
        with tempfile.NamedTemporaryFile(prefix="virtgo-inventory-") as temporary:
            file = Path(temporary.name)
            if isinstance(cached, dict):
                file.write_bytes(str(cached.get("snapshot")).encode())
            reply = self._ask(path, {**request, "snapshot_file": str(file)})
            if reply["fetched"]:
                self._cache[key] = {"snapshot": file.read_bytes().decode()}
        return reply

    def _populate(self, reply: dict[str, Any]) -> None:
        inventory = self.inventory

        @functools.cache
        def group(name: str) -> str:
            return str(inventory.add_group(self._sanitize_group_name(name)))

        @functools.cache
        def namespace_group(name: str) -> str:
            inventory.add_child(group(reply["cluster"]), group(name))
            return group(name)

        constructs = any(self.get_option(option) for option in ("compose", "groups", "keyed_groups"))
        for found in reply["hosts"]:
            name, (namespace, *labels) = found["name"], found["groups"]
            is_new = name not in inventory.hosts
            inventory.add_host(name, namespace_group(namespace))
            for label in labels:
                inventory.add_host(name, group(label))

            host, variables = inventory.hosts[name], trust.as_data(found["vars"])
            if is_new:
                # set_variable copies and tags every nested value, which would take most of the run.
                host.vars.update(variables)
            else:
                for variable, value in variables.items():
                    host.set_variable(variable, value)
            if constructs:
                self._construct(host)
            if "tunnel" in found:
                ssh_tunnel.attach(host, **found["tunnel"])

    def _construct(self, host: Any) -> None:
        variables, strict = host.get_vars(), self.get_option("strict")
        # kubevirt.core fails on a bad compose whatever strict says. Ansible's own plugins do not.
        self._set_composite_vars(self.get_option("compose"), variables, host.name, strict=strict)
        self._add_host_to_composed_groups(self.get_option("groups"), variables, host.name, strict=strict)
        self._add_host_to_keyed_groups(self.get_option("keyed_groups"), variables, host.name, strict=strict)
