"""Reads the arguments that a script gives to EKS's bootstrap script, on Amazon Linux 2 or Windows. Nothing is run."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile

from .flags import Flags, as_flags

# Stands for what only the running script can know. No label or number may contain it.
_UNKNOWN = "?"
_SUBSTITUTION = re.compile(r"\$\([^()]*\)|`[^`\n]*`")
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\})")
_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)
_POWERSHELL_ASSIGNMENT = re.compile(r"^[ \t]*(?:\[string\])?\$(\w+)[ \t]*=[ \t]*", re.MULTILINE)
_BOOTSTRAP = re.compile(r"(?:.*/)?bootstrap\.sh|.*Start-EKSBootstrap\.ps1|\$EKSBootstrapScriptFile", re.IGNORECASE)
_KEYWORDS = {"if", "then", "else", "do", "!", "{", "export", "readonly", "local", "sudo", "exec", "bash", "sh", "."}
# These bound the work on a broken script. Real arguments span a few lines and a few hundred characters.
_MOST_LINES, _LONGEST_VALUE = 12, 4096
# eksctl's own bootstrap script makes kubelet flags of these variables.
_EKSCTL = {"NODE_LABELS": "node-labels", "NODE_TAINTS": "register-with-taints", "MAX_PODS": "max-pods"}
# The kubelet's default, which holds with --use-max-pods false.
_KUBELET_MAX_PODS = "110"


def bootstrap_calls(script: str, *, is_powershell: bool) -> Iterator[Flags]:
    """The kubelet's flags for each call. Variables count if the script gives them one plain value."""
    variables: dict[str, str] = {}
    disks: Flags = []
    for words in _commands(script, is_powershell):
        while words and (words[0] in _KEYWORDS or _assign(words[0], variables)):
            del words[0]
        program, *arguments = [_expanded(word, variables) for word in words] or [""]
        if program.endswith("setup-local-disks") and arguments and "--no-bind-kubelet" not in arguments:
            disks = [("local-disks", arguments[-1])]
        elif program.endswith("eksctl/bootstrap.al2.sh"):
            yield disks + [(flag, variables.get(name, "")) for name, flag in _EKSCTL.items()]
        elif _BOOTSTRAP.fullmatch(program) or (words and _BOOTSTRAP.fullmatch(words[0])):
            yield disks + _kubelet_flags(as_flags(arguments), variables)


def _kubelet_flags(arguments: Flags, variables: dict[str, str]) -> Flags:
    """bootstrap.sh takes each of its options from an environment variable too."""
    options = {name.lower().replace("_", ""): value for name, value in variables.items()}
    options |= {name.replace("-", ""): value for name, value in arguments}
    flags = [("local-disks", options["localdisks"])] if "localdisks" in options else []
    flags += [("max-pods", _KUBELET_MAX_PODS)] * (options.get("usemaxpods", "true") not in ("true", _UNKNOWN))
    return flags + as_flags(options.get("kubeletextraargs", "").split())


def _assign(word: str, variables: dict[str, str]) -> bool:
    """Records an assignment, if the word is one. A second value may come from another branch, so neither counts."""
    if match := _ASSIGNMENT.fullmatch(word):
        name, value = match[1], _expanded(match[2], variables)
        extends = any(name in names for names in _VARIABLE.findall(match[2]))
        variables[name] = value if extends or variables.get(name, value) == value else _UNKNOWN
    return bool(match)


def _expanded(word: str, variables: dict[str, str]) -> str:
    if sum(len(variables.get(plain or braced, "")) for plain, braced in _VARIABLE.findall(word)) > _LONGEST_VALUE:
        return _UNKNOWN
    return _VARIABLE.sub(lambda match: variables.get(match[1] or match[2], _UNKNOWN), word)


def _commands(script: str, is_powershell: bool) -> Iterator[list[str]]:
    """Each command's words. A line whose quote is never closed, as in a here-document, is skipped."""
    escape = "`" if is_powershell else "\\"
    script = script.replace(f"{escape}\n", "")
    if is_powershell:
        script = _POWERSHELL_ASSIGNMENT.sub(r"\1=", script.replace("<powershell>", ""))
    # Twice, for one substitution inside another.
    lines = _SUBSTITUTION.sub(_UNKNOWN, _SUBSTITUTION.sub(_UNKNOWN, script)).split("\n")
    for start, line in enumerate(lines):
        if re.search("=|bootstrap|local-disks", line, re.IGNORECASE):
            words = iter(_words(lines[start : start + _MOST_LINES], escape))
            for first in words:
                if first.strip(";&|"):
                    yield [first, *takewhile(lambda word: not word or word.strip(";&|"), words)]


def _words(lines: list[str], escape: str) -> list[str]:
    """Those of the first line, which goes on for as long as a quote is open."""
    for count in range(len(lines)):
        lexer = shlex.shlex("\n".join(lines[: count + 1]), posix=True, punctuation_chars=";&|")
        lexer.whitespace_split, lexer.escape = True, escape
        with suppress(ValueError):
            return list(lexer)
    return []
