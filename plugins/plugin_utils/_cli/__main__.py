"""For `python -m`, by which a schedule runs the command where no `nodefit` script is installed."""

from __future__ import annotations

from .main import main

if __name__ == "__main__":
    raise SystemExit(main())
