"""A private Jinja2 environment in which a value can never become structure."""

from __future__ import annotations

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import yaml

from ...module_utils._documents import parse_yaml

# JSON allows these as they are; YAML forbids them, or takes them for line breaks.
_NOT_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def render_template(name: str, values: dict[str, Any]) -> list[dict[str, Any]]:
    return parse_yaml(_environment().get_template(f"{name}.yaml.j2").render(values), f"The rendered {name}")


def as_json(value: Any) -> str:
    """JSON that YAML reads as the same value."""
    if isinstance(value, jinja2.Undefined):
        return str(value)  # raises
    text = json.dumps(value, ensure_ascii=False, default=str)
    return _NOT_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        finalize=as_json,
        trim_blocks=True,
        lstrip_blocks=True,
    )


class QuotingDumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        """Kubernetes reads y and n as booleans, and 1e3 and 0o7 as numbers, where PyYAML sees text."""
        is_ambiguous = data.lower() in ("y", "n") or data.lstrip("+-.")[:1].isdigit()
        return self.represent_scalar("tag:yaml.org,2002:str", data, '"' if is_ambiguous else None)


QuotingDumper.add_representer(str, QuotingDumper.represent_str)
