"""Counts a log's error lines by kind, so that those which no rule explains can be shown."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator

from ..._text import counted
from ..findings import Finding, finding
from .text import KLOG_TIME, outline

# These keep memory flat.
_MOST_KINDS, _MOST_REMEMBERED, _LONGEST = 200, 500, 2000
_WORDS_OF_A_KIND = 12
# Each form of error entry, by a text that it holds. A search for that text is much quicker than the pattern.
_FORMS = {
    # An entry of klog may go on for some lines that have no header.
    "E": re.compile(rf"E{KLOG_TIME}.*(?:\n(?!.*?{KLOG_TIME}).+){{0,4}}", re.ASCII),
    "ERROR": re.compile(rf"ERROR[: \]](?!.*{KLOG_TIME}).*(?:\nTraceback.*(?:\n[ \t].*)*\n.*)?", re.ASCII),
    '"error"': re.compile(rf'(?m)^(?=.*"level": ?"error")(?!.*{KLOG_TIME}).*(?:\n[^{{\n].*){{0,4}}', re.ASCII),
    '"err":': re.compile(r'(?m)^(?=.*"err":)(?!.*"(?:v|level)":).*(?:\n[^{\n].*){0,4}', re.ASCII),
}
# Names of pods, nodes and groups nearly always hold a digit, a dash or a slash, and so are no such word.
_WORD = re.compile(r'(?<![^\s"])[A-Za-z\']+(?=[:,]?(?:[\s"]|$))')

# The patterns that an entry matches, and its first words.
_Kind = tuple[frozenset[str], str]


class ErrorTally:
    def __init__(self, patterns_in: Callable[[str], frozenset[str]]) -> None:
        self._patterns_in = patterns_in
        # By outline, so that a repeat is not examined again.
        self._remembered: dict[bytes, _Kind] = {}
        self._counts: Counter[_Kind] = Counter()
        self._examples: dict[_Kind, str] = {}

    def add(self, text: str) -> None:
        entries = [entry for mark, form in _FORMS.items() if mark in text for entry in form.findall(text)]
        outlines = list(map(outline, entries))
        examples = dict(zip(reversed(outlines), reversed(entries), strict=True))
        for key, count in Counter(outlines).items():
            if key not in self._remembered:
                self._remember(key, examples[key])
            self._counts[self._remembered[key]] += count

    def _remember(self, key: bytes, entry: str) -> None:
        if len(self._remembered) >= _MOST_REMEMBERED:
            self._remembered.clear()
        patterns = self._patterns_in(entry + "\n")
        kind = patterns, " ".join(_WORD.findall(entry, 0, _LONGEST)[:_WORDS_OF_A_KIND])
        if kind not in self._examples and len(self._examples) >= _MOST_KINDS:
            kind = patterns, ""
        self._examples.setdefault(kind, entry[:_LONGEST])
        self._remembered[key] = kind

    def unexplained(self, explaining: Collection[str]) -> Iterator[Finding]:
        """The errors that match none of those patterns, the commonest first."""
        kinds = {kind: count for kind, count in self._counts.most_common() if kind[0].isdisjoint(explaining)}
        if kinds:
            summary = f"Unexplained: {counted(sum(kinds.values()), 'error line')} of {counted(len(kinds), 'kind')}."
            evidence = (f"{counted(count, 'time')}: {self._examples[kind]}" for kind, count in kinds.items())
            yield finding("error-logged", evidence, summary)
