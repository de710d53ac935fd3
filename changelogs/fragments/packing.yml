---
minor_changes:
  - >-
    scale - a run that watches and may steer buys the tightest packing that it finds, and leads each pod to its node.
breaking_changes:
  - >-
    Passes need the Python package ``highspy``. If you installed from Galaxy, run ``pip install -r requirements.txt``
    again as you upgrade, since an installed schedule uses the new code at once.
bugfixes:
  - scale - a new node that is ready, but still has the not-ready taint, counts as starting.
