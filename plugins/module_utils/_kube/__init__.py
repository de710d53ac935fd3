"""Talks to the Kubernetes API. `client.Kube` makes the calls, and `cluster` and `state` serve a scaling pass."""
