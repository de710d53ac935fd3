"""What goes wrong with a call to AWS."""

from ..network import LATEST_ARRIVAL
from ..rules import LONGEST_LAG
from .base import Troubles


class AwsAnswers(Troubles):
    def lagging_reads(self):
        random, most = self._random, self._random.choice([3, 9, 9, 20, LONGEST_LAG])
        self._world.aws_api.lags_apart = random.random() < 0.2
        self._world.aws_api.lag = random.choice(
            [
                lambda: most,
                lambda: random.uniform(0, most),
                lambda: LONGEST_LAG if random.random() < 0.05 else random.uniform(0, 3),
            ]
        )

    def throttling(self):
        self._on_calls(
            0.05, lambda call: setattr(call, "status", 429), at_actions=0.4, where=lambda call: call.is_for_aws
        )

    def server_errors(self):
        def fail(call):
            call.status, call.takes_effect_anyway = 500, call.is_write and self._random.random() < 0.5

        self._on_calls(0.01, fail, at_actions=0.1)

    def lost_calls(self):
        self._on_calls(
            0.002, lambda call: self._delay(call, self._random.choice(["there", "back"]), None), at_actions=0.1
        )

    def late_calls(self):
        self._on_calls(
            0.002, lambda call: self._delay(call, "there", self._random.uniform(1, LATEST_ARRIVAL)), at_actions=0.1
        )

    def slow_answers(self):
        self._on_calls(0.01, lambda call: self._delay(call, "back", self._random.uniform(0.5, 7)), at_actions=0.2)

    def slow_credentials(self):
        def signing_time(operation):
            is_slow = self._loop.now < self._end and self._random.random() < (
                0.003 if "Describe" in operation else 0.15
            )
            return self._random.uniform(0.5, 50) if is_slow else 0

        self._world.aws_api.signing_time = signing_time

    def _delay(self, call, way, seconds):
        setattr(call, way, seconds)
        if not call.is_for_aws:
            self._rules.slow = self._loop.now

    def missing_rights(self):
        denied = []
        actions = ["LaunchInstances", "DescribeInstanceRefreshes", "DescribeInstances", "SetDesiredCapacity"]
        actions += ["TerminateInstanceInAutoScalingGroup", "DescribeLaunchTemplateVersions", "pods/status"]
        actions += ["SetInstanceProtection"]
        self._on_calls(
            1, lambda call: setattr(call, "status", 403), where=lambda call: call.name.endswith(tuple(denied))
        )

        def deny():
            action = self._random.choice(actions)
            self._for_a_while(
                [1, 10], f"{action} is denied", lambda: denied.append(action), lambda: denied.remove(action)
            )

        self._now_and_then(20, deny)

    def denied_fleets(self):
        self._now_and_then(30, lambda: self._set([5, 30], self._world.aws_api, "is_fleet_denied", True))

    def slow_launches(self):
        def fleet_time():
            return self._random.uniform(0, LATEST_ARRIVAL) * (self._loop.now < self._end) * self._random.randint(0, 1)

        self._world.aws_api.fleet_time = fleet_time
