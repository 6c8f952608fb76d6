"""The host variables of an SSH tunnel: the inventory sets them, and the ssh_tunnel lookup completes them."""

from __future__ import annotations

import shlex
from typing import Any

from ansible import constants
from ansible.plugins.loader import connection_loader

from . import internals, trust

_ARGS = "ansible_ssh_args"
_OWN_ARGS = "virtgo_own_ssh_args"
_TUNNEL = "virtgo_ssh_tunnel"
_TEMPLATE = "{{ lookup('virtgo.kubevirt.ssh_tunnel', virtgo_ssh_tunnel) }}"
_COMMAND = "ProxyCommand=virtgo_kubevirt tunnel "


def attach(host: Any, alias: str, ssh_args: str) -> None:
    """Uses ansible_ssh_args, which leaves the user ansible_ssh_common_args and the extra_args at any precedence."""
    if str(host.vars.get("ansible_connection")).rpartition(".")[2] in ("winrm", "psrp"):
        return
    if host.vars.get(_ARGS, _TEMPLATE) != _TEMPLATE:
        host.vars[_OWN_ARGS] = host.vars[_ARGS]
    # Ansible shares one SSH connection among hosts of one address, and guests can report the same.
    host.vars["ansible_ssh_host"] = trust.as_data(alias)
    host.vars[_TUNNEL] = trust.as_data(ssh_args)
    host.vars[_ARGS] = trust.as_template(_TEMPLATE)


def complete(ssh_args: str, path: str, timeout: int) -> str:
    """Puts the executable's path and ssh's time limit in the ProxyCommand, in which ssh expands % first."""
    command = f"ProxyCommand={shlex.quote(path).replace('%', '%%')} tunnel --ssh-timeout={timeout} "
    words = shlex.split(ssh_args)
    return shlex.join(command + word[len(_COMMAND) :] if word.startswith(_COMMAND) else word for word in words)


def own_args(variables: Any) -> Any:
    """The ssh_args that the host would have without the tunnel. They may be a template."""
    if _OWN_ARGS in variables:
        return variables[_OWN_ARGS]
    host = _host_of(variables)
    hidden = None if host is None else internals.hidden_variable(variables, host, _ARGS)
    # A variable that calls the lookup itself has taken the place of ours, and holds the user's arguments already.
    if hidden is not None and "virtgo.kubevirt.ssh_tunnel" not in str(hidden):
        return hidden
    return setting("ssh_args") or ""


def setting(name: str, variables: Any = None) -> Any:
    """A setting of Ansible's ssh connection."""
    connection_loader.get("ssh", class_only=True)  # Loading it declares its settings.
    return constants.config.get_config_value(name, plugin_type="connection", plugin_name="ssh", variables=variables)


def _host_of(variables: Any) -> Any:
    """The host that ssh connects to. Under delegate_to, inventory_hostname still names the play's."""
    hosts, tunnel = internals.inventory_hosts(variables), variables.get(_TUNNEL)
    named = hosts.get(variables.get("inventory_hostname"))
    if named is not None and named.vars.get(_TUNNEL) == tunnel:
        return named
    return next((host for host in hosts.values() if host.vars.get(_TUNNEL) == tunnel), named)
