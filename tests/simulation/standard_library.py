"""The parts of Python's library through which the product meets time and threads, on the virtual clock."""

import concurrent.futures
import gc
import queue
import secrets
import signal
import socket
import threading
import time
from collections import deque
from contextlib import nullcontext
from types import SimpleNamespace

from greenlet import getcurrent

from .loop import EPOCH, Waiters


def _process():
    return getcurrent().process


def _sleep(seconds):
    if seconds < 0:
        raise ValueError("sleep length must be non-negative")
    getcurrent().wait(seconds + 1e-6)  # a real clock never stands still


class _Thread:
    def __init__(self, target, args=(), daemon=False):
        self.start = lambda: _process().spawn(target, *args)


class _Event(Waiters):
    _is_set = False

    def is_set(self):
        return self._is_set

    def set(self):
        self._is_set = True
        self.notify()

    def wait(self, timeout=None):
        if not self._is_set:
            super().wait(timeout)
        return self._is_set


class _Condition(Waiters, nullcontext):
    enter_result = None

    def wait(self, timeout):
        super().wait(timeout + 1e-6)


class _SimpleQueue(Waiters):
    def __init__(self):
        super().__init__()
        self._items = deque()

    def put(self, item):
        self._items.append(item)
        self.notify()

    def get(self):
        while not self._items:
            self.wait()
        return self._items.popleft()


class _Future(_Event):
    _result = _exception = None
    done = _Event.is_set

    def set_result(self, result):
        self._result = result
        self.set()

    def set_exception(self, exception):
        self._exception = exception
        self.set()

    def exception(self):
        self.wait()
        return self._exception

    def result(self):
        if self.exception():
            raise self._exception
        return self._result


def _set_handler(number, handler):
    earlier, _process().on_alarm = _process().on_alarm, handler
    return earlier


def _set_timer(which, seconds):
    process, thread = _process(), getcurrent()
    process.alarm = alarm = object()
    if seconds:
        process.loop.after(seconds, lambda: process.alarm is alarm and thread.resume(None, process.on_alarm))


# What takes the place of each thing that a module of the product has imported.
STAND_INS = [
    (
        time,
        SimpleNamespace(
            monotonic=lambda: 1000 + _process().loop.now, time=lambda: EPOCH + _process().loop.now, sleep=_sleep
        ),
    ),
    (
        threading,
        SimpleNamespace(
            Thread=_Thread,
            Event=_Event,
            Condition=_Condition,
            Lock=threading.Lock,
            current_thread=getcurrent,
            main_thread=lambda: _process().threads[0],
        ),
    ),
    (queue, SimpleNamespace(SimpleQueue=_SimpleQueue)),
    (concurrent.futures.Future, _Future),
    (concurrent.futures.wait, lambda futures: [each.wait() for each in futures]),
    (signal, SimpleNamespace(SIGALRM=None, ITIMER_REAL=None, signal=_set_handler, setitimer=_set_timer)),
    (secrets, SimpleNamespace(token_hex=lambda size: _process().loop.random.randbytes(size).hex())),
    (socket, SimpleNamespace(gethostname=lambda: _process().name)),
    (gc, SimpleNamespace(collect=lambda: None)),
]
