"""Tunes the interpreter for a module's process or the command's. Ansible's own process is left alone."""

from __future__ import annotations

import atexit
import gc
import os
import signal
import sys


def tune() -> None:
    # A pass makes many objects and next to no cycles.
    gc.set_threshold(200_000)
    # Python would otherwise search all objects for cycles as it exits.
    atexit.register(gc.freeze)
    # Arrays are small, so NumPy's thread pool would only cost its start-up.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A thread that reads a long response needs the interpreter back after every TLS record.
    sys.setswitchinterval(0.0005)


def unwind_on_signals() -> None:
    """Has them act like Ctrl-C. Unwinding, unlike dying on the spot, frees a lock and ends a trial's node."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
