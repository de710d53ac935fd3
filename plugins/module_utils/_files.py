"""Writes a file so that a reader sees the old content or the new, and never a part."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from ._errors import NodefitError


def write_file(path: Path, text: str, mode: int = 0o644, owner: int = -1) -> None:
    """The draft is private, and its name is one that cron and systemd ignore."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".nodefit.") as folder:
            draft = Path(folder, "draft")
            draft.write_text(text, encoding="utf-8", errors="surrogateescape")
            draft.chmod(mode)
            os.chown(draft, owner, -1)
            draft.replace(path)
    except OSError as error:
        raise NodefitError(f"Cannot write {path}: {error.strerror}. Check the path and its permissions.") from error
