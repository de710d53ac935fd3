"""Loads botocore's descriptions of the services. EC2's alone takes a tenth of an idle pass with the stock parser."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from .._libraries import msgspec


@cache
def loader() -> Any:
    """Shared by all sessions, so a loop of passes parses each description once."""
    from botocore.loaders import JSONFileLoader, Loader

    class QuickFileLoader(JSONFileLoader):
        def _load_file(self, full_path: str, open_method: Callable[..., Any]) -> Any:
            if not Path(full_path).is_file():
                return None
            with open_method(full_path, "rb") as file:
                return msgspec.json.decode(file.read())

    return Loader(file_loader=QuickFileLoader())
