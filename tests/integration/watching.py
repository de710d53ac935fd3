"""Shorthand for tests of runs that watch."""

from contextlib import closing, contextmanager

from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.scale.run import watched_passes
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.scale import ScaleOptions


@contextmanager
def watching(box, **options):
    """Gives the run's passes. Each is made when it is asked for, and none is made just because time has passed."""
    loaded = load(ScaleOptions, {"cluster_name": box.cluster_name, **options})
    with closing(watched_passes(loaded, seconds=120, interval=600)) as passes:
        yield passes


def first(passes, count):
    """The first pass that has some of this count in its summary."""
    return next(result for result in passes if result.get("summary", {}).get(count))
