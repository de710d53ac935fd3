"""Undoes what log formats, viewers, terminals and web pages do to a log, so that rules see plain messages."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator

# What follows the level's letter at the start of a klog entry.
KLOG_TIME = r"\d{4} \d\d:\d\d:\d\d"

_BLOCK = 64 * 1024
# A block ends at the last new entry within this distance of its end.
_LONGEST_ENTRY = 16 * 1024
_NARROWEST_TERMINAL = 50
_HEADER = re.compile(f"[IWEF]{KLOG_TIME}", re.ASCII)
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
# Where one row of a framed viewer, such as k9s, ends and the next begins.
_FRAME = re.compile(r" ?[│┃║]\s?[│┃║] ?")
_STARTS_ENTRY = re.compile(rf"[IWEF]{KLOG_TIME}|^(?:\t|\W*$|caused by: |\{{\"|\W*(?:Normal|Warning) |\d{{4}}-\d\d-)")
# By the character that they all hold, since most blocks lack it. JSON's escapes may have been applied many times.
_SPELLINGS = {
    "\\": {"\\n": "\n", "\\r": "", "\\t": " ", "\\u003c": "<", "\\u003e": ">", "\\u0026": "&", "\\": ""},
    "&": {"&quot;": '"', "&#34;": '"', "&#39;": "'", "&lt;": "<", "&gt;": ">", "&nbsp;": " "},
    "\r": {"\r\n": "\n", "\r": "\n"},
}
_TYPOGRAPHY = {"\u00a0": " ", "\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\ufeff": ""}


def blocks(chunks: Iterable[str]) -> Iterator[str]:
    """The text in pieces of bounded size that end between entries, or else between lines or words."""
    text = ""
    for chunk in chunks:
        text += chunk
        start = 0
        while len(text) - start > _BLOCK:
            end = _boundary(text, start + _BLOCK)
            yield text[start:end]
            start = end
        text = text[start:]
    yield text + "\n"


def _boundary(text: str, limit: int) -> int:
    for reach in (_LONGEST_ENTRY // 16, _LONGEST_ENTRY):
        if headers := list(_HEADER.finditer(text, limit - reach, limit)):
            at = headers[-1].start()
            return text.rfind("\n", limit - _LONGEST_ENTRY, at) + 1 or at
    return next(filter(None, (text.rfind(gap, limit - _LONGEST_ENTRY, limit) + 1 for gap in "\n ")), limit)


def plain(text: str) -> str:
    """Without escapes, colours and frames, and with a line for each entry if the newlines were lost."""
    for mark, spellings in _SPELLINGS.items():
        text = _respelt(text, spellings) if mark in text else text
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    is_framed = False
    if not text.isascii():
        text, is_framed = _respelt(text, _TYPOGRAPHY), any(bar in text for bar in "│┃║")
    if is_framed:
        text = re.sub(" +", " ", _FRAME.sub("", text))
    if is_framed or len(_HEADER.findall(max(text.split("\n"), key=len))) > 1:
        text = _HEADER.sub(lambda header: "\n" + header[0], text).replace("\n\n", "\n")
    return text


def _respelt(text: str, spellings: dict[str, str]) -> str:
    for spelling, meaning in spellings.items():
        text = text.replace(spelling, meaning)
    return text


def outline(text: str) -> bytes:
    """The text without its digits. The repeats of a message differ in little else."""
    return text.encode(errors="replace").translate(None, b"0123456789")


def unwrappings(text: str) -> list[str]:
    """The ways to read text that may have been wrapped, the likeliest first.

    A terminal breaks lines at one column, even inside a word. An editor or a mail program breaks them between words.
    """
    lines = text.replace("\r\n", "\n").split("\n")
    broken = {
        number: len(line)
        for number, line in enumerate(lines[:-1])
        if line
        and len(line + lines[number + 1].partition(" ")[0]) >= _NARROWEST_TERMINAL
        and not _STARTS_ENTRY.search(lines[number + 1])
    }
    if not broken:
        return [text]
    width, full_lines = max(Counter(broken.values()).items(), key=lambda pair: pair[::-1])
    # A line that is one short has lost its trailing space.
    joints = {number: " " * (width - length) for number, length in broken.items() if length in (width, width - 1)}
    at_column = "".join(line + joints.get(number, "\n") for number, line in enumerate(lines))
    at_words = "".join(line.strip() + (" " if number in broken else "\n") for number, line in enumerate(lines))
    is_terminal = full_lines > 1 and width >= max(broken.values())
    return [at_column, text, at_words] if is_terminal else [text, at_column, at_words]
