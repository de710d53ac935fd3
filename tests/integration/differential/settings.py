"""How much to compare, and with which Kubernetes. Read on import, before the tests' environment is isolated."""

import os

from tests.sandbox.box import DEFAULT_VERSION

CASES = int(os.environ.get("DIFFERENTIAL_CASES", "400"))
NEW_NODES = int(os.environ.get("DIFFERENTIAL_NEW_NODES", "3"))
FIRST_SEED = int(os.environ.get("DIFFERENTIAL_SEED", "0"))
VERSION = os.environ.get("DIFFERENTIAL_VERSION", DEFAULT_VERSION)
