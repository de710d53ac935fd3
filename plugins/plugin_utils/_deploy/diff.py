"""A deploy's result as `--diff` shows it."""

from __future__ import annotations

from typing import Any

import yaml


def readable_diff(summary: list[str], diff: dict[str, dict[str, Any]]) -> list[dict[str, str]]:
    """Formats the summary, then each changed object as YAML. Ansible prints only the lines around each change."""
    before, after = diff["before"], diff["after"]
    changes = [
        {"before_header": key, "after_header": key, "before": _yaml(before.get(key)), "after": _yaml(after.get(key))}
        for key in after | before
    ]
    return [{"prepared": "".join(f"{line}\n" for line in summary)}, *changes]


class _Dumper(yaml.SafeDumper):
    """Writes YAML with lists of short words, as in RBAC rules, on one line."""

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        is_short = all(isinstance(each, str) and not each.startswith("-") for each in data) and len(str(data)) < 100
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=is_short)

    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, style="|" if "\n" in data else None)


_Dumper.add_representer(list, _Dumper.represent_list)
_Dumper.add_representer(str, _Dumper.represent_str)


def _yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, width=200, allow_unicode=True).removesuffix("...\n") if value else ""
