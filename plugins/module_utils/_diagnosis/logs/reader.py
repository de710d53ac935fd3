"""Finds the causes in a log, a status or a `kubectl describe` of any size, in one pass and constant memory."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

from ..codes.catalog import consequences_of
from ..findings import Finding, corroborate
from ..redaction import redact
from .errors import ErrorTally
from .messages.table import FAMILIAR, HARMLESS, RULES
from .rule import Rule, Sightings
from .text import blocks, outline, plain, unwrappings

# A rule that spans lines still matches across the end of a block.
_OVERLAP = 2048
_MAX_SUBJECTS = 40
_BLOCKS_PER_SET = 16
# Text that was copied from a screen is short. Only so much is searched for wrapping, and searched in spite of repeats.
_PASTED_BLOCKS = 16
_MOST_REMEMBERED_BYTES = 256 * 1024
_BEFORE, _AFTER = 250, 400
# Findings that name no cause.
_SYMPTOMS = ("pod-crashing", "scale-up-failed", "group-backoff")
_CONTINUATIONS = ("caused by: ", "status code: ")


class LogReader:
    """Holds the table of messages against a text. Rules match messages, never a line's layout."""

    def __init__(self, chunks: Iterable[str]) -> None:
        self._seen: dict[str, Sightings] = {}
        self._outlines: set[bytes] = set()
        self._errors = ErrorTally(_patterns_in)
        remaining, window = _patterns(), ""
        for number, block in enumerate(blocks(chunks)):
            text = _best_reading(block) if number < _PASTED_BLOCKS else plain(block)
            self._errors.add(text)
            window = window[-_OVERLAP:] + text
            # Patterns that have nothing more to tell would only slow a long log down.
            if number % _BLOCKS_PER_SET == _BLOCKS_PER_SET - 1:
                remaining = tuple(filter(self._is_wanted, remaining))
            news = window if number < _PASTED_BLOCKS else self._new_lines(text)
            for pattern in filter(self._is_wanted, _matching(remaining, window)):
                if not pattern.groups or _has_news(pattern, news, self._seen.get(pattern.pattern, {})):
                    self._record(pattern, window)

    @property
    def is_familiar(self) -> bool:
        """Whether the text has the layout of something that an autoscaler or kubectl wrote."""
        return FAMILIAR in self._seen

    def findings(self) -> list[Finding]:
        rules = [rule for rule in RULES if self._applies(rule)]
        rules = [rule for rule in rules if not (rule.wrapper and self._only_passes_on(rule, rules))]
        found = self._merged(rule for rule in rules if not rule.last_resort)
        if all(each.severity == "info" or each.code in _SYMPTOMS for each in found):
            found = self._merged(rules)
        else:
            rules = [rule for rule in rules if not rule.last_resort]
        return [*found, *self._errors.unexplained({HARMLESS, *(rule.pattern for rule in rules)})]

    def _applies(self, rule: Rule) -> bool:
        seen = self._seen
        return rule.pattern in seen and (not rule.given or rule.given in seen) and rule.unless not in seen

    def _only_passes_on(self, wrapper: Rule, rules: list[Rule]) -> bool:
        """Whether each of its entries holds a known error, of which the wrapper's code is no consequence."""
        effects = {"fatal-error", *consequences_of(wrapper.code)}
        causes = [rule for rule in rules if not (rule.wrapper or rule.last_resort or rule.code in effects)]
        entries = map(_patterns_in, self._seen[wrapper.pattern].values())
        inner = [{rule.code for rule in causes if rule.pattern in patterns} for patterns in entries]
        return all(codes and not any(wrapper.code in consequences_of(code) for code in codes) for codes in inner)

    def _merged(self, rules: Iterable[Rule]) -> list[Finding]:
        found: list[Finding] = []
        for rule in rules:
            explained = list(rule.findings(self._seen[rule.pattern]))
            found = found + explained if rule.distinct else corroborate(found, explained)
        return found

    def _is_wanted(self, pattern: Any) -> bool:
        return len(self._seen.get(pattern.pattern, ())) < (_MAX_SUBJECTS if pattern.groups else 1)

    def _new_lines(self, text: str) -> str:
        """The lines that are no repeats of recent ones."""
        if sum(map(len, self._outlines)) > _MOST_REMEMBERED_BYTES:
            self._outlines.clear()
        lines = dict(zip(outline(text).split(b"\n"), text.split("\n"), strict=True))
        news = "".join(f"\n{line}\n" for key, line in lines.items() if key not in self._outlines)
        self._outlines.update(lines)
        return news

    def _record(self, pattern: Any, window: str) -> None:
        for match in pattern.finditer(window):
            sightings = self._seen.setdefault(pattern.pattern, {})
            if match.groups("") not in sightings:
                sightings[match.groups("")] = _entry(window, match)
            if not self._is_wanted(pattern):
                break


def _best_reading(block: str) -> str:
    """Of the ways to undo line wrapping, the one in which most messages are recognised."""
    return max(map(plain, unwrappings(block)), key=lambda text: len(_patterns_in(text)))


def _has_news(pattern: re.Pattern[str], window: str, sightings: Sightings) -> bool:
    """Whether it captures anything new. `findall` tells that without a Python step for each match."""
    return any((each if pattern.groups > 1 else (each,)) not in sightings for each in set(pattern.findall(window)))


def _patterns_in(text: str) -> frozenset[str]:
    return frozenset(each.pattern for each in _matching(_patterns(), text))


def _matching(patterns: tuple[Any, ...], text: str) -> list[Any]:
    return [patterns[index] for index in _matcher(patterns).Match(text.encode(errors="replace")) or ()]


@cache
def _patterns() -> tuple[Any, ...]:
    """Every pattern, compiled. No long line slows RE2, but only `re` is quick over many matches with groups."""
    import re2

    texts = {text for rule in RULES for text in (rule.pattern, rule.given, rule.unless) if text} | {FAMILIAR, HARMLESS}
    return tuple(
        re.compile(each.pattern, re.ASCII) if each.groups else each for each in map(re2.compile, sorted(texts))
    )


@lru_cache(maxsize=2)
def _matcher(patterns: tuple[Any, ...]) -> Any:
    """Tells in one pass which of the patterns occur, at a cost that does not grow with their number."""
    import re2

    options = re2.Options()
    options.max_mem = 24 << 20
    options.encoding = re2.Options.Encoding.LATIN1
    matcher = re2.Set.SearchSet(options)
    for pattern in patterns:
        matcher.Add(pattern.pattern.encode())
    matcher.Compile()
    return matcher


def _entry(window: str, match: re.Match[str]) -> str:
    """The log entry of the match. It is cut to size after redaction, since half a secret might not be recognised."""
    start = window.rfind("\n", 0, match.start()) + 1
    while start and _is_continued(window, start):
        start = window.rfind("\n", 0, start - 1) + 1
    end = (window.find("\n", match.end() - 1) + 1) or len(window)
    while end < len(window) and _is_continued(window, end):
        end = (window.find("\n", end) + 1) or len(window)
    before = redact(window[max(start, match.start() - _OVERLAP) : match.start()])
    message = redact(window[match.start() : min(end, match.start() + _OVERLAP)])
    return ("..." if len(before) > _BEFORE else "") + before[-_BEFORE:] + message[:_AFTER]


def _is_continued(window: str, line_start: int) -> bool:
    """Whether that line belongs to the entry above it."""
    line = window[line_start : line_start + _BEFORE].partition("\n")[0]
    return any(word in line for word in _CONTINUATIONS) and ".go:" not in line
