"""Changes to this machine: planned first, so that check mode can stop there."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..._documents import read_file
from ..._errors import NodefitError
from ..._files import write_file


@dataclass(frozen=True)
class Step:
    """One change to this machine. `before` and `after` are what a diff shows, so they hold no secret."""

    verb: str
    subject: str
    make: Callable[[], object]
    before: str = ""
    after: str = ""


@dataclass(frozen=True, repr=False)
class File:
    text: str
    mode: int = 0o644
    owner: int = -1

    def write(self, path: Path) -> None:
        """Writes the file. New folders get mode 755 whatever the umask, so the schedule's user can enter them."""
        for folder in [folder for folder in reversed(path.parents) if not folder.exists()]:
            folder.mkdir(exist_ok=True)
            folder.chmod(0o755)
        write_file(path, self.text, self.mode, self.owner)


def file_steps(path: Path, wanted: File | None, shown: Callable[[str], str] = str) -> Iterator[Step]:
    """The step, if any, that makes the file equal to `wanted`. None deletes it. `shown` filters the diff."""
    exists, text = os.path.exists(path), text_of(path)  # noqa: PTH110
    if wanted is None:
        if exists:
            _require_writable(path)
            yield Step("Delete", str(path), path.unlink, shown(text))
    elif not (exists and text == wanted.text and _has_mode_and_owner(path, wanted)):
        _require_writable(path)
        verb = "Update" if exists else "Create"
        yield Step(verb, str(path), partial(wanted.write, path), shown(text) if exists else "", shown(wanted.text))


def text_of(path: Path) -> str:
    """Empty if there is no such file."""
    exists = os.path.exists(path)  # noqa: PTH110 (Path.exists raises in a folder that cannot be entered)
    return read_file(str(path)).decode(errors="surrogateescape") if exists else ""


def run_program(*command: str, text: str = "", tolerated: tuple[str, ...] = ()) -> str:
    """Runs a program and returns its output. A failure whose message contains a `tolerated` text returns nothing."""
    try:
        done = subprocess.run(
            command,
            input=text,
            capture_output=True,
            errors="surrogateescape",
            env={**os.environ, "LC_ALL": "C"},
            check=False,
        )
    except OSError as error:
        raise NodefitError(f"Cannot run {command[0]}: {error.strerror}. Install it, or use another method.") from error
    if done.returncode and not any(words in done.stderr for words in tolerated):
        raise NodefitError(f"`{' '.join(command)}` failed: {done.stderr.strip()} Fix that, or use another method.")
    return "" if done.returncode else done.stdout


def _has_mode_and_owner(path: Path, wanted: File) -> bool:
    status = path.stat()
    return status.st_mode & 0o7777 == wanted.mode and wanted.owner in (-1, status.st_uid)


def _require_writable(path: Path) -> None:
    folder = next(folder for folder in path.parents if os.path.exists(folder))  # noqa: PTH110
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise NodefitError(f"Cannot write in {folder}. Use become, or choose another folder.")
