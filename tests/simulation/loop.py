"""The virtual clock, and the processes that live on it. A thread is a greenlet, so only one runs at a time."""

import heapq
import itertools

from greenlet import GreenletExit, getcurrent, greenlet

# The cluster's time at second 0.
EPOCH = 1_800_000_000


class Loop:
    def __init__(self, random):
        self.random, self.now, self.trace = random, 0.0, []
        self._events, self._order = [], itertools.count()

    def log(self, text):
        self.trace.append((self.now, text))

    def after(self, seconds, action, *arguments):
        heapq.heappush(self._events, (self.now + seconds, next(self._order), action, arguments))

    def between(self, least, most, action, *arguments):
        self.after(self.random.uniform(least, most), action, *arguments)

    def run(self, seconds):
        end = self.now + seconds
        while self._events and self._events[0][0] <= end:
            self.now, _, action, arguments = heapq.heappop(self._events)
            action(*arguments)
        self.now = end


class Process:
    """It can be killed, so that no `finally` of it reaches the world, or stopped while the clock goes on."""

    def __init__(self, loop, name):
        self.loop, self.name = loop, name
        self.threads, self.is_dead, self.stopped_until = [], False, 0
        # SIGALRM's handler, and a token for the timer that is set.
        self.on_alarm, self.alarm = None, None

    def spawn(self, function, *arguments):
        self.threads = [*(each for each in self.threads if not each.dead), thread := Thread(self, function, arguments)]
        thread.wake(thread.turn)

    def stop(self, seconds):
        self.loop.log(f"{self.name} is stopped for {seconds:.0f} s")
        self.stopped_until = self.loop.now + seconds

    def end(self):
        self.is_dead = True
        for thread in self.threads:
            self.loop.after(0, thread.throw)


class Thread(greenlet):
    def __init__(self, process, function, arguments):
        root = getcurrent()
        while root.parent:
            root = root.parent
        super().__init__(lambda *unused: function(*arguments), root)
        # Each wait has a turn of its own, so that a wake-up for an earlier one is ignored.
        self.process, self.turn = process, 0

    def wait(self, seconds=None):
        """Until someone calls `wake` with the present turn, or for that long."""
        if self.process.is_dead:
            raise GreenletExit
        if seconds is not None:
            self.wake(self.turn, max(0, seconds))
        if handler := self.parent.switch():
            handler()

    def wake(self, turn, seconds=0):
        self.process.loop.after(seconds, self.resume, turn)

    def resume(self, turn, handler=None):
        """A signal's handler has no turn, since it interrupts any wait."""
        process, loop = self.process, self.process.loop
        if process.is_dead or self.dead or not (handler or turn == self.turn):
            return
        if loop.now < process.stopped_until:
            loop.after(process.stopped_until - loop.now + 1e-6, self.resume, turn, handler)
        else:
            self.turn += 1
            self.switch(handler)


class Waiters:
    """Threads that wait for the same thing."""

    def __init__(self):
        self._waiting = []

    def wait(self, seconds=None):
        thread = getcurrent()
        self._waiting.append((thread, thread.turn))
        thread.wait(seconds)

    def notify(self):
        waiting, self._waiting = self._waiting, []
        for thread, turn in waiting:
            thread.wake(turn)
