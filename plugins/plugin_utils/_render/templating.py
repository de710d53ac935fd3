"""Renders the YAML templates. Every value is written as JSON, so it cannot change a document's structure."""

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
    """Formats a value as JSON that YAML reads back unchanged."""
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
        """Quotes text such as y, n, 1e3 and 0o7, which Kubernetes would read as a boolean or a number."""
        is_ambiguous = data.lower() in ("y", "n") or data.lstrip("+-.")[:1].isdigit()
        return self.represent_scalar("tag:yaml.org,2002:str", data, '"' if is_ambiguous else None)


QuotingDumper.add_representer(str, QuotingDumper.represent_str)
