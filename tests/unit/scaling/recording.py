"""Records a history from the tests' own simulation, which shares no code with the product's."""

from functools import partial

from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.history.record import (
    record_pass,
    with_records,
)
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.scale.run import make_pass, shadow_pass
from ansible_collections.nodefit.autoscaler.plugins.module_utils._ports import Ports
from tests.unit.scaling.running import Running


class Recording(Running):
    def __init__(self, folder, seed=0, **options):
        super().__init__(seed, history_dir=str(folder), **options)

    def one_pass(self):
        """It does not wait for its record, like one of a watch."""
        options, ports = self.referee.options, Ports(*[self.referee] * 4)
        self.wait(60 - self.snapshot.now % 60)
        return (shadow_pass if options.shadow else make_pass)(ports, options, record=partial(record_pass, options))

    def minutes(self, count=1):
        """Makes a pass at each full minute, and returns the last result."""
        for _ in range(count):
            result = with_records(self.referee.options, self.one_pass)
            if result["changed"]:
                self.wait(1)  # the groups launch
        return result
