"""Says what Ansible may template. Before 2.19 that is all text not marked, and from then on only text that is."""

from __future__ import annotations

from typing import Any

from ansible import template

_trust = getattr(template, "trust_as_template", None)


def as_template(text: str) -> Any:
    """For text that this collection wrote."""
    return _trust(text) if _trust else text


def as_data(value: Any) -> Any:
    """For decoded JSON from the cluster, which is never to be templated."""
    if _trust:
        return value
    from ansible.utils.unsafe_proxy import AnsibleUnsafeText

    # wrap_var does the same, several times slower.
    def mark(item: Any) -> Any:
        if type(item) is str:
            return AnsibleUnsafeText(item)
        if type(item) is dict:
            return {AnsibleUnsafeText(key) if "{" in key else key: mark(inner) for key, inner in item.items()}
        if type(item) is list:
            return [mark(inner) for inner in item]
        return item

    return mark(value)
