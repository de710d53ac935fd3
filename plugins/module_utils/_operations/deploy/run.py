"""The module cluster_autoscaler. Its action plugin runs it twice: to read facts, then to apply what it rendered."""

from __future__ import annotations

import json
from typing import Any

from ..._kube.client import Kube
from ..._options.deploy import DeployOptions
from .request import Request


def cluster_autoscaler(options: DeployOptions, check_mode: bool) -> dict[str, Any]:
    """Runs the requested step. Each imports only its own code, because Ansible compiles imports on every run."""
    kube, request = Kube(options), Request(**json.loads(options.payload or "{}"))
    if request.step == "facts":
        from .facts import gather_facts

        return gather_facts(kube, options, request)
    if options.state == "present":
        from .install import install

        return install(kube, options, request, check_mode)
    from .removal import remove

    return remove(kube, options, request, check_mode)
