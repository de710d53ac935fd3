"""Shorthand for tests of runs that watch."""

from contextlib import closing, contextmanager

from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.scale.run import watched_passes
from tests.integration.scaling import options_for


@contextmanager
def watching(box, **options):
    """Gives the run's passes. Each is made when it is asked for, and none is made just because time has passed."""
    with closing(watched_passes(options_for(box, **options), seconds=120, interval=600)) as passes:
        yield passes


def first(passes, count):
    """The first pass that has some of this count in its summary."""
    return next(result for result in passes if result.get("summary", {}).get(count))
