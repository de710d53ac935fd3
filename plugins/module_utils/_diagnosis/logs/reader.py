"""Finds the causes in a log or a `kubectl describe` of any size, in one pass and constant memory."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from ..findings import Finding, corroborate
from ..redaction import redact
from . import cloud, install, scaling
from .rule import Sightings

# Of the rules for one code, the more exact comes first, since its words are the ones reported.
RULES = (*install.RULES, *cloud.RULES, *scaling.RULES)

_FAMILIAR = r'[IWEF]\d{4} \d\d:\d\d:\d\d|"msg":|Restart Count:|cluster-autoscaler'
_OVERLAP = 2048
_MAX_SUBJECTS = 40
_BEFORE, _AFTER = 250, 400
_UNESCAPED = {"\\n": " ", "\\t": " ", "\\u003c": "<", "\\u003e": ">", "\\u0026": "&", "\\": ""}
_CONTINUATIONS = ("caused by: ", "status code: ")


class LogReader:
    """Text in any form: klog, structured or JSON, behind any prefix. Rules match messages, never a line's layout."""

    def __init__(self, chunks: Iterable[str]) -> None:
        self._seen: dict[str, Sightings] = {}
        patterns, matcher = _matcher()
        for window in _windows(chunks):
            for index in matcher.Match(window.encode(errors="replace")) or ():
                self._record(patterns[index], window)

    @property
    def is_familiar(self) -> bool:
        """Whether this looked at all like something that an autoscaler or kubectl wrote."""
        return bool(self._seen)

    def findings(self) -> list[Finding]:
        found: list[Finding] = []
        for rule in RULES:
            sightings = self._seen.get(rule.pattern)
            if sightings and (not rule.given or rule.given in self._seen) and rule.unless not in self._seen:
                explained = list(rule.findings(sightings))
                found = found + explained if rule.distinct else corroborate(found, explained)
        return [each for each in found if each.code != "error-logged"] or found

    def _record(self, pattern: re.Pattern[str], window: str) -> None:
        sightings = self._seen.setdefault(pattern.pattern, {})
        if len(sightings) >= (_MAX_SUBJECTS if pattern.groups else 1):
            return
        # Most windows hold nothing new, and findall tells so without a Python step for each match.
        subjects = {each if isinstance(each, tuple) else (each,) for each in set(pattern.findall(window))}
        if pattern.groups and subjects <= sightings.keys():
            return
        for match in pattern.finditer(window):
            if match.groups("") not in sightings and len(sightings) < _MAX_SUBJECTS:
                sightings[match.groups("")] = _entry(window, match)


@cache
def _matcher() -> tuple[list[re.Pattern[str]], Any]:
    """RE2 tells in one pass which of all the patterns occur, at a cost that does not grow with their number."""
    import re2

    texts = {text for rule in RULES for text in (rule.pattern, rule.given, rule.unless) if text} | {_FAMILIAR}
    patterns = [re.compile(text, re.ASCII) for text in sorted(texts)]
    options = re2.Options()
    options.max_mem = 32 << 20
    options.encoding = re2.Options.Encoding.LATIN1
    matcher = re2.Set.SearchSet(options)
    for pattern in patterns:
        matcher.Add(pattern.pattern.encode())
    matcher.Compile()
    return patterns, matcher


def _windows(chunks: Iterable[str]) -> Iterator[str]:
    """Stretches that end between lines, or else between words, and that overlap so that no message is cut in two."""
    behind = rest = ""
    for chunk in chunks:
        text = rest + chunk
        recent = max(0, len(text) - 8 * _OVERLAP)
        end = text.rfind("\n", recent) + 1 or text.rfind(" ", recent) + 1 or recent
        window, rest = behind + _plain(text[:end]), text[end:]
        behind = window[-_OVERLAP:]
        if end:
            yield window
    yield behind + _plain(rest) + "\n"


def _plain(text: str) -> str:
    """Without the escapes of structured and JSON logs, however often they were applied."""
    if "\\" in text:
        for escape, meaning in _UNESCAPED.items():
            text = text.replace(escape, meaning)
    return text.replace("\r", "")


def _entry(window: str, match: re.Match[str]) -> str:
    """The line of the match, cut to size only after redaction, since half a secret might not be recognised."""
    start = window.rfind("\n", 0, match.start()) + 1
    if start and any(word in window[start : match.end()] for word in _CONTINUATIONS):
        start = window.rfind("\n", 0, start - 1) + 1
    end = (window.find("\n", match.end() - 1) + 1) or len(window)
    before = redact(window[max(start, match.start() - _OVERLAP) : match.start()])
    message = redact(window[match.start() : min(end, match.start() + _OVERLAP)])
    return ("..." if len(before) > _BEFORE else "") + before[-_BEFORE:] + message[:_AFTER]
