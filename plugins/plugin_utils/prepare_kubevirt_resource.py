"""Reads kubevirt_resource's `src` and renders its `template`, which only the controller can do."""

from __future__ import annotations

import base64
import codecs
import os
from typing import Any

from ansible import template as templating
from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean

from . import internals

_SOURCES = ("definition", "resource_definition", "inline", "src", "template")
_JINJA_DEFAULTS: dict[str, Any] = {
    "block_start_string": "{%",
    "block_end_string": "%}",
    "variable_start_string": "{{",
    "variable_end_string": "}}",
    "comment_start_string": "{#",
    "comment_end_string": "#}",
    "newline_sequence": "\n",
    "trim_blocks": True,
    "lstrip_blocks": False,
}


def prepare(action: Any, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
    """Puts the files' content into `definition`. The executable parses it, and refuses options that conflict."""
    given = [name for name in _SOURCES if args.get(name) is not None]
    if "src" in given and not str(args["src"]).strip():
        given.remove("src")
    if given == ["template"]:
        templates = args["template"] if isinstance(args["template"], list) else [args["template"]]
        files = [_render(action, entry, task_vars) for entry in templates]
    elif given == ["src"] and (path := _find_src(action, args)):
        files = [(path, _read(action, path))]
    else:
        return args
    # In base64, because a file need not be UTF-8.
    encoded = [{"name": name, "base64": base64.b64encode(content).decode()} for name, content in files]
    others = {name: value for name, value in args.items() if name not in _SOURCES}
    return {**others, "definition": {"_virtgo_files": encoded}}


def _find_src(action: Any, args: dict[str, Any]) -> str | None:
    src = args["src"]
    if not isinstance(src, str) or "://" in src or boolean(args.get("remote_src") or False, strict=False):
        return None
    try:
        path = str(action._find_needle("files", src))
    except AnsibleError:
        return None
    return path if os.path.isfile(path) else None


def _read(action: Any, path: str) -> bytes:
    decrypted = action._loader.get_real_file(path)
    try:
        with open(decrypted, "rb") as file:
            return file.read()
    finally:
        action._loader.cleanup_tmp_file(decrypted)


def _render(action: Any, entry: Any, task_vars: dict[str, Any]) -> tuple[str, bytes]:
    name, settings = _settings(entry)
    try:
        path = str(action._find_needle("templates", name))
        content = _read(action, path)
        text = content.decode("utf-16" if content[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig")
        folders = [os.path.dirname(path)]
        for folder in [*task_vars.get("ansible_search_path", []), action._loader.get_basedir()]:
            folders += [os.path.join(folder, "templates"), folder]
        variables = {"ansible_managed": "Ansible managed", **task_vars, "template_path": name}
        variables["template_fullpath"] = path
        rendered = _evaluate(action._templar, text, folders, variables, settings)
    except UnicodeDecodeError:
        raise AnsibleActionFail(f"cannot read the template {name}: save it as UTF-8") from None
    except (AnsibleError, OSError, UnicodeError) as error:
        raise AnsibleActionFail(f"cannot render the template {name}: {error}") from None
    # A template that is one expression gives that expression's value.
    content = rendered.encode() if isinstance(rendered, str) else internals.encode(rendered)
    return f"the rendered {name}", content


def _settings(entry: Any) -> tuple[str, dict[str, Any]]:
    given = dict(entry) if isinstance(entry, dict) else {"path": entry}
    name = given.pop("path", None)
    if not isinstance(name, str) or not name:
        raise AnsibleActionFail("template must be a path, a mapping with a path, or a list of these")
    if "\n" in name:
        raise AnsibleActionFail("template takes a file's path; give the text of a manifest as definition")
    if unknown := sorted(set(given) - set(_JINJA_DEFAULTS)):
        raise AnsibleActionFail(f"template has no key {unknown[0]}; it takes path, {', '.join(_JINJA_DEFAULTS)}")
    settings = dict(_JINJA_DEFAULTS)
    for key, value in given.items():
        if value is not None:
            settings[key] = boolean(value, strict=False) if key.endswith("_blocks") else str(value)
    # People write it in single quotes or none, where YAML leaves the backslashes.
    settings["newline_sequence"] = settings["newline_sequence"].replace("\\r", "\r").replace("\\n", "\n")
    if settings["newline_sequence"] not in ("\n", "\r", "\r\n"):
        raise AnsibleActionFail(r"a template's newline_sequence must be \n, \r or \r\n")
    return name, settings


def _evaluate(templar: Any, text: str, folders: list[str], variables: dict[str, Any], settings: dict[str, Any]) -> Any:
    if hasattr(templating, "trust_as_template"):  # 2.19 and newer
        own = templar.copy_with_new_env(searchpath=folders, available_variables=variables)
        return own.template(templating.trust_as_template(text), escape_backslashes=False, overrides=settings)
    # This environment gives text even where jinja2_native is on.
    own = templar.copy_with_new_env(
        environment_class=templating.AnsibleEnvironment, searchpath=folders, available_variables=variables, **settings
    )
    return own.do_template(text, preserve_trailing_newlines=True, escape_backslashes=False)
