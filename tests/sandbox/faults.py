"""The log of calls to AWS and Kubernetes, and the faults to inject into them.

An effect takes the Exchange in progress, and returns the reply to send, or None to close the connection.
"""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from .web import Reply


@dataclass
class Call:
    api: str  # "aws" or "kube"
    name: str  # "autoscaling:SetDesiredCapacity", "list pods", "create pods/eviction"
    params: dict  # AWS: the parameters. Kubernetes: the query string
    write: bool
    region: str = ""
    path: str = ""
    body: object = None
    status: int | None = None  # of the reply sent, if any


@dataclass
class Exchange:
    call: Call
    perform: Callable
    refuse: Callable
    over: threading.Event


@dataclass
class Fault:
    effect: Callable
    match: str | Callable
    nth: int
    times: int | None
    seen: int = 0
    hits: list = field(default_factory=list)

    def claims(self, call):
        if not (self.match(call) if callable(self.match) else fnmatchcase(call.name, self.match)):
            return False
        self.seen += 1
        return self.seen >= self.nth and (self.times is None or len(self.hits) < self.times)


class Faults:
    def __init__(self):
        self.calls = []
        self._faults = []
        self._over = threading.Event()
        self._lock = threading.RLock()

    def add(self, fault):
        self._faults.append(fault)
        return fault

    def clear(self):
        with self._lock:
            self._faults.clear()
            self._over.set()
            self._over = threading.Event()

    def run(self, call, perform, refuse):
        with self._lock:
            self.calls.append(call)
            claiming = [fault for fault in self._faults if fault.claims(call)]
            if claiming:
                claiming[0].hits.append(call)
            exchange = Exchange(call, perform, refuse, self._over)
        reply = claiming[0].effect(exchange) if claiming else perform()
        call.status = reply and reply.status
        return reply


def fail(status=500, code=None, message="The sandbox failed this call on purpose."):
    return lambda exchange: exchange.refuse(status, code, message)


def throttle():
    return fail(429, message="Rate exceeded")


def expire():
    return fail(410, "Expired", "The provided continue parameter is too old to display a consistent list result.")


def drop():
    return lambda exchange: None


def hang(seconds=None):
    """Say nothing until the time is up or the faults are cleared, then close the connection."""

    def effect(exchange):
        exchange.over.wait(seconds)

    return effect


def delay(seconds):
    """Perform the call halfway through that time, and reply at its end."""

    def effect(exchange):
        end = time.monotonic() + seconds
        exchange.over.wait(seconds / 2)
        reply = exchange.perform()
        exchange.over.wait(end - time.monotonic())
        return reply

    return effect


def trickle():
    """Send a space every fifth of a second, so that no timeout strikes, until the faults are cleared."""

    def effect(exchange):
        return Reply(200, iter(lambda: b"" if exchange.over.wait(0.2) else b" ", b""))

    return effect


def lose_reply():
    def effect(exchange):
        exchange.perform()

    return effect


def before(callback, then=None):
    """Run `callback(call)`, then perform the call, or apply the effect `then` in its place."""

    def effect(exchange):
        callback(exchange.call)
        return then(exchange) if then else exchange.perform()

    return effect


def after(callback):
    """Perform the call, and run `callback(call)` before the client gets the reply."""

    def effect(exchange):
        reply = exchange.perform()
        callback(exchange.call)
        return reply

    return effect
