"""Reads a container's command and arguments as Cluster Autoscaler would."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

from .flag_table import DEFAULTS, FLAGS
from .versions import Version, split_image

# Each flag that was given, without dashes in front, with its values in order.
Flags = dict[str, list[str]]

TRUE, FALSE = ("1", "t", "T", "true", "TRUE", "True"), ("0", "f", "F", "false", "FALSE", "False")

_SWITCHES = {name for types in FLAGS.values() for name in types.get("bool", "").split()}
_IMAGE_NAME = re.compile(r"(?:.*[/_-])?cluster-autoscaler(?:-(?:amd64|arm64|s390x|fips|aws|azure|gce))?")
_SHELL_WORD = re.compile(r"""(?:[^\s'";&|<>]|'[^']*'|"[^"]*")+|[;&|<>\n]""")


def parse_flags(argv: Sequence[str]) -> Flags:
    """Parses a container's flags: `--flag=value`, `--flag value`, `-v=4`, `--flag_name`, or a line after `sh -c`."""
    words = _own_words(argv)
    flags: Flags = {}
    while words and (word := words.pop(0)) != "--":
        if not word.startswith("-"):
            continue
        name, equals, value = re.sub(r"^-v(?=\d)", "-v=", word).lstrip("-").partition("=")
        name = name.replace("_", "-")
        if not equals:
            takes_value = name not in _SWITCHES and words and not words[0].startswith("--")
            value = words.pop(0) if takes_value else "true"
        flags.setdefault(name, []).append(value)
    return flags


def flag_name(key: str) -> str:
    """The flag that a key of `extra_args` means: `--Scan_Interval` gives `scan-interval`."""
    return key.strip().lstrip("-").replace("_", "-").lower()


def is_autoscaler(image: str, command: Sequence[str] = ()) -> bool:
    """Whether a container runs Cluster Autoscaler, and not a namesake such as cluster-proportional-autoscaler."""
    return bool(_IMAGE_NAME.fullmatch(split_image(image)[0])) or _after_program(command) is not None


def value_of(flags: Flags, name: str) -> str:
    """A flag's last value, else its default in `flag_table`, else an empty string."""
    return (flags.get(name) or [DEFAULTS.get(name, "")])[-1]


def is_on(flags: Flags, name: str) -> bool:
    return value_of(flags, name) in TRUE


def fixed_groups(flags: Flags) -> list[str]:
    """The group names in the flags --nodes=MIN:MAX:NAME."""
    return [spec.split(":", 2)[-1] for spec in flags.get("nodes", ())]


def discovery_tags(flags: Flags) -> list[dict[str, str]]:
    """The tags that each AWS auto-discovery flag asks for. An empty value matches any value."""
    specs = (spec for spec in flags.get("node-group-auto-discovery", ()) if spec.startswith("asg:tag="))
    entries = (spec.removeprefix("asg:tag=").split(",") for spec in specs)
    return [dict(entry.partition("=")[::2] for entry in each) for each in entries]


def manages(flags: Flags, group_name: str, group_tags: Mapping[str, str], version: Version | None = None) -> bool:
    """Whether the flags select the group. From 1.24.1 it must match every discovery flag; before, one is enough."""
    matched = [
        all(key in group_tags and value in ("", group_tags[key]) for key, value in wanted.items())
        for wanted in discovery_tags(flags)
    ]
    needs_all = version is not None and version.within("1.24.1")
    return group_name in fixed_groups(flags) or (any(matched) and (all(matched) or not needs_all))


def _own_words(argv: Sequence[str]) -> list[str]:
    words = _after_program(argv)
    return next(_commands(argv), []) if words is None else words


def _after_program(argv: Sequence[str]) -> list[str] | None:
    """The arguments of the cluster-autoscaler binary, even inside a wrapper. None if it is not run."""
    for words in _commands(argv):
        for index, word in enumerate(words):
            is_path = word.startswith(("/", "./")) and words[0].rpartition("/")[2] not in ("cp", "ls", "mkdir", "cd")
            if word.rpartition("/")[2] == "cluster-autoscaler" and (is_path or words[:index] in ([], ["exec"])):
                return words[index + 1 :]
    return None


def _commands(argv: Sequence[str]) -> Iterator[list[str]]:
    """The words of each command in a shell's line, or else of `argv` itself."""
    options = list(takewhile(lambda word: word.startswith("-"), argv[1:]))
    if not (options and re.fullmatch(r"(.*/)?(ba|a|da|z)?sh", argv[0]) and "c" in options[-1]):
        yield list(argv)
        return
    words: list[str] = []
    line = "".join(argv[len(options) + 1 :][:1]).replace("\\\n", " ")
    for token in [*_SHELL_WORD.findall(line), ";"]:
        if token in ";&|<>\n":
            yield words
            words = []
        elif token in ('"$@"', "$@"):
            words += argv[len(options) + 3 :]
        else:
            try:
                words += shlex.split(token)
            except ValueError:
                words.append(token)
