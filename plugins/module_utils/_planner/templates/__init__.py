"""Predicts the node that a group would launch. Start at `templates.template_node`; `learning` reads the real nodes."""
