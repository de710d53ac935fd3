"""Reads the files and the YAML that users write, with limits on size and nesting."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ._errors import NodefitError
from ._units import MIB

# Set by judgement, far above any real manifest or kubeconfig.
MAX_YAML_BYTES = 8 * MIB
MAX_DEPTH = 64
MAX_VALUES = 1_000_000


def read_file(path: str, limit: int = MAX_YAML_BYTES) -> bytes:
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise NodefitError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from error
    if len(content) > limit:
        raise NodefitError(f"{path} is larger than the limit of {limit // MIB} MiB. Check that it is the right file.")
    return content


def parse_yaml(content: bytes | str, source: str) -> list[Any]:
    """Parses the non-empty documents. An error gives the line's number but not its text, which may hold a secret."""
    import yaml

    try:
        _check_limits(content, source)
        return [document for document in yaml.load_all(content, yaml.CSafeLoader) if document is not None]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise NodefitError(
            f"{source}, line {line}, is not valid YAML: {error.problem}. "
            "Use plain spaces, never tabs or no-break spaces. Leave out Markdown's fences. "
            "Quote values that hold a colon or start with punctuation."
        ) from error
    except yaml.YAMLError as error:
        raise NodefitError(f"{source} is not text that YAML allows. Save it as UTF-8.") from error
    except ValueError as error:
        raise NodefitError(f"{source} holds an impossible date or number: {error}. Quote or correct it.") from error
    except (AttributeError, LookupError) as error:
        raise NodefitError(f"{source} holds a value that does not fit its tag, such as !!bool. Correct it.") from error


def plain(value: Any) -> Any:
    """A copy made of JSON's types only. It turns Ansible's own strings, numbers and containers into Python's."""
    return json.loads(json.dumps(value, default=str))


def walk(value: Any) -> Iterator[dict[str, Any]]:
    """Yields every mapping inside a value."""
    if isinstance(value, dict):
        yield value
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from walk(each)


def _check_limits(content: bytes | str, source: str) -> None:
    """Refuses deep nesting, alias bombs and repeated keys. It reads the parser's events, as the loader hides these."""
    import yaml

    values = 0
    anchor_sizes: dict[str | None, int] = {}
    open_collections: list[tuple[Any, int, list[Any]]] = []
    for event in yaml.parse(content, yaml.CSafeLoader):
        if isinstance(event, yaml.NodeEvent):
            values += anchor_sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
            if open_collections and isinstance(open_collections[-1][0], yaml.MappingStartEvent):
                open_collections[-1][2].append(event)
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event, values, []))
            anchor_sizes[event.anchor] = MAX_VALUES  # an alias inside its own anchor nests without end
        elif isinstance(event, yaml.CollectionEndEvent):
            start, values_before, children = open_collections.pop()
            anchor_sizes[start.anchor] = values - values_before + 1
            _refuse_repeats([key for key in children[::2] if isinstance(key, yaml.ScalarEvent)], source)
        if len(open_collections) > MAX_DEPTH or values > MAX_VALUES:
            raise NodefitError(
                f"{source} is past the limit of {MAX_DEPTH} levels of nesting or {MAX_VALUES:,} values. "
                "Check that it is the right file."
            )


def _refuse_repeats(keys: list[Any], source: str) -> None:
    seen = set()
    for key in keys:
        if key.value in seen and key.value != "<<":
            raise NodefitError(f"{source}, line {key.start_mark.line + 1}, sets {key.value} a second time. Keep one.")
        seen.add(key.value)
