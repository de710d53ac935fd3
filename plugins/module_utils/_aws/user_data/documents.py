"""Reads the formats that are data: AL2023's NodeConfig, Bottlerocket's settings and cloud-config."""

from __future__ import annotations

import shlex
from contextlib import suppress
from typing import Any

from ..._libraries import msgspec
from .flags import Flags, as_flags

# A real NodeConfig nests less than half as deep.
_DEEPEST = 24


def node_config_flags(parts: list[str]) -> Flags:
    """Merges the NodeConfigs as nodeadm does: a later one wins, and kubelet flags overrule the kubelet's config."""
    documents = [each for part in parts if "NodeConfig" in part for each in _yaml(part)]
    specs = [_at(each, dict, "spec") for each in documents if _at(each, str, "kind") == "NodeConfig"]
    settings: Flags = []
    words: list[str] = []
    for spec in specs:
        config = _at(spec, dict, "kubelet", "config")
        taints = (
            f"{_at(each, str, 'key')}={_at(each, str, 'value')}:{_at(each, str, 'effect')}"
            for each in _at(config, list, "registerWithTaints")
        )
        settings += [
            ("max-pods", _at(config, str, "maxPods")),
            ("register-with-taints", ",".join(taints)),
            ("kube-reserved", _pairs(config, "kubeReserved")),
            ("system-reserved", _pairs(config, "systemReserved")),
            ("eviction-config", _pairs(config, "evictionHard", "<")),
            ("max-pods-expression", _at(spec, str, "kubelet", "maxPodsExpression")),
            ("local-disks", _at(spec, str, "instance", "localStorage", "strategy")),
        ]
        words += [word for flag in _texts(_at(spec, list, "kubelet", "flags")) for word in flag.split()]
    # The empty values go first, so that they replace nothing.
    return sorted(settings, key=lambda flag: bool(flag[1])) + as_flags(words)


def bottlerocket_flags(text: str) -> Flags:
    settings: dict[str, Any] = {}
    with suppress(ValueError, RecursionError, msgspec.DecodeError):
        settings = _at(msgspec.toml.decode(text), dict, "settings") if "settings" in text else {}
    if not settings:
        return []
    kubernetes = _at(settings, dict, "kubernetes")
    taints = _at(kubernetes, dict, "node-taints").items()
    commands = (_at(each, list, "commands") for each in _at(settings, dict, "bootstrap-commands").values())
    return [
        ("node-labels", _pairs(kubernetes, "node-labels")),
        ("register-with-taints", ",".join(f"{key}={each}" for key, values in taints for each in _texts(values))),
        ("max-pods", _at(kubernetes, str, "max-pods")),
        ("kube-reserved", _pairs(kubernetes, "kube-reserved")),
        ("system-reserved", _pairs(kubernetes, "system-reserved")),
        ("eviction-config", _pairs(kubernetes, "eviction-hard", "<")),
        ("local-disks", "raid0" * any(_binds_kubelet(_texts(command)) for each in commands for command in each)),
    ]


def cloud_config_script(text: str) -> str:
    """The files that it writes and the commands that it runs, as one script."""
    config = next(iter(_yaml(text)), None)
    files = [_at(each, str, "content") for each in _at(config, list, "write_files")]
    commands = [each if isinstance(each, str) else shlex.join(_texts(each)) for each in _at(config, list, "runcmd")]
    return "\n".join(files + commands)


def _binds_kubelet(command: list[str]) -> bool:
    """With no directories named, Bottlerocket binds all that it can."""
    return command[1:3] == ["ephemeral-storage", "bind"] and ("/var/lib/kubelet" in command or not command[3:])


def _yaml(text: str) -> list[Any]:
    """The documents, with every scalar as text. Aliases and deep nesting are refused, since they can take minutes."""
    import yaml

    depth = 0
    with suppress(yaml.YAMLError, ValueError, OverflowError):
        for event in yaml.parse(text, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _DEEPEST or isinstance(event, yaml.AliasEvent):
                return []
        return list(yaml.load_all(text, yaml.BaseLoader))
    return []


def _at(value: Any, kind: type, *path: str) -> Any:
    """What a document holds at a path, or an empty `kind` if it holds anything else."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    if kind is str and isinstance(value, int) and value < 2**63:
        return str(value).lower()
    return value if isinstance(value, kind) else kind()


def _texts(value: Any) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


def _pairs(parent: dict[str, Any], key: str, sign: str = "=") -> str:
    table = _at(parent, dict, key)
    return ",".join(f"{name}{sign}{_at(table, str, name)}" for name in table if isinstance(table[name], (str, int)))
