"""The sandbox on which the figures are measured: AWS answers at once, and only workloads have controllers."""

from functools import partial

from tests.sandbox import NO_DELAYS, WORKLOAD_CONTROLLERS, Sandbox

steady_sandbox = partial(Sandbox, controllers=WORKLOAD_CONTROLLERS, delays=NO_DELAYS)
