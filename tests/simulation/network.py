"""Carries each call from a run to a server and back. Here calls, and the runs that make them, meet their fates."""

from dataclasses import dataclass, field

from greenlet import getcurrent

from .loop import Process, Waiters

# The longest that a request is under way. A slower one is dropped.
LATEST_ARRIVAL = 25


class NoAnswer(Exception):
    pass


@dataclass
class Call:
    # As IAM names it, or a method and a resource such as "POST pods/eviction".
    name: str
    subject: str
    is_write: bool
    token: str = ""
    run: Process = field(default_factory=lambda: getcurrent().process)
    sent: float = 0
    # Its fate: the seconds that each way takes, or None if it is lost there, and a refusal in place of its effect.
    there: float | None = 0
    back: float | None = 0
    status: int = 0
    # A server may fail after it has done the work.
    takes_effect_anyway: bool = False

    @property
    def is_for_aws(self):
        return ":" in self.name


class Network:
    def __init__(self, loop):
        self._loop = loop
        # Each is given every call as it is sent. It may change the call's fate, or do anything to the world.
        self.hooks = []
        # The call that a server is answering.
        self.call = None

    def before(self, name, action, times=1):
        """Calls `action` with each of the next such calls."""
        left = iter(range(times))
        self.hooks.append(lambda call: call.name == name and next(left, None) is not None and action(call))

    def send(self, call, serve, timeout):
        """Returns what `serve` does, or None if the call was refused with its `status`."""
        loop, answers, waiters = self._loop, [], Waiters()
        call.sent, call.there, call.back = (
            loop.now,
            *(loop.random.uniform(0.004, 0.06 if call.is_for_aws else 0.012),) * 2,
        )
        for hook in self.hooks if not call.run.is_dead else ():
            hook(call)

        def arrive():
            self.call = call
            answer = serve() if call.takes_effect_anyway or not call.status else None
            answer = None if call.status else answer
            if call.back is not None and call.there + call.back < timeout:
                loop.after(call.back, lambda: (answers.append(answer), waiters.notify()))

        if call.there is not None and not call.run.is_dead:
            loop.after(call.there, arrive)
        waiters.wait(timeout)
        if call.status or not answers:
            loop.log(f"{call.run.name}: {call.name} {call.subject} got {call.status if answers else 'no answer'}")
        if not answers:
            raise NoAnswer
        return answers[0]
