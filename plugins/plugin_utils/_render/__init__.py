"""Turns options into Kubernetes manifests and IAM policies, with no API call. Start at `render_kinds.render`."""
