"""Every time that scaling goes by and that is no option, in seconds, each with its reason. Tests pass their own."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Timings:
    # Drains

    # The step limit holds in any span of this length.
    step: float = 60

    # The rounds of a drain

    # The scheduler may have picked a node just before it was tainted, and bind its pod a moment later.
    settle: float = 1
    # Between rounds, growing. Most pods end within a second or two, and the rest take their grace period.
    first_round_pause: float = 0.25
    longest_round_pause: float = 3
    # For the scheduler to see a soft taint, and between looks at the node that pods are steered to.
    steering_pause: float = 0.1
    # How long steered pods may take to arrive. The controller manager makes 20 calls a second by default.
    steering_patience: float = 2
    steering_patience_per_pod: float = 0.15

    # The gate

    # A slower check of the lock and the pause may be out of date, as when the process was stopped.
    permit_takes: float = 1
    # A request leaves this soon after that check or not at all, since the lock may be lost by then.
    permit_lasts: float = 1
    # A reading serves evictions for this long after the first, since each changes the cluster.
    eviction_check_lasts: float = 2
    # No reading serves an eviction or a termination for longer. A large cluster takes seconds to read.
    check_lasts: float = 30

    # The lock

    # A dead pass's lock must be free before the next minute's pass.
    lease_lasts: int = 40
    # A live pass may miss three renewals.
    lease_renewal: float = 8
    # Someone may delete the Lease, so a renewal vouches for it only briefly.
    lease_confirmation_lasts: float = 1
    # Ample for the two small writes that end a pass, and short in case the server is silent.
    lease_release: float = 5

    # The passes of a watch

    # A burst of pods is gathered, to be packed as a whole. Controllers make 20 pods a second, with short gaps.
    burst_quiet: float = 0.7
    burst_longest: float = 5
    # A new node opens a few seconds after it registers, and its pods must be nominated by then.
    node_quiet: float = 0.2
    node_longest: float = 0.5
    # Other changes matter only for scale-down. This is Cluster Autoscaler's scan interval.
    scan: float = 10
    # After each pass, so that a wave of new nodes does not use up AWS's rate limits.
    rest: float = 0.3
    # A failure may be a throttled account. It doubles with each failed pass in a row.
    rest_after_failure: float = 2
    # Before a pass that only a timer calls for. A slow drain would otherwise hold the lock nearly all the time.
    others_turn: float = 1.5
    # A plan that was made before the lock was taken serves for so long. Taking a free lock is one call.
    plan_waits: float = 0.25
    # Most passes are over by then.
    lock_retry: float = 0.3

    # Connections

    # Three tries keep a dead API server's failure under a minute.
    kube_read_timeout: float = 15
    # A dead connection shows only when its watch should have ended, and no pod or node is noticed until then.
    watch_lasts: int = 10
    # For what is neither a node nor a pod: one watch serves a run, and a dead connection misleads only a plan.
    long_watch_lasts: int = 60
    # From the start of one watch to the next, to spare a failing server. It doubles with each failure in a row.
    first_watch_pause: float = 0.2
    longest_watch_pause: float = 10
    # Four tries, their back-off and one try elsewhere keep a dead AWS endpoint's failure under a minute.
    aws_read_timeout: float = 8
    # Ample for a handshake with either, across the world.
    connect_timeout: float = 5

    # What is remembered

    # A reading of the groups serves a watch's plans for so long. That adds to AWS's own lag, in `_planner/sizes.py`.
    groups_last: float = 15
    # One reading of the launch templates serves a run of 55 s, and passes a minute apart each read afresh.
    launch_specs_last: float = 58
    # The status is for people. Within a run it is written this often, and at once if there is news.
    status_lasts: float = 30
    # On-demand prices change a few times a year, and spot prices drift by the day.
    prices_last: float = 6 * 3600
    # A private network may have no route to the prices, and each try then holds a pass up.
    prices_retry: float = 15 * 60
    # The API server drops an Event after an hour.
    event_repeat: float = 50 * 60
    # AWS's clock and the API server's may differ by this much.
    clock_slack: float = 60
