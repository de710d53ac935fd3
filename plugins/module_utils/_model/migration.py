"""Reads a stored state of any format. The keys here are those of format 1, whose releases each added some."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._libraries import msgspec
from .state import FORMAT, State

_Json = dict[str, Any]
_UNCHANGED = (
    *("groups", "last_pass", "interval", "checked", "unneeded_since", "steps", "unready", "pinned", "joined"),
    *("discovered", "cluster_uid"),
)
# Format 1 kept these waits in the code, and not in the state.
_AFTER_DRAIN, _AFTER_REFUSAL, _AFTER_THREE_TRIES, _FOR_EVER = 3 * 60, 30 * 60, 12 * 3600, 1e10
# No purchase is larger.
_MOST_NODES = 20_000


def read_state(stored: bytes, version: int) -> State:
    """Raises `msgspec.DecodeError` if it is damaged."""
    if version >= FORMAT:
        return msgspec.json.decode(stored, type=State)
    try:
        return msgspec.convert(_from_format_1(msgspec.json.decode(stored, type=dict)), State)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise msgspec.DecodeError(f"it is no state of format 1: {error!r}") from error


def _from_format_1(old: _Json) -> _Json:
    schedules = [old, *old.get("others", ())]
    prices = {"by_key": "prices", "read_at": "prices_read", "launch_keys": "priced"}
    return _of_schedule(old) | {
        "others": list(map(_of_schedule, schedules[1:])),
        "requests": list(_requests(old, schedules)),
        "retries": [*_group_retries(old), *_node_retries(old), *(r for each in schedules for r in _load_retries(each))],
        "removals": {name: _removal(each) for name, each in old.get("removals", {}).items()},
        "sizes": old.get("sizes") or _sizes(old.get("purchase")),
        "known_groups": _known_groups(old, schedules),
        "prices": {new: old[key] for new, key in prices.items() if key in old},
    }


def _of_schedule(old: _Json) -> _Json:
    new = {key: old[key] for key in _UNCHANGED if key in old}
    if each := old.get("replacement"):
        stage = each.get("stage", "proposed")
        at = each["due"] if stage == "proposed" else _bought_at(old)
        new["replacements"] = [each | {"reason": "cost", "stage": stage, "at": at}]
    return new | {"last_drain": old.get("shrunk"), "events_sent": old.get("explained", {})}


def _bought_at(old: _Json) -> float:
    """Any later purchase has ended a consolidation that was waiting for its nodes."""
    return float((old.get("purchase") or old["replacement"]).get("at", old["replacement"]["due"]))


def _removal(old: _Json) -> _Json:
    reached = {"terminated": "done", "terminating": "sent", "empty": "emptied", "draining": "has_evicted"}
    stage = next((stage for stage, key in reached.items() if old.get(key)), "tainted")
    return old | {"stage": stage, "entered": old.get("sent") or old.get("emptied", 0)}


def _sizes(purchase: _Json | None) -> _Json:
    """Readings may not show the last purchase yet."""
    return {
        name: {"desired": size, "changes": [{"at": purchase["at"], "units": size, "is_answered": True}]}
        for purchase in filter(None, [purchase])
        for name, size in purchase["sizes"].items()
    }


def _known_groups(old: _Json, schedules: list[_Json]) -> _Json:
    purchases = [each["purchase"] for each in reversed(schedules) if each.get("purchase")]
    uids = (zip(each.get("groups", ()), each.get("group_uids", ()), strict=False) for each in schedules)
    fields = {
        "uid": {name: uid for pairs in uids for name, uid in pairs},
        "proof": old.get("proved", {}),
        "tried": old.get("tried", {}),
        "observed": old.get("seen", {}),
        "scaled_up": old.get("scaled_up") or {name: each["at"] for each in purchases for name in each["sizes"]},
    }
    names = sorted({name for by_group in fields.values() for name in by_group})
    return {name: {key: by_group[name] for key, by_group in fields.items() if name in by_group} for name in names}


def _requests(old: _Json, schedules: list[_Json]) -> Iterator[_Json]:
    """The next pass matches these to their instances, and drops any that are too many."""
    by_group = {name: list(_ordered(name, orders)) for name, orders in old.get("orders", {}).items()}
    for purchase in filter(None, (each.get("purchase") for each in schedules)):
        for name, size in purchase["sizes"].items():
            if "orders" not in old:
                by_group[name] = list(_ordered(name, [purchase | {"nodes": size, "demands": ()}]))
            for first in [each for each in by_group.get(name, ()) if each["at"] == purchase["at"]][:1]:
                first["demands"] = {key: purchase["demands"].get(key, 1) for key in first["demands"]}
                first["demands"] = first["demands"] or purchase["demands"]
    for name, shortfall in old.get("unfilled", {}).items():
        by_group[name] = [each | {"since": shortfall["since"]} for each in by_group.get(name) or [{"group": name}]]
    for name, loads in old.get("loads", {}).items():
        requests = by_group.setdefault(name, [])
        requests += [{"group": name} for __ in loads[len(requests) :]]
        for request, load in zip(requests, loads, strict=False):
            request |= {"load": load.get("pods", {}), "zone": load.get("zone", ""), "node": load.get("node", "")}
            request |= {"stage": "ready", "since": load["opened"]} if load.get("opened") else {}
    yield from (each for requests in by_group.values() for each in requests)
    for name, backoff in old.get("backoff", {}).items():
        for cause in backoff["causes"]:
            failed = {"failure": "join", "instance" if cause.startswith("i-") else "node": cause}
            yield {"group": name, "stage": "failed"} | ({"failure": "capacity"} if " " in cause else failed)
    for instance, at in old.get("terminated", {}).items():
        yield {"group": "", "stage": "ended", "since": at, "instance": instance}


def _ordered(group: str, orders: list[_Json]) -> Iterator[_Json]:
    for order in orders:
        common = {"group": group, "at": order["at"], "since": order["at"], "names_zone": bool(order.get("names_zones"))}
        for __ in range(min(order["nodes"], _MOST_NODES)):
            yield common | {"demands": dict.fromkeys(order["demands"], 0)}


def _group_retries(old: _Json) -> Iterator[_Json]:
    for name, each in old.get("backoff", {}).items():
        cause, failed = "join" if " did not " in each["reason"] else "capacity", each.get("since", 0)
        yield each | {"cause": cause, "group": name, "key": each["launch_key"], "failed": failed}
    for name, misses in old.get("misses", {}).items():
        for zone, each in misses.items():
            cause = "zone" if zone else "unsuited"
            yield each | {"cause": cause, "group": name, "zone": zone, "node": "", "evidence": each.get("node")}
    for name, at in old.get("refused", {}).items():
        yield _retry("refused", "the cloud has refused to enlarge it", at, _AFTER_REFUSAL) | {"group": name}


def _node_retries(old: _Json) -> Iterator[_Json]:
    for name, (at, reason) in old.get("failed_drains", {}).items():
        yield _retry("drain", reason, at, _AFTER_DRAIN) | {"node": name}
    for key, subject in (("interruptions", "node"), ("renewals", "group")):
        for name, tries in old.get(key, {}).items():
            wait = _AFTER_THREE_TRIES * (tries["count"] >= 3)
            retry = _retry("replacement", "new nodes have not let it go", tries["at"], wait)
            yield retry | {subject: name, "strikes": tries["count"]}


def _load_retries(old: _Json) -> Iterator[_Json]:
    at, own = old.get("last_pass", 0), {"group": min(old.get("groups") or [""])}
    if load := old.get("tight"):
        yield _retry("flap", "the last drain had to be undone", at, _FOR_EVER) | own | {"load": load}
    if each := old.get("attempt"):
        yield _retry("consolidation", "it has been tried", at, _FOR_EVER) | each | own | {"key": each["groups"]}


def _retry(cause: str, reason: str, at: float, wait: float) -> _Json:
    return {"cause": cause, "reason": reason, "strikes": 1, "since": at, "failed": at, "until": at + wait}
