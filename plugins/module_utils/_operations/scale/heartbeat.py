"""Tells a cron monitor that a run was good."""

from __future__ import annotations

from concurrent.futures import Future, wait
from typing import Any

from ..._options.scale import ScaleOptions
from ..._threads import in_background

FAILED = "The heartbeat failed"


def is_good(result: dict[str, Any]) -> bool:
    """A run that only found the lock held shows nothing about the scaling."""
    return bool(result.get("summary")) and not result.get("failed")


def with_heartbeat(options: ScaleOptions, result: dict[str, Any]) -> dict[str, Any]:
    """For the end of a run. The process would take the request with it, so it gets a moment."""
    if options.heartbeat_url and is_good(result):
        answer = send_heartbeat(options)
        wait([answer], options.timings.heartbeat_wait)
        result["warnings"] += answer.result() if answer.done() else ["The heartbeat got no answer in time."]
    return result


def send_heartbeat(options: ScaleOptions) -> Future[list[str]]:
    """Returns at once. The answer is a list of warnings."""
    return in_background(_get, options.heartbeat_url, options.timings.heartbeat_timeout)


def _get(url: str, timeout: float) -> list[str]:
    from http.client import HTTPException
    from urllib.request import Request, build_opener

    try:
        with build_opener().open(Request(url, headers={"User-Agent": "nodefit"}), timeout=timeout):
            return []
    except (OSError, HTTPException, ValueError) as error:  # its text may quote the URL
        cause = f"status {error.code}" if hasattr(error, "code") else type(getattr(error, "reason", error)).__name__
        return [f"{FAILED} ({cause}). Check the option heartbeat_url."]
