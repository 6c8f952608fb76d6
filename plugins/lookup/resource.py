"""Reads objects from the cluster, through the collection's executable."""

from __future__ import annotations

DOCUMENTATION = r"""
name: resource
short_description: Kubernetes objects of any kind
author:
  - The virtgo.kubevirt contributors (!UNKNOWN)
description:
  - Returns the objects that match a name or selectors, whole and unmasked, under the option names of the
    C(kubernetes.core.k8s) lookup. No match is an empty list; a kind that the cluster lacks is an error.
  - It runs on the controller. C(module_defaults) and a task's C(environment) do not reach a lookup.
extends_documentation_fragment:
  - virtgo.kubevirt.connection
options:
  kind:
    description: The kind of the objects. A plural or short name works too.
    type: str
  api_version:
    description: The API version to read the objects in. A kind that C(v1) lacks is looked for in every API group.
    type: str
    default: v1
  resource_name:
    description: Return only the object of this name.
    type: str
  namespace:
    description: The namespace to look in. Without it, all namespaces are searched.
    type: str
  label_selector:
    description: Labels that must match, such as C(app=web,tier!=db).
    type: str
  field_selector:
    description: Fields that must match, such as C(status.phase=Running).
    type: str
  resource_definition:
    description: A manifest whose API version, kind, name and namespace take the place of those options.
    type: raw
  src:
    description: A file with such a manifest.
    type: str
  cluster_info:
    description: Return the cluster's version, or the names of its API groups, in place of objects.
    type: str
    choices: [version, api_groups]
"""

EXAMPLES = r"""
- name: Show the names of the web servers
  ansible.builtin.debug:
    msg: "{{ web_servers | map(attribute='metadata.name') }}"
  vars:
    web_servers: "{{ query('virtgo.kubevirt.resource', kind='vm', namespace='default', label_selector='app=web') }}"
"""

RETURN = r"""
_raw:
  description: The matching objects, or one item with what C(cluster_info) asks for.
  type: list
  elements: raw
"""

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase
from ansible.utils.display import Display

from ..plugin_utils import executable, installation, internals, process


class LookupModule(LookupBase):
    def run(self, terms: list[Any], variables: Any = None, **kwargs: Any) -> list[Any]:
        if terms:
            raise AnsibleLookupError("the resource lookup takes only named options, such as kind='Pod'")
        # Kubernetes has dropped this option of the kubernetes.core lookup.
        kwargs.pop("include_uninitialized", None)
        if isinstance(src := kwargs.get("src"), str):
            kwargs["src"] = self.find_file_in_search_path(variables, "files", src, ignore_missing=True) or src
        request = internals.encode({**kwargs, "_virtgo_module": "_lookup"})
        try:
            reply = process.run(executable.find(), lambda: request)
        except installation.UnavailableError as error:
            raise AnsibleLookupError(str(error)) from None
        for warning in reply.get("warnings", []):
            Display().warning(warning)
        if reply.get("failed"):
            raise AnsibleLookupError(f"{reply['msg']} {reply.get('module_stderr', '')}".rstrip())
        return list(reply["found"])
