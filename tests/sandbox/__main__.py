"""Keep a sandbox up until interrupted, and print the variables that lead to it."""

import argparse
import shlex
import signal
import sys
import time
from pathlib import Path

from .binaries import kubectl
from .box import DEFAULT_VERSION, Sandbox
from .commands import foreign_variables

EMPTY_GROUPS = {"compute": "c5.xlarge", "memory": "r5.xlarge"}


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.sandbox", description=__doc__)
    parser.add_argument("--version", default=DEFAULT_VERSION, help="Kubernetes minor version (%(default)s)")
    parser.add_argument(
        "--eks", action=argparse.BooleanOptionalAction, default=True, help="an EKS cluster, or a self-managed one"
    )
    parser.add_argument("--env-file", type=Path, help="appears, with the variables; deleting it stops the sandbox")
    parser.add_argument("--lifetime", type=float, default=float("inf"), metavar="SECONDS", help="stop after this long")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit(0))
    path = f"{Path(sys.executable).parent}:{kubectl(arguments.version).parent}"
    with Sandbox(arguments.version) as box:
        box.add_usual_cluster(managed=arguments.eks)
        for name, instance_type in EMPTY_GROUPS.items():
            box.add_group(name, instance_type, zones="abc", managed=arguments.eks)
        exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in box.env.items())
        unset = "".join(f"unset {name}\n" for name in foreign_variables() if name not in box.env)
        print(f"# Cluster '{box.cluster_name}' (Kubernetes {box.version}) is up. Ctrl-C stops it. In another shell:")
        print(f'{unset}{exports}export PATH={shlex.quote(path)}:"$PATH"', flush=True)
        try:
            if arguments.env_file:
                draft = arguments.env_file.with_name(f"{arguments.env_file.name}.new")
                draft.write_text(exports)
                draft.replace(arguments.env_file)
            deadline = time.monotonic() + arguments.lifetime
            while time.monotonic() < deadline and (not arguments.env_file or arguments.env_file.exists()):
                time.sleep(0.2)
        finally:
            if arguments.env_file:
                arguments.env_file.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
