"""Writes files atomically."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from ._errors import NodefitError


def write_file(path: Path, text: str, mode: int = 0o644, owner: int = -1) -> None:
    """Replaces a file in one step. The draft stays in a private folder, which cron and systemd ignore."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".nodefit.") as folder:
            draft = Path(folder, "draft")
            draft.write_text(text, encoding="utf-8", errors="surrogateescape")
            draft.chmod(mode)
            os.chown(draft, owner, -1)
            draft.replace(path)
    except OSError as error:
        raise NodefitError(f"Cannot write {path}: {error.strerror}. Check the path and its permissions.") from error
