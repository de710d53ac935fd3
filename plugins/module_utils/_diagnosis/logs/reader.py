"""Finds the causes in a log or a `kubectl describe` of any size, in one pass and constant memory."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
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
_WINDOWS_PER_SET = 16
_BEFORE, _AFTER = 250, 400
_UNESCAPED = {"\\n": "\n", "\\r": "", "\\t": " ", "\\u003c": "<", "\\u003e": ">", "\\u0026": "&", "\\": ""}
_CONTINUATIONS = ("caused by: ", "status code: ")


class LogReader:
    """Text in any form: klog, structured or JSON, behind any prefix. Rules match messages, never a line's layout."""

    def __init__(self, chunks: Iterable[str]) -> None:
        self._seen: dict[str, Sightings] = {}
        remaining = _patterns()
        for number, window in enumerate(_windows(chunks)):
            # Patterns that have nothing more to tell would only slow a long log down.
            if number % _WINDOWS_PER_SET == _WINDOWS_PER_SET - 1:
                remaining = tuple(filter(self._is_wanted, remaining))
            for index in _matcher(remaining).Match(window.encode(errors="replace")) or ():
                if self._is_wanted(remaining[index]):
                    self._record(remaining[index], window)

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

    def _is_wanted(self, pattern: Any) -> bool:
        return len(self._seen.get(pattern.pattern, ())) < (_MAX_SUBJECTS if pattern.groups else 1)

    def _record(self, pattern: Any, window: str) -> None:
        sightings = self._seen.setdefault(pattern.pattern, {})
        if not pattern.groups or _has_news(pattern, window, sightings):
            for match in pattern.finditer(window):
                if match.groups("") not in sightings:
                    sightings[match.groups("")] = _entry(window, match)
                if not self._is_wanted(pattern):
                    break


def _has_news(pattern: re.Pattern[str], window: str, sightings: Sightings) -> bool:
    """Most windows hold nothing new, and findall tells so without a Python step for each match."""
    return any((each if pattern.groups > 1 else (each,)) not in sightings for each in set(pattern.findall(window)))


@cache
def _patterns() -> tuple[Any, ...]:
    """RE2 cannot be slowed by a long line, but only `re` is quick over the many matches of a pattern with groups."""
    import re2

    texts = {text for rule in RULES for text in (rule.pattern, rule.given, rule.unless) if text} | {_FAMILIAR}
    return tuple(
        re.compile(each.pattern, re.ASCII) if each.groups else each for each in map(re2.compile, sorted(texts))
    )


@lru_cache(maxsize=2)
def _matcher(patterns: tuple[Any, ...]) -> Any:
    """Tells in one pass which of the patterns occur, at a cost that does not grow with their number."""
    import re2

    options = re2.Options()
    options.max_mem = 16 << 20
    options.encoding = re2.Options.Encoding.LATIN1
    matcher = re2.Set.SearchSet(options)
    for pattern in patterns:
        matcher.Add(pattern.pattern.encode())
    matcher.Compile()
    return matcher


def _windows(chunks: Iterable[str]) -> Iterator[str]:
    """Stretches that end between lines, or else between words, and that overlap so that no message is cut in two."""
    behind = rest = ""
    for chunk in chunks:
        text = rest + chunk
        recent = max(0, len(text) - 8 * _OVERLAP)
        end = text.rfind("\n", recent) + 1 or (recent and text.rfind(" ", 0, recent) + 1) or recent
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
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _entry(window: str, match: re.Match[str]) -> str:
    """The line of the match, cut to size only after redaction, since half a secret might not be recognised."""
    start = window.rfind("\n", 0, match.start()) + 1
    if start and any(word in window[start : match.end()] for word in _CONTINUATIONS):
        start = window.rfind("\n", 0, start - 1) + 1
    end = (window.find("\n", match.end() - 1) + 1) or len(window)
    before = redact(window[max(start, match.start() - _OVERLAP) : match.start()])
    message = redact(window[match.start() : min(end, match.start() + _OVERLAP)])
    return ("..." if len(before) > _BEFORE else "") + before[-_BEFORE:] + message[:_AFTER]
