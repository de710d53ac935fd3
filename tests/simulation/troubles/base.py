"""The ways in which a trouble can strike."""

from ..aws import REGION

ZONES = tuple(REGION + letter for letter in "abc")
_ACTIONS = ("POST pods/eviction", "autoscaling:Set", "autoscaling:Launch", "autoscaling:Terminate")


class Troubles:
    """Each public method is one kind of trouble. All but `lasting_fault` is over at the time `end`."""

    def __init__(self, world, end):
        self._world, self._loop, self._random, self._end = world, world.loop, world.random, end
        self._aws, self._cluster, self._rules = world.aws, world.cluster, world.rules

    def _now_and_then(self, minutes, action):
        def strike():
            if self._loop.now < self._end:
                action()
                self._now_and_then(minutes, action)

        self._loop.after(self._random.expovariate(1 / (60 * minutes)), strike)

    def _for_a_while(self, minutes, text, begin, end):
        seconds = min(60 * self._random.choice(minutes), self._end - self._loop.now)
        self._loop.log(f"for {seconds:.0f} s, {text}")
        begin()
        self._loop.after(seconds, end)

    def _set(self, minutes, thing, name, value):
        """Unless it is set already."""
        if (before := getattr(thing, name)) != value and not before:
            text = f"{getattr(thing, 'name', 'the world')} has {name}={value}"
            self._for_a_while(minutes, text, lambda: setattr(thing, name, value), lambda: setattr(thing, name, before))

    def _spoil(self, minutes, key, defect):
        """Unless it is spoilt already."""
        if key not in (defects := self._cluster.defects):
            text = f"new nodes of {key} have the defect: {defect}"
            self._for_a_while(minutes, text, lambda: defects.update({key: defect}), lambda: defects.pop(key, None))

    def _sell_out(self, minutes, what):
        if what not in (gone := self._aws.sold_out):
            self._for_a_while(minutes, f"{what} is sold out", lambda: gone.add(what), lambda: gone.discard(what))

    def _on_calls(self, chance, fate, *, at_actions=None, where=lambda call: True):
        """Writes that evict or resize are rare, and matter most. So they may have a higher chance."""

        def hook(call):
            odds = at_actions if at_actions and call.is_write and call.name.startswith(_ACTIONS) else chance
            if self._random.random() < odds and self._loop.now < self._end and where(call):
                fate(call)

        self._world.network.hooks.append(hook)

    def _pick(self, things):
        things = list(things)
        return [self._random.choice(things)] if things else []

    def _group(self):
        return self._random.choice([each for each in self._aws.groups.values() if not each.is_deleted])

    def _workloads(self, *kinds):
        return self._pick(each for each in self._cluster.workloads.values() if each.kind in kinds)
